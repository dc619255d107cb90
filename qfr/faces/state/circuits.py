"""The circuits of the state protocol. Pixel (row, column) is the basis state row * 2^b + column."""

from collections.abc import Sequence
from functools import lru_cache
from math import ceil, isqrt

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import qubits_for
from qfr.circuits import BlockOracle, Hamiltonian, Polynomial, Transform, approximate, gram_encoding
from qfr.circuits.blocks import BasisChange, RotationTable
from qfr.circuits.control import as_unitary
from qfr.circuits.encoding import Encoding
from qfr.errors import InputError
from qfr.execution.aer import simulator
from qfr.execution.backends import ideal_aer
from qfr.execution.runner import register
from qfr.faces.state.photons import PEAK
from qfr.faces.state.source import HERALD


def loaded(states: np.ndarray) -> QuantumCircuit:
    """|0> -> sum_k |k> |states[k]> / sqrt(K), for K rows of pixels.

    Registers: `system`, and `index` if there are several rows. Cost: one CX for each entry.
    """
    rows = on_grid(states)
    system = QuantumRegister(qubits_for(rows.shape[1]), "system")
    index = [QuantumRegister(qubits_for(len(rows)), "index")] * (len(rows) > 1)
    circuit = QuantumCircuit(system, *index)
    circuit.append(Encoding([rows.ravel()], circuit.num_qubits), circuit.qubits)
    return circuit


def through_lens(source: QuantumCircuit, lens: Sequence[np.ndarray]) -> QuantumCircuit:
    """`source`, then (down x across) / scale on its photon, wherever the qubit `lens` is 0.

    Each axis is turned to its matrix's singular vectors, where the photon is dimmed, and turned
    back. Cost for n pixels: about 3 n CX, and nothing for a lens that changes nothing.
    """
    circuit, width = source.copy(), qubits_for(len(lens[0]))
    if all(np.array_equal(matrix, np.eye(len(matrix))) for matrix in lens):
        return circuit
    padded = [np.pad(matrix, (0, 2**width - len(matrix))) for matrix in lens]
    (lefts, sizes, rights), photon = np.linalg.svd(padded), circuit.qubits[: 2 * width]
    kept = np.outer(*sizes).ravel()
    circuit.add_register(lost := QuantumRegister(1, "lens"))
    for turn, axis in zip(rights, (photon[width:], photon[:width]), strict=True):
        circuit.append(BasisChange(turn), axis)
    circuit.append(RotationTable(2 * np.arccos(kept / kept.max())), [*lost, *photon])
    for turn, axis in zip(lefts, (photon[width:], photon[:width]), strict=True):
        circuit.append(BasisChange(turn), axis)
    return circuit


def person_filter(rows: np.ndarray, ridge: float, tol: float) -> Transform:
    """The gate whose flag rises with probability gain^2 r <v|Y^-1|v>, for Y = Z^T Z + r I.

    QSVT applies sqrt(r / (s^2 + r)) to each singular value s of Z, whose `rows` are loaded by
    gates. Cost: about ln(1 / tol) / (2 sqrt(r)) queries, each of two CX for each entry of Z.
    """
    encoding = gram_encoding(on_grid(rows), norm=(norm := _common_norm(rows)))
    return Transform(encoding, _inverse_root(ridge, norm, tol), peak=PEAK, flag=True)


def flag_circuit(arriving: QuantumCircuit, gate: Transform) -> QuantumCircuit:
    """A photon meets one person. Registers: those of `arriving`, then `work` and `flag`."""
    circuit = arriving.copy(name="photon_flag")
    circuit.add_register(QuantumRegister(gate.work - 1, "work"), QuantumRegister(1, "flag"))
    system = circuit.qubits[: gate.num_qubits - gate.work]
    circuit.append(gate, system + circuit.qubits[-gate.work :], copy=False)
    return circuit


def spectrum_oracle(rows: np.ndarray) -> BlockOracle:
    """The walk of Z Z^T or Z^T Z, whichever is smaller. Both have the squares of Z's s.

    A singular value s shows at the phases +-2 arccos(s / |Z|), so small ones are resolved as well
    as large ones, and the clock grows only with 1 / sqrt(r).
    """
    return BlockOracle(Hamiltonian(gram_encoding(rows, of_rows=len(rows) < rows.shape[1])))


def as_source(circuit: QuantumCircuit, size: int) -> QuantumCircuit:
    """A user's circuit, checked, with only the registers `system`, `other` and `herald`."""
    width = 2 * qubits_for(size)
    if size & (size - 1):
        raise InputError(f"a circuit can be a probe only if size is a power of two, not {size}")
    heralds = register(circuit, HERALD)
    if circuit.num_qubits - len(heralds) < width or min(heralds, default=width) < width:
        raise InputError(
            f"a probe's circuit needs {width} first qubits for {size}x{size} pixels, and this has "
            f"{circuit.num_qubits - len(heralds)}"
        )
    others = [qubit for qubit in range(width, circuit.num_qubits) if qubit not in heralds]
    if others and not heralds:
        raise InputError(
            f"a probe's circuit has {circuit.num_qubits} qubits, where {size}x{size} pixels take "
            f"{width}; more are allowed only beside a register named {HERALD}"
        )
    sizes = {"system": width, "other": len(others), HERALD: len(heralds)}
    source = QuantumCircuit(
        *(QuantumRegister(count, name) for name, count in sizes.items() if count)
    )
    places = np.argsort([*range(width), *others, *heralds]).tolist()
    return source.compose(as_unitary(circuit, "a probe's circuit", from_zero=True), places)


def heralded_rows(circuit: QuantumCircuit, size: int) -> np.ndarray:
    """For the twin: vectors whose mixture is a circuit's photon, times the herald's chance."""
    source = as_source(circuit, size)
    heralds = dict.fromkeys(register(source, HERALD), 1)
    keep = range(source.num_qubits - len(heralds))
    rows = simulator.amplitudes(ideal_aer(), source, keep, heralds).reshape(-1, size**2)
    weights = np.sum(np.abs(rows) ** 2, axis=1)
    if weights.sum() < 1e-12:
        raise InputError("a probe's circuit never raises its herald")
    rows = rows[weights > 1e-14 * weights.max()]
    return rows if np.abs(rows.imag).max() > 1e-14 else rows.real


def on_grid(rows: np.ndarray) -> np.ndarray:
    """Rows of pixels, with each side of the picture padded to a power of two."""
    size = isqrt(rows.shape[1])
    spare = (0, 2 ** qubits_for(size) - size)
    return np.pad(rows.reshape(-1, size, size), [(0, 0), spare, spare]).reshape(len(rows), -1)


def _common_norm(rows: np.ndarray) -> float:
    """A bound on the norm that is coarse enough for people to share it, and so their polynomial."""
    return float(np.sqrt(ceil(8 * np.sum(rows**2) + 1e-6) / 8))


@lru_cache(maxsize=16)
def _inverse_root(ridge: float, norm: float, tol: float) -> Polynomial:
    def function(squares: np.ndarray) -> np.ndarray:
        return np.sqrt(ridge / (squares + ridge))

    return approximate(function, (0, norm**2), tol, relative=True)
