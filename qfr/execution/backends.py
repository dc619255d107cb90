"""Finding a backend, and what it can do."""

from functools import cache
from typing import Any

from qiskit.providers import BackendV2
from qiskit_aer import AerSimulator

from qfr.errors import InputError


def resolve(backend: Any) -> BackendV2:
    """The backend for a user's `backend` argument: None, a name or a Qiskit backend."""
    if isinstance(backend, BackendV2):
        return backend
    if backend is None or (isinstance(backend, str) and backend.lower() == "aer"):
        return _ideal_aer()
    raise InputError(f"backend must be 'aer' or a Qiskit backend object, not {backend!r}")


def is_ideal(backend: BackendV2) -> bool:
    """Whether the backend is a noiseless simulator, so that amplitudes can be read from it."""
    if not isinstance(backend, AerSimulator):
        return False
    noise = backend.options.noise_model
    return noise is None or noise.is_ideal()


@cache
def _ideal_aer() -> AerSimulator:
    return AerSimulator()
