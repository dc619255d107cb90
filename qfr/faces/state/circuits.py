"""The circuits of an identification: a photon is loaded, passes the lens, and meets the gallery.

The lens is a linear filter that blurs the photon's picture and cuts off its high frequencies. A
person's circuit then raises a flag qubit with probability r <v|Y^-1|v>, for the photon's state v
and the person's Y = Z^T Z + r I. The rarer the flag, the better the person explains the photon.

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
        postselection: The bit that each of some other qubits must read, for the photon to have been
            heralded and to have passed the lens.
    """

    circuit: QuantumCircuit
    qubits: list[int]
    postselection: dict[int, int]


class PersonFilter(NamedTuple):
    """A circuit whose flag rises with probability `gain` r <v|Y^-1|v>, for Y = Z^T Z + r I.

    Its registers are `system`, `flag` and, for QSVT, `work`. QSVT also has a `gain` below 1, and
    makes this many `queries` of Z's block encoding.
    """

    circuit: QuantumCircuit
    gain: float = 1.0
    queries: int = 0


def loading_circuit(states: np.ndarray) -> QuantumCircuit:
    """|0> -> sum_k |k> |states[k]> / sqrt(K), for K rows of pixels.

    Registers: `system`, and `index` if there are several rows. Cost: one CX for each entry.
    """
    rows = pad_pictures(states)
    circuit = QuantumCircuit(QuantumRegister(qubits_for(rows.shape[1]), "system"))
    if len(rows) > 1:
        circuit.add_register(QuantumRegister(qubits_for(len(rows)), "index"))
    circuit.append(Encoding([rows.ravel()], circuit.num_qubits), circuit.qubits)
    return circuit


def through_lens(source: QuantumCircuit, lens: Lens) -> Photon:
    """`source`, then |v> -> (A x B) |v> / |A x B|, postselected, for the lens's matrices A and B.

    It applies each matrix by its SVD, U S V^T: a change of basis, a rotation of the `lens` qubit
    that leaves it at 0 with amplitude S, and another change of basis. A matrix of fewer rows than
    columns leaves the photon on the low qubits of its axis.

    Registers: those of `source`, then `lens` unless the singular values are all equal.
    Cost: about n + 2 m CX, for n pixels in and m out. A lens that changes nothing costs nothing.
    """
    circuit = source.copy()
    frequencies, size = lens[0].shape
    width, kept = qubits_for(size), qubits_for(frequencies)
    down, across = list(range(width, 2 * width)), list(range(width))
    qubits = across[:kept] + down[:kept]
    heralded = dict.fromkeys(register(circuit, HERALD), 1)
    if all(np.array_equal(matrix, np.eye(size)) for matrix in lens):
        return Photon(circuit, qubits, heralded)
    padding = [(0, 2**kept - frequencies), (0, 2**width - size)]
    lefts, singular_values, rights = np.linalg.svd([np.pad(matrix, padding) for matrix in lens])
    for unitary, axis in zip(rights, (down, across), strict=True):
        circuit.append(BasisChange(unitary), axis)
    transmission = np.outer(*singular_values).ravel()
    if not np.allclose(transmission, transmission.max(), rtol=0, atol=1e-12):
        circuit.add_register(QuantumRegister(1, "lens"))
        angles = 2 * np.arccos(transmission / transmission.max())
        circuit.append(RotationTable(angles), register(circuit, "lens") + qubits)
    for unitary, axis in zip(lefts, (down, across), strict=True):
        circuit.append(BasisChange(unitary), axis[:kept])
    # A 1 on any of these means that the lens stopped the photon.
    stops = across[kept:] + down[kept:] + register(circuit, "lens")
    return Photon(circuit, qubits, heralded | dict.fromkeys(stops, 0))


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
    """The photon's circuit, then one person's, whose flag reads 1 with probability r <v|Y^-1|v>.

    Registers: the photon's, then the person's `flag` and `work`. Cost: that of the two together.
    """
    circuit = _with_barrier(photon, "photon_flag")
    first = circuit.num_qubits
    circuit.add_register(*person.circuit.qregs[1:])
    qubits = [*photon.qubits, *range(first, circuit.num_qubits)]
    circuit.compose(person.circuit, qubits, inplace=True, copy=False)
    return circuit


def vote_circuit(photon: Photon, vote: Isometry) -> QuantumCircuit:
    """The photon's circuit, then the isometry `vote`, after which outcome p is a vote for person p.

    Registers: the photon's. Cost for P people and d frequencies: between P d / 2 and 2 P d CX.
    """
    circuit = _with_barrier(photon, "photon_vote")
    circuit.append(vote, photon.qubits, copy=False)
    return circuit


def pad_pictures(rows: np.ndarray) -> np.ndarray:
    """Rows of pixels, with each side of the picture padded to a power of two."""
    size = isqrt(rows.shape[1])
    padding = (0, 2 ** qubits_for(size) - size)
    pictures = np.pad(rows.reshape(-1, size, size), [(0, 0), padding, padding])
    return pictures.reshape(len(rows), -1)


def _with_barrier(photon: Photon, name: str) -> QuantumCircuit:
    """A new circuit of the photon's gates and a barrier.

    Without the barrier, a compiler could merge the probe with the person, and so do their overlap
    classically. The gates are large, so they are shared and not copied.
    """
    circuit = photon.circuit.copy_empty_like(name)
    circuit.global_phase = 0  # compose adds it again
    circuit.compose(photon.circuit, inplace=True, copy=False)
    circuit.barrier(photon.qubits)
    return circuit
