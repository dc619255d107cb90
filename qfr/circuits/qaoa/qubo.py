"""The forms that a QUBO and a graph come in, and the arithmetic that circuits and solvers share.

`as_qubo` and `as_edges` turn what the user gave into matrices. Writing an Ising model as a matrix
adds coefficients up, which rounds, so the unrounded `Terms` are kept too, for proofs.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from qiskit.quantum_info import Pauli, SparsePauliOp

from qfr._util.limits import MAX_VARIABLES
from qfr._util.validation import NEGLIGIBLE, as_array, as_real_square
from qfr.errors import InputError

# Energies, penalties and the angles that undo their scale must all stay finite.
_MAX_COEFFICIENT = 1e290
#: The most variables whose state fits one of NumPy's integers, as a bit mask.
MAX_MASK_BITS = 62


class Terms(NamedTuple):
    """The energy sum_k values[k] x[rows[k]] x[columns[k]], with nothing yet added up or rounded."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, matrix: np.ndarray) -> Terms:
        rows, columns = np.nonzero(matrix)
        return cls(rows, columns, matrix[rows, columns])

    def where(self, kept: np.ndarray) -> Terms:
        return Terms(self.rows[kept], self.columns[kept], self.values[kept])

    def matrix(self, size: int) -> np.ndarray:
        """The terms added up into a square matrix, which may round."""
        flat = np.bincount(self.rows * size + self.columns, self.values, size * size)
        return flat.reshape(size, size).astype(float, copy=False)

    def paid_by(self, state: np.ndarray) -> np.ndarray:
        """The values whose sum is the energy of a Boolean `state`."""
        return self.values[state[self.rows] & state[self.columns]]

    def lowest(self, size: int, energies: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The indices of the states with the least energy, in exact arithmetic.

        `energies(matrix)` must give x^T matrix x for each state x in question.

        Floating point would lose a 1 beside 1e17. So the values are taken some forty bits at a
        time, as whole numbers that add up exactly, and a state is dropped as soon as it trails by
        more than the remaining bits could make up.
        """
        # A sum of all the values' digits must fit a float's 53 bits, with a few to spare.
        bits = 50 - len(self.values).bit_length()
        rest, exponent = self.values, math.frexp(np.abs(self.values).max(initial=0))[1]
        # The states that can still be least, at first all of them, and how far each trails the
        # leader, in units of 2^exponent.
        alive: Any = slice(None)
        behind: Any = 0.0
        while True:
            exponent -= bits
            digits = np.trunc(np.ldexp(rest, -exponent))
            rest = rest - np.ldexp(digits, exponent)
            behind = energies(self._replace(values=digits).matrix(size))[alive] + behind * 2**bits
            behind -= behind.min()
            # What is left of each value is less than one unit.
            close = np.flatnonzero(behind <= np.count_nonzero(rest))
            alive = close if isinstance(alive, slice) else alive[close]
            behind = behind[close]
            if len(alive) == 1 or not rest.any():
                return alive


class Qubo(NamedTuple):
    """The energy x^T matrix x + sum(constants), whatever form it was given in.

    `terms` is there if writing it as a matrix may have rounded, and `labels` if the variables have
    names other than 0 to n - 1.
    """

    matrix: np.ndarray
    constants: tuple[float, ...] = ()
    terms: Terms | None = None
    labels: tuple[Hashable, ...] | None = None


def as_qubo(Q: Any, limit: int = MAX_VARIABLES) -> Qubo:
    """A square matrix, a dimod binary quadratic model, or an operator of Z and ZZ terms."""
    if isinstance(Q, SparsePauliOp | Pauli):
        return _from_operator(SparsePauliOp(Q), limit)
    if hasattr(Q, "to_numpy_vectors"):  # a dimod model
        return _from_model(Q, limit)
    if is_graph(Q):
        raise InputError("Q is a graph; give it to independent_set, or as `conflicts`")
    return Qubo(require_no_overflow(as_real_square(Q, "Q", limit), "Q"))


def require_no_overflow(values: np.ndarray, name: str) -> np.ndarray:
    """`values`, unless sums or reciprocals of numbers of their size would overflow."""
    largest = np.abs(values).max(initial=0)
    if largest and not 1 / _MAX_COEFFICIENT <= largest <= _MAX_COEFFICIENT:
        raise InputError(
            f"the largest entry of {name} is {largest:.3g}; scale it to between "
            f"{1 / _MAX_COEFFICIENT:g} and {_MAX_COEFFICIENT:g}"
        )
    return values


def is_graph(item: Any) -> bool:
    """Whether this is a networkx graph. Importing networkx to ask would slow every start."""
    return hasattr(item, "nodes") and hasattr(item, "edges")


def labels_of(names: Iterable[Hashable]) -> tuple[Hashable, ...] | None:
    """The names in their order; None if they are 0 to n - 1, which then number the variables."""
    labels = tuple(names)
    numbered = all(isinstance(label, Integral) for label in labels)
    if numbered and set(labels) == set(range(len(labels))):
        return None
    return labels


def as_edges(graph: Any, name: str, variables: Sequence[Hashable] | None = None) -> np.ndarray:
    """A symmetric Boolean matrix, over `variables` if given. An edge counts in both directions."""
    if isinstance(graph, SparsePauliOp | Pauli):
        raise InputError(f"{name} must be a matrix or a networkx graph, not an operator")
    if is_graph(graph):
        edges = _from_graph(graph, name, variables)
    else:
        edges = as_real_square(graph, name, MAX_VARIABLES) != 0
    if variables is not None and len(edges) != len(variables):
        raise InputError(f"{name} must have Q's shape {(len(variables),) * 2}, not {edges.shape}")
    return edges | edges.T


def ising(matrix: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """c, h and upper-triangular J with x^T matrix x = c + h.z + z^T J z, for z = 1 - 2x."""
    fields = -(matrix.sum(axis=0) + matrix.sum(axis=1)) / 4
    return float(matrix.sum() + np.trace(matrix)) / 4, fields, np.triu(matrix + matrix.T, 1) / 4


def bits_of(masks: np.ndarray, size: int) -> np.ndarray:
    """A Boolean row for each whole number, with its lowest bit first."""
    return (masks[:, None] >> np.arange(size) & 1).astype(bool)


def quadratic_form(states: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """x^T matrix x along the last axis."""
    return np.sum((states @ matrix) * states, axis=-1)


def energy_table(matrix: np.ndarray) -> np.ndarray:
    """x^T matrix x for every x, indexed with variable 0 as the lowest bit."""
    # Each half of the variables is listed once, and a matrix product couples the two.
    half = len(matrix) // 2
    low, high = _every_state(half), _every_state(len(matrix) - half)
    table = high @ (matrix[half:, :half] + matrix[:half, half:].T) @ low.T
    table += quadratic_form(low, matrix[:half, :half])
    table += quadratic_form(high, matrix[half:, half:])[:, None]
    return table.ravel()


@cache
def _every_state(size: int) -> np.ndarray:
    return bits_of(np.arange(2**size), size).astype(float)


def _from_graph(graph: Any, name: str, variables: Sequence[Hashable] | None) -> np.ndarray:
    if variables is None:
        _require_size(len(graph), MAX_VARIABLES, name)
        variables = labels_of(graph.nodes) or range(len(graph))
    index = {label: place for place, label in enumerate(variables)}
    if unknown := [node for node in graph.nodes if node not in index]:
        raise InputError(f"{name} has the node {unknown[0]!r}, which is not a variable of Q")
    edges = np.zeros((len(index), len(index)), bool)
    for first, second in graph.edges():
        edges[index[first], index[second]] = True
    return edges


def _from_operator(operator: SparsePauliOp, limit: int) -> Qubo:
    _require_size(operator.num_qubits, limit, "the operator")
    if operator.parameters:
        raise InputError("the operator has unbound parameters")
    operator = operator.simplify(atol=0, rtol=0)
    weights, has_z = as_array(operator.coeffs, "the operator", real=True), operator.paulis.z
    is_ising = ~operator.paulis.x.any(axis=1) & (has_z.sum(axis=1) <= 2)
    # Terms that should have cancelled can be left with a weight of 1e-17.
    refused = ~is_ising & (np.abs(weights) > NEGLIGIBLE * np.abs(weights).max())
    if refused.any():
        raise InputError(
            "an Ising operator has only Z terms, each on one or two qubits, not "
            f"{operator.paulis[int(refused.argmax())].to_label()}"
        )
    weights, has_z = weights[is_ising], has_z[is_ising]
    order = has_z.sum(axis=1)
    pairs = np.nonzero(has_z[order == 2])[1].reshape(-1, 2)
    couplings = Terms(pairs[:, 0], pairs[:, 1], weights[order == 2])
    fields = weights[order == 1] @ has_z[order == 1]
    return _from_spins(fields, couplings, weights[order == 0].sum())


def _from_model(model: Any, limit: int) -> Qubo:
    _require_size(model.num_variables, limit, "the model")
    labels = labels_of(model.variables)
    order = list(labels or range(model.num_variables))
    linear, (rows, columns, biases), offset = model.to_numpy_vectors(order)[:3]
    as_array([*linear, *biases, offset], "the model", real=True)  # only to check them
    couplings = Terms(rows.astype(int), columns.astype(int), biases.astype(float))
    if model.vartype.name == "SPIN":
        # dimod's spin is 2x - 1, the opposite of Z.
        return _from_spins(-linear.astype(float), couplings, float(offset))._replace(labels=labels)
    matrix = couplings.matrix(len(order)) + np.diag(linear.astype(float))
    return Qubo(require_no_overflow(matrix, "Q"), (float(offset),), None, labels)


def _from_spins(fields: np.ndarray, couplings: Terms, constant: float) -> Qubo:
    """The Ising energy constant + fields.z + couplings(z), written in x, where z = 1 - 2x."""
    rows, columns, weights = couplings
    require_no_overflow(np.concatenate([fields, weights]), "Q")
    # The coefficient of x_j is -2 times the sum of its field and couplings, kept in exact parts.
    sums = [
        _exact_sum([field, *weights[(rows == variable) | (columns == variable)]])
        for variable, field in enumerate(fields)
    ]
    variables = np.repeat(np.arange(len(sums)), [len(parts) for parts in sums])
    linear = np.array([part for parts in sums for part in parts])
    terms = Terms(
        np.append(variables, rows),
        np.append(variables, columns),
        np.append(-2 * linear, 4 * weights),
    )
    return Qubo(terms.matrix(len(fields)), tuple(_exact_sum([constant, *fields, *weights])), terms)


def _exact_sum(values: list[float]) -> list[float]:
    """Floats whose sum is exactly that of `values`: the rounded sum, then what that lost."""
    parts: list[float] = []
    while rest := math.fsum([*values, *(-part for part in parts)]):
        parts.append(rest)
    return parts


def _require_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise InputError(f"{name} has {size} variables, past the limit of {limit}")
