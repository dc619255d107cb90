"""The ghost-imaging source as a circuit."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.keywords import explicit
from qfr._util.validation import as_count, as_number
from qfr.circuits.blocks import RotationTable
from qfr.errors import InputError
from qfr.faces.amplitudes import to_intensities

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
    if size & (size - 1):
        raise InputError(f"size must be a power of two, not {size}")
    loss = as_number(loss, "loss", 0, 1 - 1e-9)
    accidentals = as_number(accidentals, "accidentals", 0, 1 - 1e-9)
    [transmission] = np.minimum(to_intensities([picture], size), 1) * (1 - loss)
    width = 2 * (size - 1).bit_length()
    system, idler = QuantumRegister(width, "system"), QuantumRegister(width, "idler")
    passed, herald = QuantumRegister(1, "passed"), QuantumRegister(1, HERALD)
    stray = [QuantumRegister(1, "stray")] * bool(accidentals)
    circuit = QuantumCircuit(system, idler, passed, *stray, herald, name="ghost_source")
    circuit.h(idler)
    circuit.cx(idler, system)
    circuit.append(RotationTable(2 * np.arcsin(np.sqrt(transmission))), [*passed, *idler])
    circuit.h(idler)
    dark = [*idler, *(qubit for register in stray for qubit in register)]
    if stray:
        odds = accidentals / (1 - accidentals) * transmission.mean() / size**2
        circuit.ry(2 * np.arctan(np.sqrt(odds)), stray[0])
        circuit.cx(stray[0], herald)
    circuit.x(dark)
    circuit.mcx([*passed, *dark], herald)
    circuit.x(dark)
    return circuit
