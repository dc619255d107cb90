"""Amplitude encoding: a circuit that prepares a known vector as a state.

The exact way is a tree of rotations, `Encoding`. If some error is allowed, a fitted line of gates
(`line_fit.py`) is often cheaper.
"""

from __future__ import annotations

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import Gate

from qfr._util.numerics import norm, walsh
from qfr._util.validation import as_array, as_number, qubits_for
from qfr.circuits.gates.blocks import PhaseTable, PlacedGate, RotationTable, circuit_of
from qfr.circuits.states import line_fit
from qfr.errors import InputError


class Encoding(Gate):
    """|r>|0> -> |r> sum_j rows[r][j] |j> / |rows[r]|, by a binary tree of RY rotations.

    Each angle is an arctangent of two partial norms, so it is accurate however widely the
    amplitudes range. Qubits: the n = `width` that hold j, then any that hold r.
    Cost for one row: 2^n - 2 CX, and as many again for complex phases.

    With `truncation`, the smallest Walsh terms of the angles are dropped, and their CX with them,
    for as long as the states move by no more than that distance.
    """

    def __init__(
        self, rows: list[np.ndarray] | np.ndarray, width: int, truncation: float = 0.0
    ) -> None:
        self.truncation = truncation
        dtype = complex if any(map(np.iscomplexobj, rows)) else float
        self.rows = np.zeros((len(rows), 2**width), dtype)
        for padded, row in zip(self.rows, rows, strict=True):
            padded[: len(row)] = row
        super().__init__("encode", self.rows.size.bit_length() - 1, [])

    @classmethod
    def beside(
        cls, vector: np.ndarray, reference: Reference | None, width: int, truncation: float = 0.0
    ) -> Encoding:
        """The encoding of `vector`, alone or with a reference's state.

        With a reference, one more qubit selects its state (0) or the vector (1).
        """
        if reference is None:
            return cls([vector], width, truncation)
        return cls([np.asarray(reference.state), vector / np.abs(vector).max()], width, truncation)

    def tables(self) -> list[PlacedGate]:
        """The rotation tables from the root of the tree down, each with its qubits."""
        level = self.rows.ravel()
        tables: list[PlacedGate] = []
        if np.iscomplexobj(level):
            tables.append((PhaseTable(np.angle(level)), list(range(self.num_qubits))))
            level = np.abs(level)
        level = level / np.abs(level).max()
        tree = []
        while len(level) > len(self.rows):
            even, odd = level[0::2], level[1::2]
            tree.append(2 * np.arctan2(odd, even))
            level = np.hypot(even, odd)
        if self.truncation:
            tree = _truncated(tree, self.truncation)
        for target, angles in enumerate(tree):
            tables.append((RotationTable(angles), list(range(target, self.num_qubits))))
        return tables[::-1]

    def _define(self) -> None:
        self.definition = circuit_of(self.num_qubits, *self.tables())

    def cx_count(self) -> int:
        return sum(table.cx_count() for table, _ in self.tables())

    @staticmethod
    def most_cx(width: int, with_reference: bool = False) -> int:
        """The cost for any real state of this width. A reference state is a second row."""
        qubits = width + 1 if with_reference else width
        return 2**qubits - 2


def _truncated(tree: list[np.ndarray], distance: float) -> list[np.ndarray]:
    """The tree of angles without its smallest Walsh terms, whose states move at most `distance`."""
    spectra = [walsh(angles) / len(angles) for angles in tree]
    exact = _leaves(tree)

    def tree_above(cut: float) -> list[np.ndarray]:
        return [walsh(np.where(np.abs(terms) > cut, terms, 0)) for terms in spectra]

    def error(cut: float) -> float:
        return norm(_leaves(tree_above(cut)) - exact)

    cuts = np.unique(np.abs(np.concatenate([[0], *spectra])))
    first_too_far = bisect(cuts, distance, lo=1, key=error)
    return tree_above(cuts[first_too_far - 1])


def _leaves(tree: list[np.ndarray]) -> np.ndarray:
    """The amplitudes that a tree of angles prepares."""
    level = np.ones(len(tree[-1]))
    for angles in tree[::-1]:
        level = np.column_stack([level * np.cos(angles / 2), level * np.sin(angles / 2)]).ravel()
    return level


@dataclass(frozen=True)
class Reference:
    """A known state for a circuit's output to interfere with, so that counts reveal its signs.

    A builder that is given one adds a control qubit, the last register `pointer`. Where that is 1,
    with probability `weight`, the circuit does its usual work. Where it is 0, the output is
    `state`: a unit vector or, for `hhl` and `phase_estimation`, a circuit that prepares one.

    Examples:
        >>> import numpy as np
        >>> from qfr.circuits import Reference, amplitude_encoding
        >>> amplitude_encoding([3, -4], reference=Reference(np.array([1, 0]), 0.5)).qregs[-1].name
        'pointer'
    """

    state: np.ndarray | QuantumCircuit
    weight: float

    def add_pointer(self, circuit: QuantumCircuit) -> list:
        """Give `circuit` the control qubit `pointer`, in superposition. Returns it in a list."""
        pointer = QuantumRegister(1, "pointer")
        circuit.add_register(pointer)
        circuit.ry(2 * np.arcsin(np.sqrt(self.weight)), pointer)
        return list(pointer)


def cheaper_line(tree: Encoding, shares: Sequence[float], distance: float) -> QuantumCircuit | None:
    """A fitted line of gates for the state sum_r sqrt(shares[r]) |r>|row r of `tree`>.

    Each row is prepared to within `distance`. None if that takes as many CX as the tree does.
    """
    max_cx = tree.cx_count() - 1
    if max_cx < 0 or tree.num_qubits > line_fit.MAX_QUBITS or min(shares) == 0:
        return None
    rows = tree.rows / np.abs(tree.rows).max(axis=1, keepdims=True)
    state = rows * (np.sqrt(shares) / norm(rows, 1))[:, None]
    # All of the fit's error may fall on the row of least weight.
    allowed = distance * np.sqrt(min(shares))
    fit = line_fit.fit_line(state.ravel(), allowed, max_cx=max_cx)
    return fit.circuit() if fit.distance <= allowed else None


def as_state(vector: ArrayLike, name: str, limit: int | None = None) -> np.ndarray:
    """A flat vector that can be normalised, of at most `limit` entries."""
    flat = as_array(vector, name).ravel()
    if not flat.any():
        raise InputError(f"{name} is all zeros, which no quantum state can encode")
    if limit is not None and len(flat) > limit:
        raise InputError(f"{name} has {len(flat)} entries, and there is room for {limit}")
    return flat


def amplitude_encoding(
    vector: ArrayLike, *, reference: Reference | None = None, truncation: float = 0.0
) -> QuantumCircuit:
    """|0> -> sum_j x_j |j> / |x|, for any non-zero real or complex x, padded with zeros.

    Registers: `system`, n = ceil(log2 len(x)) qubits, least significant first.
    Cost: 2^n - 2 CX for real x, twice that for complex x. With `truncation`, the cheaper of a
    fitted line of gates (`fit_line`) and the tree of rotations without its smallest terms.

    Args:
        vector: x, flattened if it has several axes.
        reference: A state for the output to interfere with.
        truncation: Saves gates, by allowing a state this far from x / |x|.

    Returns:
        The circuit, with no measurements.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import amplitude_encoding
        >>> Statevector(amplitude_encoding([3, -4])).data.real
        array([ 0.6, -0.8])
    """
    flat = as_state(vector, "the vector")
    system = QuantumRegister(qubits_for(len(flat)), "system")
    circuit = QuantumCircuit(system, name="amplitude_encoding")
    tree = Encoding.beside(flat, reference, system.size, as_number(truncation, "truncation", 0, 1))
    shares = [1.0]
    if reference is not None:
        reference.add_pointer(circuit)
        shares = [1 - reference.weight, reference.weight]
    if truncation and (line := cheaper_line(tree, shares, truncation)) is not None:
        # The line prepares the pointer too, so the rotation from `add_pointer` is left out.
        return circuit.copy_empty_like().compose(line)
    circuit.append(tree, circuit.qubits)
    return circuit
