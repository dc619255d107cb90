"""Packing a round's circuits into jobs, each with its own readout calibration."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from qfr.errors import InputError
from qfr.execution.compile.compiler import Compiled, Compiler
from qfr.execution.cost.estimates import Cost, Estimate, require_signal
from qfr.execution.device import Device
from qfr.execution.mitigation import calibration_circuits
from qfr.execution.rounds import Request

# IBM's limits on one job are 10 million executions and 3 hours. Twirling rounds shots up, and
# estimates can be low, so these leave room. The count of circuits keeps the upload small.
MAX_EXECUTIONS = 9_000_000
MAX_SECONDS = 2 * 3600
MAX_CIRCUITS = 300
_CALIBRATIONS = 2


@dataclass(frozen=True)
class Batch:
    """One job: the circuits for the requests at `places`, then any calibration circuits."""

    places: list[int]
    circuits: list[Compiled]
    shots: int

    @property
    def dynamic(self) -> bool:
        return self.circuits[0].circuit.has_control_flow_op()

    def runs(self) -> list[tuple[Cost, int, int]]:
        return [(compiled.cost, self.shots, 1) for compiled in self.circuits]

    def estimate(self, backend: str) -> Estimate:
        return Estimate.of(backend, self.runs(), 1, 1)


def _compile_all(compiler: Compiler, requests: Sequence[Request], refuse: bool) -> list[Compiled]:
    """With `refuse`, stop at the first circuit that noise would drown, even before building it."""
    compiled = []
    for circuit, qubits, *_ in requests:
        if refuse and (large := compiler.unless_small(circuit, len(qubits))):
            require_signal(large, compiler.backend.name)
        compiled.append(compiler.compile(circuit, qubits))
        if refuse:
            require_signal(compiled[-1].cost, compiler.backend.name)
    return compiled


def pack(
    compiler: Compiler, requests: Sequence[Request], device: Device, refuse: bool = False
) -> Iterator[Batch]:
    """Compile the requests into as few jobs as possible; for IBM's service, within its limits.

    A job has one number of shots, and its circuits either all have control flow or all lack it.
    """
    compiled = _compile_all(compiler, requests, refuse)
    groups = defaultdict(list)
    for place, (request, made) in enumerate(zip(requests, compiled, strict=True)):
        groups[request.shots, made.circuit.has_control_flow_op()].append(place)
    for (shots, _), group in groups.items():
        slowest = max(compiled[place].cost.seconds or 0 for place in group)
        size = circuits_per_job(shots, slowest) if device.remote else len(group)
        for start in range(0, len(group), size):
            places = group[start : start + size]
            circuits = [compiled[place] for place in places]
            read = {q for at in places if requests[at].shares for q in compiled[at].measured}
            if device.mitigated and read:
                width = compiler.target.num_qubits
                circuits += map(compiler.in_place, calibration_circuits(sorted(read), width))
            yield Batch(places, circuits, shots)


def circuits_per_job(shots: int, seconds_per_shot: float, strict: bool = True) -> int:
    """How many circuits fit in one of IBM's jobs, beside the calibration."""
    executions = min(MAX_EXECUTIONS, MAX_SECONDS / (seconds_per_shot or 1e-9))
    room = min(int(executions / shots), MAX_CIRCUITS) - _CALIBRATIONS
    if room < 1 and strict:
        most = int(executions / (1 + _CALIBRATIONS))
        raise InputError(f"shots must be at most {most:,} to fit in one of IBM's jobs")
    return max(room, 1)
