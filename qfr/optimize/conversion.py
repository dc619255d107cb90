"""Converting a QUBO to and from a dimod model, and to a Qiskit operator."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from qiskit.quantum_info import SparsePauliOp

from qfr.circuits.qaoa.qubo import as_qubo, ising

if TYPE_CHECKING:
    import dimod


def to_dimod(Q: Any) -> dimod.BinaryQuadraticModel:
    """The binary dimod model with the same energies.

    Args:
        Q: A square matrix, or an Ising operator.

    Returns:
        The model, on the variables 0 to n - 1.

    Examples:
        >>> from qfr.optimize import to_dimod
        >>> float(to_dimod([[-1, 3], [0, -2]]).energy({0: 0, 1: 1}))
        -2.0
    """
    import dimod  # slow to import

    qubo = as_qubo(Q)
    model = dimod.BinaryQuadraticModel(qubo.matrix, "BINARY")
    model.offset = math.fsum(qubo.constants)
    return model


def from_dimod(model: dimod.BinaryQuadraticModel) -> tuple[np.ndarray, float, list[Any]]:
    """A dimod model as a matrix. Spins become x = (s + 1) / 2.

    Args:
        model: A binary quadratic model, of either kind of variable.

    Returns:
        Q, offset and labels. The energy is x^T Q x + offset, where x[j] belongs to labels[j].

    Examples:
        >>> import dimod
        >>> from qfr.optimize import from_dimod
        >>> Q, offset, labels = from_dimod(dimod.BQM({"a": 1}, {}, 0, "SPIN"))
        >>> Q.tolist(), offset, labels
        ([[2.0]], -1.0, ['a'])
    """
    labels = list(model.variables)
    qubo = as_qubo(model.relabel_variables_as_integers(inplace=False)[0])
    matrix = np.triu(qubo.matrix) + np.tril(qubo.matrix, -1).T
    return matrix, math.fsum(qubo.constants), labels


def to_operator(Q: Any) -> SparsePauliOp:
    """The Ising operator whose value on |x> is the energy of x.

    Args:
        Q: A square matrix, or a dimod model.

    Returns:
        A sum of I, Z and ZZ terms, with variable j on qubit j.

    Examples:
        >>> from qfr.optimize import to_operator
        >>> to_operator([[-1, 3], [0, -2]]).to_matrix().diagonal().real.tolist()
        [0.0, -1.0, -2.0, 0.0]
    """
    qubo = as_qubo(Q)
    constant, fields, couplings = ising(qubo.matrix)
    terms: list[tuple[str, list[int], float]] = [("", [], math.fsum([constant, *qubo.constants]))]
    terms += [("Z", [j], fields[j]) for j in np.flatnonzero(fields).tolist()]
    terms += [("ZZ", pair, couplings[tuple(pair)]) for pair in np.argwhere(couplings).tolist()]
    return SparsePauliOp.from_sparse_list(terms, len(fields))
