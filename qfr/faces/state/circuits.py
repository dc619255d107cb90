"""The circuits of an identification: a photon is loaded, passes the lens, and meets the gallery.

With b qubits for each axis, pixel (row, column) is the basis state row * 2^b + column.
"""

from collections.abc import Sequence
from math import isqrt
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import qubits_for
from qfr.circuits import Isometry
from qfr.circuits.gates.blocks import BasisChange, RotationTable
from qfr.circuits.states.encoding import Encoding
from qfr.execution.runner import register
from qfr.faces.state.rows import Lens
from qfr.faces.state.source import HERALD


class Photon(NamedTuple):
    """A probe's photon behind the lens.

    Attributes:
        circuit: Everything that brought it there.
        qubits: Those that hold its state.
        arrived: The value of each other qubit that says that it was heralded and got through.
    """

    circuit: QuantumCircuit
    qubits: list[int]
    arrived: dict[int, int]


class PersonFilter(NamedTuple):
    """A circuit whose flag rises with probability `gain` r <v|Y^-1|v>, for Y = Z^T Z + r I.

    Its registers are `system`, `flag` and, for QSVT, `work`.
    """

    circuit: QuantumCircuit
    gain: float = 1.0
    queries: int = 0


def loaded(states: np.ndarray) -> QuantumCircuit:
    """|0> -> sum_k |k> |states[k]> / sqrt(K), for K rows of pixels.

    Registers: `system`, and `index` if there are several rows. Cost: one CX for each entry.
    """
    rows = on_grid(states)
    circuit = QuantumCircuit(QuantumRegister(qubits_for(rows.shape[1]), "system"))
    if len(rows) > 1:
        circuit.add_register(QuantumRegister(qubits_for(len(rows)), "index"))
    circuit.append(Encoding([rows.ravel()], circuit.num_qubits), circuit.qubits)
    return circuit


def through_lens(source: QuantumCircuit, lens: Lens) -> Photon:
    """`source`, then (down x across) / scale on its photon, if that gets through.

    Each axis is turned to its matrix's singular vectors, where the photon is dimmed, and turned
    back. A matrix of fewer rows than columns leaves the photon on the axis's low qubits.
    Registers: those of `source`, then `lens` if anything is dimmed. Cost for n pixels and m that
    are left: about n + 2 m CX, and nothing for a lens that changes nothing.
    """
    circuit, (rows, size) = source.copy(), lens[0].shape
    width, low = qubits_for(size), qubits_for(rows)
    down, across = axes = list(range(width, 2 * width)), list(range(width))
    qubits = across[:low] + down[:low]
    arrived = dict.fromkeys(register(circuit, HERALD), 1)
    if all(np.array_equal(matrix, np.eye(size)) for matrix in lens):
        return Photon(circuit, qubits, arrived)
    padded = [np.pad(matrix, [(0, 2**low - rows), (0, 2**width - size)]) for matrix in lens]
    lefts, singular_values, rights = np.linalg.svd(padded)
    for turn, axis in zip(rights, axes, strict=True):
        circuit.append(BasisChange(turn), axis)
    passing = np.outer(*singular_values).ravel()
    if not np.allclose(passing, passing.max(), 0, 1e-12):
        circuit.add_register(QuantumRegister(1, "lens"))
        angles = 2 * np.arccos(passing / passing.max())
        circuit.append(RotationTable(angles), register(circuit, "lens") + qubits)
    for turn, axis in zip(lefts, axes, strict=True):
        circuit.append(BasisChange(turn), axis[:low])
    stopped = across[low:] + down[low:] + register(circuit, "lens")
    return Photon(circuit, qubits, arrived | dict.fromkeys(stopped, 0))


def eigenbasis_filter(
    values: np.ndarray, isometries: Sequence[Isometry], ridge: float
) -> PersonFilter:
    """r Y^-1 = I - sum_i s_i^2 / (s_i^2 + r) |u_i><u_i|, as HHL with its clock compiled away.

    An isometry from `to_eigenbasis` turns the u_i into basis states, and a table of rotations
    raises the flag with probability r / (s_i^2 + r) on each, for the s_i^2 in `values`, and surely
    on every other state. Only the flag is read, so nothing is turned back.
    Registers: `system`, `flag`. Cost for k eigenvectors of d entries: about (k + 1) d CX.
    """
    system, flag = QuantumRegister(isometries[0].num_qubits, "system"), QuantumRegister(1, "flag")
    circuit, start = QuantumCircuit(system, flag), 0
    for isometry in isometries:
        part = values[start : start + isometry.columns.shape[1]]
        angles = np.zeros(2 ** len(system))
        angles[: len(part)] = -2 * np.arctan(np.sqrt(part / ridge))
        if start == 0:
            angles += np.pi  # the flag rises for every state, and each u_i turns it partly back
        circuit.append(isometry, system, copy=False)
        circuit.append(RotationTable(angles), [*flag, *system])
        start += len(part)
    return PersonFilter(circuit)


def to_eigenbasis(vectors: np.ndarray) -> list[Isometry]:
    """Gates that turn these orthonormal rows into the first basis states, some at a time.

    An isometry pads its columns to a power of two. Where that would waste much, as for 40 or 80,
    a second and narrower one takes the rows that are left over.
    """
    first = 2 ** (len(vectors).bit_length() - 1)
    if len(vectors) == first or len(vectors) > 1.5 * first:
        return [Isometry(vectors.T).inverse()]
    leading = Isometry(vectors[:first].T).inverse()
    return [leading, Isometry(leading.apply(vectors[first:].T)).inverse()]


def flag_circuit(photon: Photon, person: PersonFilter) -> QuantumCircuit:
    """A photon meets one person. Registers: the photon's, then the filter's `flag` and `work`."""
    circuit = _continued(photon, "photon_flag")
    first = circuit.num_qubits
    circuit.add_register(*person.circuit.qregs[1:])
    qubits = [*photon.qubits, *range(first, circuit.num_qubits)]
    circuit.compose(person.circuit, qubits, inplace=True, copy=False)
    return circuit


def vote_circuit(photon: Photon, vote: Isometry) -> QuantumCircuit:
    """A photon meets everyone: `vote` leaves it in the basis state of the person it votes for.

    Registers: the photon's. Cost for P people and d frequencies: between P d / 2 and 2 P d CX.
    """
    circuit = _continued(photon, "photon_vote")
    circuit.append(vote, photon.qubits, copy=False)
    return circuit


def on_grid(rows: np.ndarray) -> np.ndarray:
    """Rows of pixels, with each side of the picture padded to a power of two."""
    size = isqrt(rows.shape[1])
    spare = (0, 2 ** qubits_for(size) - size)
    return np.pad(rows.reshape(-1, size, size), [(0, 0), spare, spare]).reshape(len(rows), -1)


def _continued(photon: Photon, name: str) -> QuantumCircuit:
    """The photon's own gates, uncopied, and a barrier, so that no compiler works out the answer."""
    circuit = photon.circuit.copy_empty_like(name)
    circuit.global_phase = 0
    circuit.compose(photon.circuit, inplace=True, copy=False)
    circuit.barrier(photon.qubits)
    return circuit
