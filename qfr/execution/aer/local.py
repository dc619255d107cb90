"""Running compiled circuits at once: on Aer with noise, a fake device, or another provider."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Instruction
from qiskit_aer import AerSimulator

from qfr._util.limits import require_qubits, require_shots
from qfr.execution.aer.channels import Block, kraus_operators, noise_of, superoperator
from qfr.execution.aer.native import DENSITY, MPS, STATEVECTOR, result_of
from qfr.execution.aer.simulator import outcomes
from qfr.execution.aer.wide import by_trajectories, noisy_counts
from qfr.execution.backends import ideal_aer, is_fake, sampled_counts
from qfr.execution.compile.batches import Batch
from qfr.execution.compile.compiler import Compiled
from qfr.execution.device import Device
from qfr.execution.rounds import measured

# Up to this width a state vector is quicker than a matrix product state, even for arithmetic.
_WIDE = 13
# A density matrix on n qubits costs as much as 2^n shots, and past this width too much memory.
_ALWAYS_DENSITY, _MAX_DENSITY_QUBITS = 7, 12


def run_batch(device: Device, batch: Batch) -> list[dict[int, int]]:
    """Each circuit's counts, the calibration's included."""
    if device.sampler:
        circuits = [compiled.circuit for compiled in batch.circuits]
        return sampled_counts(device.sampler.run(circuits, shots=batch.shots).result())
    asked = batch.requests
    # Circuits in one of Aer's jobs share their noise, so each gets a job and a distant seed.
    plans = [(request.seed, request.arithmetic) for request in asked]
    plans += [(asked[0].seed ^ 1 << bit, True) for bit in (29, 30)]
    runs = [
        (one, batch.sent_shots, *plan) for one, plan in zip(batch.circuits, plans, strict=False)
    ]
    backend, counts, jobs = device.qiskit, {}, {}
    for place, run in enumerate(runs):
        if place < len(asked) and by_trajectories(backend, asked[place]):
            counts[place] = noisy_counts(backend, *run[:3])
        elif is_fake(backend):
            counts[place] = simulate(backend, *run)
        else:
            jobs[place] = _start(backend, *run)
    counts |= {place: outcomes(result_of(job), 0) for place, job in jobs.items()}
    return [counts[place] for place in range(len(runs))]


def _start(backend: Any, compiled: Compiled, shots: int, seed: int, product: bool) -> Any:
    options: dict[str, Any] = {"shots": shots}
    if "seed_simulator" in backend.options:
        options["seed_simulator"] = seed
    if isinstance(backend, AerSimulator):
        require_shots(shots)
        if product and compiled.cost.qubits > _WIDE and backend.options.method == "automatic":
            options |= {"method": MPS, "device": "CPU"}
        else:
            require_qubits(compiled.cost.qubits, "use a smaller input")
    return backend.run(compiled.circuit, **options)


def simulate(fake: Any, compiled: Compiled, shots: int, seed: int, product: bool) -> dict[int, int]:
    """A fake device's counts. Groups of qubits that no gate joins are simulated apart."""
    require_shots(shots)
    blocks, holders = noise_of(fake).blocks(compiled.timeline.events, compiled.twirled)
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    groups = DisjointSet(wire for block in blocks for wire in block.wires)
    # A narrow circuit is quickest as one job.
    whole = len(groups) <= _ALWAYS_DENSITY
    for block in blocks:
        for wire in block.wires:
            groups.merge(wire, (blocks[0] if whole else block).wires[0])
    rng = np.random.default_rng(seed)
    joined = np.zeros(shots, np.int64 if len(holders) < 63 else object)
    for group in dict.fromkeys(groups[wire] for wire in holders.values()):
        bits = sorted(bit for bit, wire in holders.items() if groups[wire] == group)
        own = [block for block in blocks if groups[block.wires[0]] == group]
        read = [holders[bit] for bit in bits]
        counts = _sample(own, read, shots, int(rng.integers(2**31)), product)
        if len(bits) == len(holders):
            return counts
        placed = [sum((o >> at & 1) << bit for at, bit in enumerate(bits)) for o in counts]
        joined += rng.permutation(np.repeat(np.array(placed, joined.dtype), [*counts.values()]))
    return dict(Counter(joined.tolist()))


def _sample(
    blocks: list[Block], read: list[Hashable], shots: int, seed: int, product: bool
) -> dict[int, int]:
    wires = list(dict.fromkeys(wire for block in blocks for wire in block.wires))
    options: dict[str, Any] = {"method": STATEVECTOR, "precision": "single"}
    if len(wires) <= _ALWAYS_DENSITY or 2 ** len(wires) <= min(shots, 2**_MAX_DENSITY_QUBITS):
        options["method"] = DENSITY
    elif product:
        options = {"method": MPS, "matrix_product_state_truncation_threshold": 1e-7}
    else:
        require_qubits(len(wires), "use a smaller input")
    circuit = QuantumCircuit(len(wires))
    qubit = dict(zip(wires, circuit.qubits, strict=True))
    for on, channel in blocks:
        if options["method"] == DENSITY:
            step = Instruction("superop", len(on), 0, [superoperator(channel).astype(complex)])
        else:
            step = Instruction("kraus", len(on), 0, kraus_operators(channel))
        circuit._append(CircuitInstruction(step, [qubit[wire] for wire in on]))
    circuit = measured(circuit, [wires.index(wire) for wire in read])
    job = ideal_aer().run(circuit, shots=shots, seed_simulator=seed, fusion_enable=False, **options)
    return outcomes(result_of(job), 0)
