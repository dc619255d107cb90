"""Finding a backend by name, and telling the kinds apart. `Device` adds the user's choices."""

from difflib import get_close_matches
from functools import cache
from typing import Any

from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qfr._util.validation import as_number
from qfr.errors import InputError, from_extra
from qfr.execution.rounds import OUTCOME

IBM_PREFIX = "ibm:"
# The qubits of IBM's Heron processors.
_MAX_DEVICE_QUBITS = 156


def local_backend(name: Any) -> BackendV2:
    """The simulator or fake device of that name."""
    if isinstance(name, str):
        if name.lower() == "aer":
            return ideal_aer()
        if name.lower() == "aer_gpu":
            return _gpu_aer()
        if name.lower().startswith("fake"):
            return _fake_device(name.lower())
    raise InputError(
        "backend must be 'aer', 'aer_gpu', 'fake_torino' or its kin, 'ibm:NAME', a Qiskit backend "
        f"or a SamplerV2, not {name!r}"
    )


@cache
def ideal_aer() -> AerSimulator:
    return AerSimulator()


@cache
def depolarizing(error: float) -> AerSimulator:
    """Aer with depolarising noise: `error` on each CX, and a tenth of it on each other gate.

    Args:
        error: The chance that a CX leaves its two qubits fully mixed.

    Returns:
        A simulator to pass as `backend`.

    Examples:
        >>> import qfr
        >>> qfr.encode([3, 4], backend=depolarizing(1e-3), seed=0).value.round(1)
        array([0.6, 0.8])
    """
    error = as_number(error, "noise", 0, 1)
    model = NoiseModel(["cx", "u"])
    model.add_all_qubit_quantum_error(depolarizing_error(error, 2), "cx")
    model.add_all_qubit_quantum_error(depolarizing_error(error / 10, 1), "u")
    simulator = AerSimulator(noise_model=model)
    # Aer's own limit is a state vector's, and an optimiser's wide circuits need none.
    simulator.set_max_qubits(_MAX_DEVICE_QUBITS)
    return simulator


def is_ideal(backend: Any) -> bool:
    """Whether a name or a backend is a noiseless simulator, whose amplitudes can be read."""
    if isinstance(backend, AerSimulator):
        noise = backend.options.noise_model
        # One from `from_backend` has a target and takes only its gates, so it is run as a device.
        return (noise is None or noise.is_ideal()) and backend._target is None
    return isinstance(backend, str) and backend.lower() in ("aer", "aer_gpu")


def is_remote(backend: Any) -> bool:
    """Whether a name or a backend stands for IBM's service, with its queue and its bill."""
    if isinstance(backend, str):
        return backend.lower().startswith(IBM_PREFIX)
    # By the class's name, as IBM's client is slow to import and may not be installed.
    return any(kind.__name__ == "IBMBackend" for kind in type(qiskit_backend(backend)).__mro__)


def qiskit_backend(item: Any) -> BackendV2 | None:
    """A Qiskit backend itself, or the one that a sampler runs on, if it has one."""
    if isinstance(item, BaseSamplerV2):
        # Qiskit's sampler has a property, IBM's a method, and Aer's only the private name.
        item = getattr(item, "backend", None) or getattr(item, "_backend", None)
        item = item() if callable(item) else item
    return item if isinstance(item, BackendV2) else None


def sampled_counts(result: Any) -> list[dict[int, int]]:
    """Each circuit's counts from a sampler's result, with outcomes as integers."""
    return [dict(sorted(pub.data[OUTCOME].get_int_counts().items())) for pub in result]


def is_fake(backend: BackendV2) -> bool:
    """Whether this is one of IBM's snapshots of a device."""
    return type(backend).__module__.startswith("qiskit_ibm_runtime.fake_provider")


@cache
def _gpu_aer() -> AerSimulator:
    if "GPU" not in ideal_aer().available_devices():
        raise InputError("backend 'aer_gpu' needs a GPU, and qiskit-aer-gpu in place of qiskit-aer")
    return AerSimulator(device="GPU")


@cache
def _fake_device(name: str) -> BackendV2:
    module = from_extra("qiskit_ibm_runtime.fake_provider")
    classes = {getattr(one, "backend_name", None) or "": one for one in vars(module).values()}
    if name not in classes:
        nearest = get_close_matches(name, classes, n=1, cutoff=0)[0]
        raise InputError(f"no fake backend is called {name!r}; the nearest name is {nearest!r}")
    return classes[name]()
