"""Running compiled circuits with no queue: on a fake device, on noisy Aer, or through a provider.

A fake device is simulated from its calibration, as the channels of `channels.py`. Any other backend
runs the circuit itself. Very wide circuits go to `wide.py`.
"""

from collections import Counter
from typing import Any

import numpy as np
from qiskit.circuit import Instruction
from qiskit_aer import AerSimulator

from qfr._util.limits import require_qubits, require_shots
from qfr.execution.aer.channels import Channel, kraus_operators, noise_of, superoperator
from qfr.execution.aer.native import DENSITY, MPS, STATEVECTOR, assemble, result_of
from qfr.execution.aer.simulator import outcomes
from qfr.execution.aer.wide import by_trajectories, noisy_counts
from qfr.execution.backends import ideal_aer, is_fake, sampled_counts
from qfr.execution.compile.batches import Batch
from qfr.execution.compile.compiler import Compiled
from qfr.execution.device import Device
from qfr.execution.rounds import measured

# Up to this width a state vector is quicker than a matrix product state, even for arithmetic.
_MAX_VECTOR_QUBITS = 13
# A density matrix on n qubits costs as much as 2^n shots, so it is used where there are more shots
# than that. Up to this width it takes only milliseconds, and is always used.
_ALWAYS_DENSITY_QUBITS = 7
# A wider one takes too much memory.
_MAX_DENSITY_QUBITS = 12


def run_batch(device: Device, batch: Batch) -> list[dict[int, int]]:
    """Each circuit's counts, the calibration's included."""
    if device.sampler:
        circuits = [compiled.circuit for compiled in batch.circuits]
        return sampled_counts(device.sampler.run(circuits, shots=batch.shots).result())
    backend, shots, requests = device.qiskit, batch.sent_shots, batch.requests
    counts, jobs = {}, {}
    for place, compiled in enumerate(batch.circuits):
        if place < len(requests):
            request = requests[place]
            seed, near_product = request.seed, request.arithmetic
            trajectories = by_trajectories(backend, request)
        else:
            # One of the two circuits that calibrate the readout. Aer's nearby seeds replay each
            # other's shots, so a high bit tells theirs apart.
            seed = requests[0].seed ^ (1 << (29 + place - len(requests)))
            near_product, trajectories = True, False
        if trajectories:
            counts[place] = noisy_counts(backend, compiled, shots, seed)
        elif is_fake(backend):
            counts[place] = simulate(backend, compiled, shots, seed, near_product)
        else:
            # Circuits in one of Aer's jobs share their noise, so each gets a job of its own.
            jobs[place] = _start(backend, compiled, shots, seed, near_product)
    counts |= {place: outcomes(result_of(job), 0) for place, job in jobs.items()}
    return [counts[place] for place in range(len(batch.circuits))]


def _start(backend: Any, compiled: Compiled, shots: int, seed: int, near_product: bool) -> Any:
    """The job for one circuit. `near_product` says that its state is hardly entangled."""
    options: dict[str, Any] = {"shots": shots}
    if "seed_simulator" in backend.options:
        options["seed_simulator"] = seed
    if isinstance(backend, AerSimulator):
        require_shots(shots)
        if (
            near_product
            and compiled.cost.qubits > _MAX_VECTOR_QUBITS
            and backend.options.method == "automatic"
        ):
            options |= {"method": MPS, "device": "CPU"}
        else:
            require_qubits(compiled.cost.qubits, "use a smaller input")
    return backend.run(compiled.circuit, **options)


def simulate(
    fake: Any, compiled: Compiled, shots: int, seed: int, near_product: bool
) -> dict[int, int]:
    """A fake device's counts. Groups of qubits that no gate joins are simulated apart."""
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    require_shots(shots)
    channels, holders = noise_of(fake).channels(compiled.timeline.events, compiled.twirled)
    groups = DisjointSet(wire for channel in channels for wire in channel.wires)
    for channel in channels:
        groups.merge(channel.wires[0], channel.wires[-1])
        if len(groups) <= _ALWAYS_DENSITY_QUBITS:  # a narrow circuit is quickest as one job
            groups.merge(channel.wires[0], channels[0].wires[0])
    rng = np.random.default_rng(seed)
    # Each shot's outcome. Python's own integers hold those that are too long for NumPy's.
    joined = np.zeros(shots, np.int64 if len(holders) < 63 else object)
    for group in dict.fromkeys(groups[wire] for wire in holders.values()):
        bits = sorted(bit for bit, wire in holders.items() if groups[wire] == group)
        own = [channel for channel in channels if groups[channel.wires[0]] == group]
        counts = _sample(own, [holders[bit] for bit in bits], shots, rng, near_product)
        if len(bits) == len(holders):
            return counts
        # Each outcome's bits go to their places, and the groups' shots are paired at random.
        placed = [sum((key >> at & 1) << bit for at, bit in enumerate(bits)) for key in counts]
        joined += rng.permutation(np.repeat(np.array(placed, joined.dtype), [*counts.values()]))
    return dict(Counter(joined.tolist()))


def _sample(
    channels: list[Channel], read: list, shots: int, rng: np.random.Generator, near_product: bool
) -> dict[int, int]:
    """The counts on the wires `read`, from a density matrix or else one shot at a time."""
    wires = list(dict.fromkeys(wire for channel in channels for wire in channel.wires))
    options: dict[str, Any] = {"method": STATEVECTOR, "precision": "single"}
    density_pays = len(wires) <= _MAX_DENSITY_QUBITS and 2 ** len(wires) <= shots
    if len(wires) <= _ALWAYS_DENSITY_QUBITS or density_pays:
        options["method"] = DENSITY
    elif near_product:
        options = {"method": MPS, "matrix_product_state_truncation_threshold": 1e-7}
    else:
        require_qubits(len(wires), "use a smaller input")
    steps = []
    for on, matrix in channels:
        if options["method"] == DENSITY:
            name, parameters = "superop", [superoperator(matrix).astype(complex)]
        else:
            name, parameters = "kraus", kraus_operators(matrix)
        steps.append((Instruction(name, len(on), 0, parameters), on))
    circuit = measured(assemble(steps, wires), [wires.index(wire) for wire in read], inplace=True)
    options |= {"seed_simulator": int(rng.integers(2**31)), "fusion_enable": False}
    return outcomes(result_of(ideal_aer().run(circuit, shots=shots, **options)), 0)
