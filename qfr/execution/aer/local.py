"""Running compiled circuits at once: on Aer with noise, a fake device, or another provider."""

from functools import lru_cache
from typing import Any

from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

from qfr._util.limits import require_qubits, require_shots
from qfr.execution.aer.native import MPS
from qfr.execution.aer.simulator import outcomes, succeeded
from qfr.execution.backends import ideal_aer, is_fake
from qfr.execution.batches import pack
from qfr.execution.compile.compiler import Compiled, Compiler, instructions
from qfr.execution.device import Device
from qfr.execution.mitigation import samples
from qfr.execution.rounds import Request, Sample

# Up to this width a state vector is quicker than a matrix product state, even for arithmetic.
_WIDE = 13


def run_locally(device: Device, compiler: Compiler, requests: list[Request]) -> list[Sample]:
    """The samples of one round."""
    found: dict[int, Sample] = {}
    for batch in pack(compiler, requests, device, refuse=not device.force):
        asked = [requests[place] for place in batch.places]
        # Circuits in one of Aer's jobs share their noise, so each gets a job and a distant seed.
        plans = [(request.seed, request.arithmetic) for request in asked]
        plans += [(asked[0].seed ^ 1 << bit, True) for bit in (29, 30)]
        jobs = [
            _start(device.qiskit, compiled, batch.shots, *plan)
            for compiled, plan in zip(batch.circuits, plans, strict=False)
        ]
        counts = [outcomes(succeeded(job.result()), 0) for job in jobs]
        measured = [compiled.measured for compiled in batch.circuits]
        shares = [request.shares for request in asked]
        found |= zip(batch.places, samples(counts, measured, shares), strict=True)
    return [found[place] for place in range(len(requests))]


def _start(backend: BackendV2, compiled: Compiled, shots: int, seed: int, product: bool) -> Any:
    options: dict[str, Any] = {"shots": shots}
    if is_fake(backend):
        used = frozenset(item[:2] for item in instructions(compiled.circuit))
        backend, options["noise_model"] = ideal_aer(), active_noise(backend, used)
    if "seed_simulator" in backend.options:
        options["seed_simulator"] = seed
    if isinstance(backend, AerSimulator):
        require_shots(shots)
        if product and compiled.cost.qubits > _WIDE and backend.options.method == "automatic":
            options |= {"method": MPS, "device": "CPU"}
        else:
            require_qubits(compiled.cost.qubits, "use a smaller input")
    return backend.run(compiled.circuit, **options)


@lru_cache(maxsize=32)
def active_noise(backend: BackendV2, used: frozenset[tuple[str, tuple[int, ...]]]) -> NoiseModel:
    """Aer's model of a device, for only the instructions and qubits that a circuit uses.

    The model of a whole device takes seconds to build, and again to hand to each job.
    """
    whole = backend.target
    target = Target(num_qubits=whole.num_qubits, qubit_properties=whole.qubit_properties)
    for name in sorted({name for name, _ in used}):
        places = sorted(qubits for other, qubits in used if other == name)
        target.add_instruction(
            whole.operation_from_name(name), {qubits: whole[name][qubits] for qubits in places}
        )
    model = NoiseModel(list(target.operation_names))
    for qubits, error in _readout_errors(backend):
        if ("measure", tuple(qubits)) in used:
            model.add_readout_error(error, qubits)
    for name, qubits, error in basic_device_gate_errors(target=target):
        model.add_quantum_error(error, name, qubits)
    return model


@lru_cache(maxsize=8)
def _readout_errors(backend: Any) -> list:
    # A target has one readout error for each qubit, where the properties have one each way.
    return basic_device_readout_errors(backend.properties())
