"""Loading a vector into a state and reading it back."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr.circuits import Reference, amplitude_encoding
from qfr.circuits.states.encoding import as_state
from qfr.execution.runner import ON_DEVICE, Runner
from qfr.execution.submissions import resumable
from qfr.execution.tomography import noise_bound, read_magnitudes, read_state
from qfr.linalg.accuracy import ErrorBudget, as_tol
from qfr.result import Result, relative_error

# An exact encoding takes about one CX for each entry, so this is a million of them.
MAX_LENGTH = 2**20
# What rounding error may add to an exact encoding.
_ROUNDING = 1e-10
# The classical step of an exact encoding, and that of an approximate one.
_EXACT_STEP = "compute the rotation angles from partial norms"
_FITTING_STEP = "fit the circuit's gates to the vector"


@resumable
def encode(
    x: ArrayLike,
    *,
    tol: float | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """Encode x in the amplitudes of a state, and read it back.

    Args:
        x: Any array that is not all zeros, of at most 2^20 entries.
        tol: The distance allowed from x / |x|. Half of it goes on saving gates. By
            default the encoding is exact, and on a noisy backend `tol` is 0.1.
        backend: Where the circuits run. The default is ideal Aer.
        shots: For each circuit. None reads amplitudes, on ideal Aer.
        seed: Makes the run repeatable.
        check: False skips the classical reference.

    Returns:
        A Result whose value is the unit vector that was read, flattened.

    Examples:
        >>> import qfr
        >>> qfr.encode([3, -4]).value
        array([ 0.6, -0.8])
    """
    vector = as_state(x, "x", MAX_LENGTH)
    runner = Runner(backend, shots, seed)
    if tol is None:
        tol = 0.0 if runner.ideal else ON_DEVICE.tol
    else:
        tol = as_tol(tol)
    return encode_each(runner, vector, check, tol, truncation=tol / 2)


def encode_each(
    runner: Runner, vectors: np.ndarray, check: bool, tol: float = 0.0, truncation: float = 0.0
) -> Result:
    """One Result for a vector, or for the rows of an array.

    `truncation` is the part of `tol` that the circuits may spend on saving gates.
    """
    entries = vectors.shape[-1]
    readings = runner.each(partial(_read_back, runner, truncation), vectors.reshape(-1, entries))
    value, stderr = (np.reshape(part, vectors.shape) for part in zip(*readings, strict=True))
    real_numbers = 2 * entries if np.iscomplexobj(vectors) else entries
    noise = noise_bound(real_numbers, runner.shots)
    budget = ErrorBudget(runner, max(tol, _ROUNDING), noise, asked=tol)
    result = budget.result(
        "encode",
        value,
        stderr=stderr,
        classical_steps=[_FITTING_STEP if truncation else _EXACT_STEP],
    )
    if not check:
        return result
    # Scaling first keeps the squares of huge or tiny entries in range.
    scaled = vectors / np.abs(vectors).max(axis=-1, keepdims=True)
    reference = scaled / norm(scaled, -1)[..., None]
    return budget.check(result, reference, relative_error(value, reference, axis=-1))


def _read_back(
    runner: Runner, truncation: float, vector: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The unit vector that its circuit gives, with no post-selection, and its standard errors."""
    circuit = amplitude_encoding(vector, truncation=truncation)
    qubits = range(circuit.num_qubits)
    real = not np.iscomplexobj(vector)
    if runner.reads_amplitudes(circuit):
        state = runner.amplitudes(circuit, qubits, {})[: len(vector)]
        return (state.real if real else state), np.zeros(len(vector))

    def build(known: Reference | None) -> QuantumCircuit:
        if known is None:
            return circuit
        return amplitude_encoding(vector, reference=known, truncation=truncation)

    if real and vector.min() >= 0:  # there are no signs to read
        reading = read_magnitudes(runner, circuit, len(vector))
    else:
        reading = read_state(runner, build, qubits, {}, np.arange(len(vector)), real=real)
    state, stderr = reading.scaled(size=1, size_variance=0)
    # The error from truncation is taken to be shared evenly among the entries.
    return state, np.hypot(stderr, truncation / np.sqrt(len(vector)))
