"""The circuits of the state protocol. Pixel (row, column) is the basis state row * 2^b + column."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import qubits_for
from qfr.circuits import Isometry, Polynomial, Transform, approximate, gram_encoding
from qfr.circuits.gates.blocks import BasisChange, RotationTable
from qfr.circuits.states.encoding import Encoding
from qfr.execution.runner import register
from qfr.faces.state.rows import Lens
from qfr.faces.state.source import HERALD

# QSVT's phases are slow to find for a polynomial that comes nearer to 1.
_QSVT_PEAK = 0.95


class Photon(NamedTuple):
    """A probe's photon behind the lens.

    Attributes:
        circuit: Everything that brought it there.
        qubits: Those that hold its state.
        arrived: The bits that say that it was heralded and got through.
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
    axes = [list(range(width, 2 * width)), list(range(width))]
    qubits = axes[1][:low] + axes[0][:low]
    arrived = dict.fromkeys(register(circuit, HERALD), 1)
    if all(np.array_equal(matrix, np.eye(size)) for matrix in lens):
        return Photon(circuit, qubits, arrived)
    padded = [np.pad(matrix, [(0, 2**low - rows), (0, 2**width - size)]) for matrix in lens]
    lefts, sizes, rights = np.linalg.svd(padded)
    for turn, axis in zip(rights, axes, strict=True):
        circuit.append(BasisChange(turn), axis)
    kept = np.outer(*sizes).ravel()
    if not np.allclose(kept, kept.max(), 0, 1e-12):
        circuit.add_register(QuantumRegister(1, "lens"))
        angles = 2 * np.arccos(kept / kept.max())
        circuit.append(RotationTable(angles), register(circuit, "lens") + qubits)
    for turn, axis in zip(lefts, axes, strict=True):
        circuit.append(BasisChange(turn), axis[:low])
    stopped = axes[1][low:] + axes[0][low:] + register(circuit, "lens")
    return Photon(circuit, qubits, arrived | dict.fromkeys(stopped, 0))


def eigenbasis_filter(
    values: np.ndarray, isometries: Sequence[Isometry], ridge: float
) -> PersonFilter:
    """r Y^-1 = I - sum_i s_i^2 / (s_i^2 + r) |u_i><u_i|, as HHL with its clock compiled away.

    An isometry from `to_eigenbasis` turns the u_i into basis states, and a table of rotations
    raises the flag with probability r / (s_i^2 + r) on each, for the s_i^2 in `values`, and surely
    on every other state. Only the flag is read, so nothing is turned back.
    Cost for k eigenvectors of d entries: about (k + 1) d CX.
    """
    system, flag = QuantumRegister(isometries[0].num_qubits, "system"), QuantumRegister(1, "flag")
    circuit, start = QuantumCircuit(system, flag), 0
    for isometry in isometries:
        part = values[start : start + isometry.columns.shape[1]]
        angles = np.zeros(2 ** len(system))
        angles[: len(part)] = -2 * np.arctan(np.sqrt(part / ridge))
        if start == 0:
            angles += np.pi
        circuit.append(isometry, system, copy=False)
        circuit.append(RotationTable(angles), [*flag, *system])
        start += len(part)
    return PersonFilter(circuit)


def to_eigenbasis(vectors: np.ndarray) -> list[Isometry]:
    """Gates that turn these orthonormal rows into the first basis states, some at a time.

    An isometry pads its columns to a power of two. Where that would waste much, as for 40 or 80,
    a second and narrower one takes the rows that are left over.
    """
    first = 1 << (len(vectors).bit_length() - 1)
    if len(vectors) == first or len(vectors) > 1.5 * first:
        return [Isometry(vectors.T).inverse()]
    leading = Isometry(vectors[:first].T).inverse()
    return [leading, Isometry(leading.apply(vectors[first:].T)).inverse()]


def qsvt_filter(rows: np.ndarray, ridge: float, tol: float) -> PersonFilter:
    """sqrt(r / (s^2 + r)) on each singular value s of Z, by QSVT. Gates load Z's `rows`.

    Cost: about ln(1 / tol) / (2 sqrt(r)) queries, each of two CX for each entry of Z.
    """
    # The bound on the norm is coarse enough for people to share it, and so their polynomial.
    norm = float(np.sqrt(ceil(8 * np.sum(rows**2) + 1e-6) / 8))
    encoding = gram_encoding(on_grid(rows), norm=norm)
    gate = Transform(encoding, _inverse_root(ridge, norm, tol), peak=_QSVT_PEAK, flag=True)
    system = QuantumRegister(gate.num_qubits - gate.work, "system")
    flag, work = QuantumRegister(1, "flag"), QuantumRegister(gate.work - 1, "work")
    circuit = QuantumCircuit(system, flag, work)
    circuit.append(gate, [*system, *work, *flag], copy=False)
    return PersonFilter(circuit, gate.gain**2, gate.queries)


def flag_circuit(photon: Photon, person: PersonFilter) -> QuantumCircuit:
    """A photon meets one person. Registers: the photon's, then the filter's `flag` and `work`."""
    circuit = _continued(photon, "photon_flag")
    first = circuit.num_qubits
    circuit.add_register(*person.circuit.qregs[1:])
    qubits = [*photon.qubits, *range(first, circuit.num_qubits)]
    circuit.compose(person.circuit, qubits, inplace=True, copy=False)
    return circuit


def vote_circuit(photon: Photon, ballot: Isometry) -> QuantumCircuit:
    """A photon meets everyone: `ballot` leaves it in the basis state of the person it votes for.

    Registers: the photon's. Cost for P people and d frequencies: between P d / 2 and 2 P d CX.
    """
    circuit = _continued(photon, "photon_vote")
    circuit.append(ballot, photon.qubits, copy=False)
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


@lru_cache(maxsize=16)
def _inverse_root(ridge: float, norm: float, tol: float) -> Polynomial:
    def function(squares: np.ndarray) -> np.ndarray:
        return np.sqrt(ridge / (squares + ridge))

    return approximate(function, (0, norm**2), tol, relative=True)
