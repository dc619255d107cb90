"""Packing a round's circuits into jobs, each with its own readout calibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qfr.errors import InputError
from qfr.execution.compile.compiler import Compiled, Compiler, Style
from qfr.execution.cost.estimates import Cost, Estimate, require_signal
from qfr.execution.cost.formulas import local_share, unless_small
from qfr.execution.device import Device
from qfr.execution.mitigation import calibration_circuits
from qfr.execution.rounds import Request

#: What one of IBM's jobs may hold. Its limit of time is three hours, and a job's cap is twice its
#: estimate. The count of circuits is not IBM's, and keeps the upload small.
JOB_LIMITS = {
    "shots": 10_000_000,
    "seconds": 5_000,
    "circuits": 300,
    "conditions": 2_400,
    "instructions for one qubit": 26_000_000,
}
MAX_TWO_QUBIT_GATES = 5_000_000
_CALIBRATION = Cost("readout_calibration", 1, 0, 2, instructions=100)


@dataclass(frozen=True)
class Batch:
    """One job: the circuits for the requests at `places`, then any calibration circuits."""

    places: list[int]
    requests: list[Request]
    circuits: list[Compiled]
    shots: int
    #: Twirling makes these more than the `shots` that are asked for.
    sent_shots: int

    def runs(self) -> list[tuple[Cost, int, int]]:
        """Each circuit's cost, shots and copies."""
        costs = [compiled.cost for compiled in self.circuits]
        for at in range(len(self.places), len(costs)):
            # Calibration is read one qubit at a time, so its joint fidelity says nothing.
            fidelity = 1.0 if costs[at].fidelity else costs[at].fidelity
            costs[at] = costs[at]._replace(fidelity=fidelity, qubits=0)
        return [(cost, self.sent_shots, 1) for cost in costs]

    def estimate(self, backend: str) -> Estimate:
        return Estimate.of(backend, self.runs(), 1, 1)


def pack(
    compiler: Compiler, requests: Sequence[Request], device: Device, refuse: bool = False
) -> Iterator[Batch]:
    """Compile the requests into as few jobs as possible; for IBM's service, within its limits.

    A job has one number of shots, and its circuits either all have control flow or all lack it.
    """
    compiled = _compile_all(compiler, requests, refuse)
    groups = defaultdict(list)
    for place, (request, made) in enumerate(zip(requests, compiled, strict=True)):
        groups[request.shots, bool(made.cost.conditions)].append(place)
    for (shots, _), group in groups.items():
        for places in _split(group, compiled, shots, compiler.style) if device.remote else [group]:
            circuits = [compiled[place] for place in places]
            read = {q for at in places if requests[at].shares for q in compiled[at].measured}
            if device.mitigated and read:
                width = compiler.calibration.target.num_qubits
                for circuit in calibration_circuits(sorted(read), width):
                    circuits.append(compiler.in_place(circuit, circuits[0]))
            sent_shots = compiler.style.sent_shots(circuits[0].cost, shots)
            yield Batch(places, [requests[at] for at in places], circuits, shots, sent_shots)


def share_of_job(cost: Cost, shots: int, style: Style) -> np.ndarray:
    """How much of each of a job's limits one circuit takes, once the calibration has its room."""
    copies, each = style.copies(cost, shots)

    def load(one: Cost) -> np.ndarray:
        seconds = (one.seconds or 0) * copies * each
        return np.array([copies * each, seconds, 1, one.conditions, copies * one.instructions])

    calibration = _CALIBRATION._replace(seconds=cost.seconds)
    return load(cost) / np.maximum([*JOB_LIMITS.values()] - 2 * load(calibration), 1e-9)


def _split(group: list[int], compiled: list[Compiled], shots: int, style: Style) -> list[list[int]]:
    jobs: list[list[int]] = []
    taken = np.ones(len(JOB_LIMITS))
    for place in group:
        cost = compiled[place].cost
        share = share_of_job(cost, shots, style)
        if share.max() > 1 or cost.two_qubit_gates > MAX_TWO_QUBIT_GATES:
            what = [*JOB_LIMITS][np.argmax(share > 1)] if share.max() > 1 else "two-qubit gates"
            raise InputError(
                f"{cost.name} at {shots:,} shots, with its calibration, is past IBM's limit of "
                f"{JOB_LIMITS.get(what, MAX_TWO_QUBIT_GATES):,} {what} in a job; use fewer shots "
                "or a smaller input"
            )
        taken += share
        if taken.max() > 1 + 1e-9:
            jobs.append([])
            taken = share
        jobs[-1].append(place)
    return jobs


def _compile_all(compiler: Compiler, requests: Sequence[Request], refuse: bool) -> list[Compiled]:
    """With `refuse`, stop at the first circuit that noise would drown, even before building it."""
    unamplified: dict[tuple, Compiled] = {}
    compiled = []
    for request in requests:
        circuit, qubits = request.circuit, request.qubits
        if (same := (id(circuit), *qubits)) not in unamplified:
            if refuse and (large := unless_small(compiler, request)):
                require_signal(large, compiler.backend.name)
            made = compiler.compile(circuit, qubits)
            unamplified[same] = made._replace(
                cost=made.cost._replace(local_share=local_share(request))
            )
            if refuse:
                require_signal(unamplified[same].cost, compiler.backend.name)
        scale = request.noise_scale
        compiled.append(
            unamplified[same] if scale == 1 else compiler.amplify(unamplified[same], scale)
        )
    return compiled
