"""Compiling a round's requests, and packing them into jobs with their readout calibration."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from qfr.errors import InputError
from qfr.execution.compile.compiler import Compiled, Compiler
from qfr.execution.cost.estimates import CircuitCost
from qfr.execution.cost.formulas import cost_if_large, local_share
from qfr.execution.cost.job_options import JOB_LIMITS, JobOptions
from qfr.execution.mitigation import calibration_circuits
from qfr.execution.rounds import Request

# IBM's limit for one circuit.
_MAX_TWO_QUBIT_GATES = 5_000_000


@dataclass(frozen=True)
class Batch:
    """One job. Its `circuits` are those of its `requests`, then any calibration circuits."""

    #: Where the requests stand in their round.
    places: list[int]
    requests: list[Request]
    circuits: list[Compiled]
    #: Twirling makes these more than the shots that the requests ask for.
    sent_shots: int

    @property
    def shots(self) -> int:
        return self.requests[0].shots

    @property
    def costs(self) -> Counter[CircuitCost]:
        costs = [compiled.cost._replace(shots=self.sent_shots) for compiled in self.circuits]
        for at in range(len(self.requests), len(costs)):
            # Calibration reads each qubit by itself, so its width and joint fidelity say nothing.
            fidelity = 1.0 if costs[at].fidelity else costs[at].fidelity
            costs[at] = costs[at]._replace(fidelity=fidelity, qubits=0)
        return Counter(costs)


def pack(compiler: Compiler, requests: Sequence[Request], refuse: bool = False) -> Iterator[Batch]:
    """Compile the requests into as few jobs as possible; for IBM's service, within its limits.

    A job has one number of shots, and its circuits either all have control flow or all lack it.
    With `refuse`, a circuit that noise would drown is an error.
    """
    compiled, options = _compile_all(compiler, requests, refuse), compiler.options
    groups: dict[tuple[int, bool], dict[int, CircuitCost]] = defaultdict(dict)
    for place, (request, made) in enumerate(zip(requests, compiled, strict=True)):
        groups[request.shots, bool(made.cost.conditions)][place] = made.cost
    for (shots, control_flow), costs in groups.items():
        for places in _split(costs, shots, options) if options.remote else [list(costs)]:
            circuits = [compiled[at] for at in places]
            read = {q for at in places if requests[at].histogram for q in compiled[at].measured}
            if options.mitigate and read:
                width = compiler.calibration.target.num_qubits
                for circuit in calibration_circuits(sorted(read), width):
                    circuits.append(compiler.translate(circuit, control_flow))
            sent_shots = options.sent_shots(circuits[0].cost, shots)
            yield Batch(places, [requests[at] for at in places], circuits, sent_shots)


def _compile_all(compiler: Compiler, requests: Sequence[Request], refuse: bool) -> list[Compiled]:
    """Requests for one circuit share a compilation, so its noise scales run on the same qubits."""
    unamplified: dict[tuple, Compiled] = {}
    compiled = []
    for request in requests:
        key = id(request.circuit), *request.qubits
        if key not in unamplified:
            # A large circuit is refused before the time is spent to compile it.
            if refuse and (cost := cost_if_large(compiler, request)):
                cost.require_signal(compiler.backend.name)
            made = compiler.compile(request.circuit, request.qubits)
            cost = made.cost._replace(local_share=local_share(request))
            if refuse:
                cost.require_signal(compiler.backend.name)
            unamplified[key] = made._replace(cost=cost)
        compiled.append(compiler.amplify(unamplified[key], request.noise_scale))
    return compiled


def _split(costs: dict[int, CircuitCost], shots: int, options: JobOptions) -> list[list[int]]:
    """The places of each job's circuits. A new job begins when the last has no room."""
    jobs: list[list[int]] = [[]]
    taken = np.zeros(len(JOB_LIMITS))
    limits = JOB_LIMITS | {"two-qubit gates": _MAX_TWO_QUBIT_GATES}
    for place, cost in costs.items():
        shares = options.share_of_job(cost, shots)
        needs = [*shares, cost.two_qubit_gates / _MAX_TWO_QUBIT_GATES]
        for (what, limit), need in zip(limits.items(), needs, strict=True):
            if need > 1:
                raise InputError(
                    f"{cost.name} at {shots:,} shots, with its calibration, is past IBM's limit of "
                    f"{limit:,} {what} in a job; use fewer shots or a smaller input"
                )
        taken += shares
        if taken.max() > 1 + 1e-9:
            jobs.append([])
            taken = shares
        jobs[-1].append(place)
    return jobs
