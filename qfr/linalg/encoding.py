"""Loading a vector into a state and reading it back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr.circuits import amplitude_encoding
from qfr.circuits.encoding import as_state
from qfr.execution import Runner
from qfr.execution.tomography import noise_bound, read_magnitudes, read_state
from qfr.linalg.options import tolerance
from qfr.result import Result, relative_error
from qfr.validation import norm

MAX_LENGTH = 2**20
_ROUNDING = 1e-10


def encode(
    x: ArrayLike,
    *,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
) -> Result:
    """Encode x in the amplitudes of a state. The value is the unit vector read back, flattened."""
    vector = as_state(x, "x", MAX_LENGTH)
    return encode_each(Runner(backend, shots, seed), vector, check)


def encode_each(runner: Runner, vectors: np.ndarray, check: bool) -> Result:
    """One Result for a vector, or for the rows of an array."""
    entries = vectors.shape[-1]
    pairs = [_read_back(runner, vector) for vector in vectors.reshape(-1, entries)]
    value, stderr = (np.reshape(part, vectors.shape) for part in zip(*pairs, strict=True))
    noise = noise_bound(entries * (2 if np.iscomplexobj(vectors) else 1), runner.shots)
    result = runner.result(
        "encode",
        value,
        stderr=stderr,
        tolerance=tolerance(_ROUNDING, noise),
        classical_steps=["compute the rotation angles from partial norms"],
    )
    if not check:
        return result
    shrunk = vectors / np.abs(vectors).max(axis=-1, keepdims=True)
    reference = shrunk / norm(shrunk, -1)[..., None]
    return result.checked(reference, relative_error(value, reference, axis=-1))


def _read_back(runner: Runner, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    circuit = amplitude_encoding(vector)
    qubits = range(circuit.num_qubits)
    real = not np.iscomplexobj(vector)
    if runner.reads_amplitudes(circuit):
        state = runner.amplitudes(circuit, qubits, {})[: len(vector)]
        return (state.real if real else state), np.zeros(len(vector))
    if real and vector.min() >= 0:
        return read_magnitudes(runner, circuit, len(vector)).scaled(1, 0)
    reading = read_state(
        runner,
        lambda reference: amplitude_encoding(vector, reference=reference),
        qubits,
        {},
        np.arange(len(vector)),
        real=real,
    )
    return reading.scaled(1, 0)
