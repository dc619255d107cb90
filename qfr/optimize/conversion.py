"""QUBOs in other libraries' terms."""

from typing import Any

import dimod
import numpy as np
from numpy.typing import ArrayLike
from qiskit.quantum_info import SparsePauliOp

from qfr._util.validation import as_real_square
from qfr.circuits.qaoa import MAX_VARIABLES, ising


def to_dimod(Q: ArrayLike) -> dimod.BinaryQuadraticModel:
    """The binary model with energy x^T Q x, on the variables 0 to n - 1."""
    return dimod.BinaryQuadraticModel(as_real_square(Q, "Q", MAX_VARIABLES), "BINARY")


def from_dimod(model: dimod.BinaryQuadraticModel) -> tuple[np.ndarray, float, list[Any]]:
    """Q, offset and labels, with energy x^T Q x + offset. Spins become x = (s + 1) / 2."""
    labels = list(model.variables)
    binary = model.change_vartype(dimod.BINARY, inplace=False)
    linear, (rows, columns, couplings), offset = binary.to_numpy_vectors(labels)[:3]
    matrix = np.diag(linear.astype(float))
    matrix[np.minimum(rows, columns), np.maximum(rows, columns)] = couplings
    return matrix, float(offset), labels


def to_operator(Q: ArrayLike) -> SparsePauliOp:
    """The diagonal operator whose value on |x> is x^T Q x, with variable j on qubit j."""
    matrix = as_real_square(Q, "Q", MAX_VARIABLES)
    constant, fields, couplings = ising(matrix)
    terms: list[tuple[str, list[int], float]] = [("", [], constant)]
    terms += [("Z", [j], fields[j]) for j in np.flatnonzero(fields).tolist()]
    terms += [("ZZ", pair, couplings[tuple(pair)]) for pair in np.argwhere(couplings).tolist()]
    return SparsePauliOp.from_sparse_list(terms, len(matrix))
