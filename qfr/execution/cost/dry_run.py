"""Driving an algorithm with ideal samples, to count what it would send to a backend."""

from collections import Counter
from dataclasses import replace

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.arithmetic import Template
from qfr.circuits.costs import circuit_cx
from qfr.circuits.synthesis import synthesise
from qfr.errors import InputError
from qfr.execution.aer import simulator
from qfr.execution.aer.native import MPS
from qfr.execution.backends import ideal_aer
from qfr.execution.compile.batches import pack
from qfr.execution.compile.compiler import RoughCompiler
from qfr.execution.cost.estimates import Cost, Estimate, require_signal, total_cap
from qfr.execution.cost.formulas import MAX_BUILT_CX, logical_cost, unless_small
from qfr.execution.device import Device
from qfr.execution.rounds import MAX_LISTED_QUBITS, Request, Sample
from qfr.execution.runs import CircuitRun


class DryRun:
    """Stands in for a device. With `refuse`, it stops at the first circuit that is only noise."""

    def __init__(self, device: Device, refuse: bool = False) -> None:
        self.device = device
        self.refuse = refuse
        self.runs: Counter[tuple[Cost, int]] = Counter()
        self.job_seconds: list[float] = []
        self.rounds = 0
        self._compiler = RoughCompiler(device.qiskit, device.style)
        self._templates: dict[Template, Cost] = {}

    def aim_at(self, device: Device) -> None:
        """Estimate for the first noisy backend that the call turns out to use."""
        if self.device.ideal:
            self.device, self._compiler = device, RoughCompiler(device.qiskit, device.style)
        elif device.backend != self.device.backend and (
            (device.remote, device.name) != (self.device.remote, self.device.name)
        ):
            raise InputError("this call uses several noisy backends; make one call for each")

    def __call__(self, requests: list[Request]) -> list[Sample]:
        compiler, name, small, large = self._compiler, self.device.name, [], []
        for request in requests:
            if cost := unless_small(compiler, request):
                if self.refuse:
                    require_signal(cost, name)
                shots = compiler.style.sent_shots(cost, request.shots)
                large.append((cost.amplified(request.noise_scale), shots, 1))
            else:
                small.append(request)
        jobs = [batch.runs() for batch in pack(compiler, small, self.device, self.refuse)] or [[]]
        jobs[0] += large
        for job in jobs:
            self.runs.update((cost, shots) for cost, shots, _ in job)
            self.job_seconds.append(Estimate.of(name, job, 1, 1).seconds or 0.0)
        self.rounds += 1
        return [Sample.unmitigated(stand_in_counts(request)) for request in requests]

    def note(self, run: CircuitRun) -> None:
        """Count a circuit that ran on an ideal simulator."""
        source = run.source
        if isinstance(source, Template) and source not in self._templates:
            self._templates[source] = _ideal_cost(source.circuit)
        cost = self._templates[source] if isinstance(source, Template) else _ideal_cost(source)
        self.runs[cost, run.shots or 0] += 1

    def estimate(self) -> Estimate:
        runs = [(cost, shots, copies) for (cost, shots), copies in self.runs.items()]
        cost = Estimate.of(self.device.name, runs, len(self.job_seconds), self.rounds)
        if cost.cap is None:
            return cost
        return replace(cost, cap=total_cap(self.job_seconds, self._compiler.style.most_seconds))


def stand_in_counts(request: Request) -> dict[int, int]:
    """Ideal samples or, where those would take seconds or be out of reach, one random outcome."""
    circuit, qubits, shots, seed = request[:4]
    if request.wide and len(qubits) > MAX_LISTED_QUBITS:
        bits = np.random.default_rng(seed).integers(2, size=len(qubits))
        return {sum(1 << bit for bit in np.flatnonzero(bits).tolist()): shots}
    method = MPS if request.arithmetic else None
    return simulator.counts(ideal_aer(), circuit, qubits, 1 if method else shots, seed, method)


def _ideal_cost(circuit: QuantumCircuit) -> Cost:
    if (count := circuit_cx(circuit)) > MAX_BUILT_CX:
        return logical_cost(circuit.name, circuit.num_qubits, count)
    built = synthesise(circuit)
    return Cost(circuit.name, circuit.num_qubits, built.count_ops().get("cx", 0), built.depth())
