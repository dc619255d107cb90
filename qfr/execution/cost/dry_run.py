"""Making a call with ideal samples for answers, to count what it would send to a backend."""

from collections import Counter
from dataclasses import replace

import numpy as np

from qfr.circuits.costs import circuit_cx
from qfr.circuits.synthesis import synthesise
from qfr.execution.aer import simulator
from qfr.execution.aer.native import MPS
from qfr.execution.backends import ideal_aer
from qfr.execution.compile.batches import pack
from qfr.execution.cost import formulas
from qfr.execution.cost.estimates import CircuitCost, Estimate, device_seconds
from qfr.execution.device import Device
from qfr.execution.rounds import MAX_LISTED_QUBITS, Request, Sample
from qfr.execution.runs import CircuitRun


class DryRun:
    """Answers rounds in place of a device, and adds up what they would have cost.

    With `require_signal`, the first circuit that would give only noise is an error.
    """

    def __init__(self, device: Device, require_signal: bool = False) -> None:
        self.device = device
        self.require_signal = require_signal
        self.costs: Counter[CircuitCost] = Counter()
        self.job_seconds: list[float] = []
        self.rounds = 0
        self._compiler = device.compiler(estimating=True)

    def use(self, device: Device) -> None:
        """Estimate for the first noisy backend that the call turns out to use."""
        if self.device.ideal:
            self.device, self._compiler = device, device.compiler(estimating=True)

    def __call__(self, requests: list[Request]) -> list[Sample]:
        compiler, small_requests, large_costs = self._compiler, [], []
        for request in requests:
            if cost := formulas.cost_if_large(compiler, request):
                if self.require_signal:
                    cost.require_signal(self.device.name)
                sent = formulas.as_sent(compiler, cost, request.shots, request.noise_scale)
                large_costs.append(sent)
            else:
                small_requests.append(request)
        jobs = [batch.costs for batch in pack(compiler, small_requests, self.require_signal)]
        if not jobs:
            jobs.append(Counter())
        # Circuits that are too large to compile are counted with the round's first job.
        jobs[0].update(large_costs)
        for costs in jobs:
            self.costs.update(costs)
            self.job_seconds.append(device_seconds(costs))
        self.rounds += 1
        return [Sample.unmitigated(stand_in_counts(request)) for request in requests]

    def add_ideal(self, run: CircuitRun, copies: int = 1) -> None:
        """Count a circuit that ran on an ideal simulator, where there are no rounds."""
        circuit = run.source
        cost = formulas.logical_cost(circuit.name, circuit.num_qubits, circuit_cx(circuit))
        if cost.two_qubit_gates <= formulas.MAX_BUILT_CX:
            built = synthesise(circuit)
            cx = built.count_ops().get("cx", 0)
            cost = cost._replace(two_qubit_gates=cx, depth=built.depth(), built=True)
        self.costs[cost._replace(shots=run.shots or 0)] += copies

    def estimate(self) -> Estimate:
        total = Estimate.of(self.device.name, self.costs, len(self.job_seconds), self.rounds)
        if total.cap is None:
            return total
        # Each job's own time is known here, which gives the cap exactly.
        return replace(total, cap=self._compiler.options.total_cap(self.job_seconds))


def stand_in_counts(request: Request) -> dict[int, int]:
    """Ideal samples or, where those would take seconds or be out of reach, one random outcome."""
    circuit, qubits, shots, seed = request.circuit, request.qubits, request.shots, request.seed
    if request.arithmetic:
        # It has one possible outcome, so one shot is enough.
        return simulator.counts(ideal_aer(), circuit, qubits, 1, seed, MPS)
    if request.wide and len(qubits) > MAX_LISTED_QUBITS:
        bits = np.random.default_rng(seed).integers(2, size=len(qubits))
        return {sum(1 << bit for bit in np.flatnonzero(bits).tolist()): shots}
    return simulator.counts(ideal_aer(), circuit, qubits, shots, seed)
