"""Circuits as probes: the ghost-imaging source, or a user's own.

Such a circuit leaves a photon's state in its first qubits, in those shots in which its `herald`
register reads 1.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.keywords import explicit
from qfr._util.validation import as_count, as_number, qubits_for
from qfr.circuits.gates.blocks import RotationTable
from qfr.circuits.gates.control import as_unitary, without_layout
from qfr.errors import InputError
from qfr.execution.runner import ideal_amplitudes, register
from qfr.faces.pictures.amplitudes import to_intensities

HERALD = "herald"


@explicit
def ghost_source(
    picture: ArrayLike, size: int = 32, *, loss: float = 0.0, accidentals: float = 0.0
) -> QuantumCircuit:
    """A circuit that images an object with one pair of entangled photons.

    The pair is sum_j |j>|j> / sqrt(n) over the n pixels. The idler photon gets through the object
    with amplitude sqrt(T_j), for the transmission T, and raises the herald if it is then in the
    uniform mode. That leaves its partner in sum_j sqrt(T_j) |j>, up to a factor, though the
    partner never met the object. A herald comes from a share mean(T) (1 - loss) / n of the pairs.

    Registers: `system` (log2 n; pixel j is row * size + column), `idler` (log2 n), `passed`,
    `stray` if there are accidentals, and `herald`.
    Cost: n + log2 n CX, and a NOT with log2 n + 1 controls.

    Args:
        picture: The object. Its brightest part is taken to be clear.
        size: The side of the grid of pixels: a power of two, and the recognizer's `size`.
        loss: The share of idler photons that are lost. It makes heralds rarer.
        accidentals: The share of heralds that are accidental coincidences. Their photon knows
            nothing of the object, and is spread over all pixels at random.

    Returns:
        A circuit that `FaceRecognizer.identify` takes as a probe.

    Examples:
        >>> from qfr.faces import ghost_source
        >>> [register.name for register in ghost_source([[1, 0], [0, 1]], 2, loss=0.5).qregs]
        ['system', 'idler', 'passed', 'herald']
    """
    size = as_count(size, "size", 2, 256)
    if size.bit_count() > 1:
        raise InputError(f"size must be a power of two, not {size}")
    loss = as_number(loss, "loss", 0, 1 - 1e-9)
    accidentals = as_number(accidentals, "accidentals", 0, 1 - 1e-9)
    [transmission] = np.minimum(to_intensities([picture], size), 1) * (1 - loss)
    width = 2 * qubits_for(size)
    system, idler = QuantumRegister(width, "system"), QuantumRegister(width, "idler")
    passed, herald = QuantumRegister(1, "passed"), QuantumRegister(1, HERALD)
    stray = QuantumRegister(1, "stray")
    circuit = QuantumCircuit(system, idler, passed, name="ghost_source")
    if accidentals:
        circuit.add_register(stray)
    circuit.add_register(herald)
    circuit.h(idler)
    circuit.cx(idler, system)
    circuit.append(RotationTable(2 * np.arcsin(np.sqrt(transmission))), [*passed, *idler])
    circuit.h(idler)
    zeros = list(idler)  # the qubits that are all 0 in a true herald
    if accidentals:
        zeros += stray
        # A stray click raises the herald whatever the idler did, at these odds to no such click.
        odds = accidentals / (1 - accidentals) * transmission.mean() / size**2
        circuit.ry(2 * np.arctan(np.sqrt(odds)), stray)
        circuit.cx(stray, herald)
    circuit.x(zeros)
    circuit.mcx([*passed, *zeros], herald)
    circuit.x(zeros)
    return circuit


def as_source(circuit: QuantumCircuit, size: int) -> QuantumCircuit:
    """A user's circuit, checked, with only the registers `system`, `other` and `herald`."""
    width = 2 * qubits_for(size)
    if size.bit_count() > 1:
        raise InputError(f"a circuit can be a probe only if size is a power of two, not {size}")
    circuit = without_layout(circuit, "a probe's circuit")
    heralds, system = register(circuit, HERALD), register(circuit, "system")
    if heralds and system and len(system) != width:
        raise InputError(
            f"a probe's circuit has {len(system)} qubits in its register named system, where "
            f"{size}x{size} pixels take {width}; make it at the recognizer's size"
        )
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
    # For each of the user's qubits, its place among these registers.
    wires = np.argsort([*range(width), *others, *heralds]).tolist()
    return source.compose(as_unitary(circuit, "a probe's circuit", from_zero=True), wires)


def heralded_rows(circuit: QuantumCircuit, size: int) -> np.ndarray:
    """For the twin: rows v for which sum |v><v| is the density matrix of a circuit's photon.

    They are not normalised: the trace of that sum is the probability of a herald.
    """
    source = as_source(circuit, size)
    heralds = dict.fromkeys(register(source, HERALD), 1)
    keep = range(source.num_qubits - len(heralds))
    rows = ideal_amplitudes(source, keep, heralds).reshape(-1, size**2)
    weights = np.sum(np.abs(rows) ** 2, axis=1)
    if weights.sum() < 1e-12:
        raise InputError("a probe's circuit never raises its herald")
    above_rounding = weights > 1e-14 * weights.max()
    return np.real_if_close(rows[above_rounding])
