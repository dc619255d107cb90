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

    #: Each request's index in its round.
    indices: list[int]
    requests: list[Request]
    circuits: list[Compiled]
    #: Twirling makes these more than the shots that the requests ask for.
    sent_shots: int

    @property
    def shots(self) -> int:
        return self.requests[0].shots

    @property
    def costs(self) -> Counter[CircuitCost]:
        costs: Counter[CircuitCost] = Counter()
        for index, compiled in enumerate(self.circuits):
            cost = compiled.cost._replace(shots=self.sent_shots)
            if index >= len(self.requests):
                # Calibration reads each qubit by itself, so an estimate must take it for neither
                # the widest circuit nor the worst.
                cost = cost._replace(qubits=0, fidelity=1.0 if cost.fidelity else cost.fidelity)
            costs[cost] += 1
        return costs


def pack(
    compiler: Compiler, requests: Sequence[Request], require_signal: bool = False
) -> Iterator[Batch]:
    """Compile the requests into as few jobs as possible; for IBM's service, within its limits.

    A job has one number of shots, and its circuits either all have control flow or all lack it.
    With `require_signal`, a circuit that would give only noise is an error.
    """
    compiled, options = _compile_all(compiler, requests, require_signal), compiler.options
    groups: dict[tuple[int, bool], dict[int, CircuitCost]] = defaultdict(dict)
    for index, request in enumerate(requests):
        cost = compiled[index].cost
        groups[request.shots, cost.conditions > 0][index] = cost
    for (shots, control_flow), costs in groups.items():
        jobs = _split(costs, shots, options) if options.remote else [list(costs)]
        for indices in jobs:
            circuits = [compiled[i] for i in indices]
            to_correct = {q for i in indices if requests[i].histogram for q in compiled[i].measured}
            if options.mitigate and to_correct:
                width = compiler.calibration.target.num_qubits
                for circuit in calibration_circuits(sorted(to_correct), width):
                    circuits.append(compiler.translate(circuit, control_flow))
            sent_shots = options.sent_shots(circuits[0].cost, shots)
            yield Batch(indices, [requests[i] for i in indices], circuits, sent_shots)


def _compile_all(
    compiler: Compiler, requests: Sequence[Request], require_signal: bool
) -> list[Compiled]:
    """Requests for one circuit share a compilation, so its noise scales run on the same qubits."""
    unamplified: dict[tuple, Compiled] = {}
    compiled = []
    for request in requests:
        key = id(request.circuit), *request.qubits
        if key not in unamplified:
            # A large circuit is refused before the time is spent to compile it.
            if require_signal and (cost := cost_if_large(compiler, request)):
                cost.require_signal(compiler.backend.name)
            made = compiler.compile(request.circuit, request.qubits)
            cost = made.cost._replace(local_share=local_share(request))
            if require_signal:
                cost.require_signal(compiler.backend.name)
            unamplified[key] = made._replace(cost=cost)
        compiled.append(compiler.amplify(unamplified[key], request.noise_scale))
    return compiled


def _split(costs: dict[int, CircuitCost], shots: int, options: JobOptions) -> list[list[int]]:
    """The indices of each job's circuits. A new job begins when the last has no room."""
    jobs: list[list[int]] = [[]]
    # The share of each of JOB_LIMITS that the last job has used.
    used = np.zeros(len(JOB_LIMITS))
    limits = JOB_LIMITS | {"two-qubit gates": _MAX_TWO_QUBIT_GATES}
    for index, cost in costs.items():
        shares = options.share_of_job(cost, shots)
        needs = [*shares, cost.two_qubit_gates / _MAX_TWO_QUBIT_GATES]
        for (what, limit), need in zip(limits.items(), needs, strict=True):
            if need > 1:
                raise InputError(
                    f"{cost.name} at {shots:,} shots, with its calibration, is past IBM's limit of "
                    f"{limit:,} {what} in a job; use fewer shots or a smaller input"
                )
        used += shares
        if used.max() > 1 + 1e-9:  # rounding must not split a job that is exactly full
            jobs.append([])
            used = shares
        jobs[-1].append(index)
    return jobs
