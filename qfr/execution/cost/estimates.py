"""What a run will cost, and whether it can show a signal."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from qfr.circuits.costs import Tally
from qfr.circuits.fault_tolerant import FaultTolerant, fault_tolerant
from qfr.errors import NoSignalError

#: Below this chance that a shot meets no error, a circuit's counts are taken to be noise.
MIN_FIDELITY = 0.1
# IBM's rule of thumb for loading a job into the control electronics.
JOB_SECONDS = 2.0
#: A job is capped at this many times its estimate, where the budget has the room.
CAP_FACTOR = 2


class Cost(NamedTuple):
    """One circuit. `seconds` is for one shot, and `built` is false where formulas stood in.

    `conditions` and `instructions`, those of its busiest qubit, count towards a job's limits.
    `local_share` of its errors reach any one of the quantities that are read from it.
    """

    name: str
    qubits: int
    two_qubit_gates: int
    depth: int
    seconds: float | None = None
    fidelity: float | None = None
    built: bool = True
    conditions: int = 0
    instructions: int = 0
    local_share: float = 1.0

    @property
    def local_fidelity(self) -> float | None:
        """The chance that no error reaches one such quantity."""
        return self.fidelity**self.local_share if self.fidelity else self.fidelity

    def amplified(self, scale: int) -> "Cost":
        """A bound on the cost at `scale` times the noise, for a circuit that was not built."""
        gates, depth = scale * self.two_qubit_gates, scale * self.depth
        seconds = None if self.seconds is None else scale * self.seconds
        return self._replace(two_qubit_gates=gates, depth=depth, seconds=seconds)


@dataclass(frozen=True)
class Estimate:
    """What a run would cost. `qfr.estimate` and `qfr.resources` return one; print it to read it.

    Attributes:
        backend: The backend's name.
        qubits: The width of the widest circuit.
        two_qubit_gates: Those of the largest circuit, once it is compiled.
        depth: That of the deepest circuit, before any twirling.
        circuits: All circuits, those for readout calibration and extrapolation included.
        shots: Their shots in all.
        total_two_qubit_gates: Their two-qubit gates in all.
        jobs: The jobs that would be sent.
        rounds: The times that the run waits for results before it can go on.
        seconds: Device time. It is None for a backend with no calibration, as are the next two.
        cap: The most that IBM is allowed to bill for these jobs.
        fidelity: The chance that a shot of the worst circuit meets no error, whether in a gate,
            a wait or a measurement.
        local_fidelity: For an optimiser's wide circuit, the chance that no error meets a coupled
            pair of qubits or their neighbours. For any other it is `fidelity`.
        worst_circuit: The worst circuit's name.
        built: False if formulas stood in for a circuit.
        tallies: Each kind of circuit's gates, and how often it runs.

    Examples:
        >>> import qfr
        >>> cost = qfr.estimate(qfr.encode, [3, 4], backend="fake_manila")
        >>> cost.qubits, cost.jobs, cost.only_noise
        (1, 1, False)
    """

    backend: str
    qubits: int
    two_qubit_gates: int
    depth: int
    circuits: int
    shots: int
    total_two_qubit_gates: int
    jobs: int
    rounds: int
    seconds: float | None
    cap: int | None
    fidelity: float | None
    local_fidelity: float | None
    worst_circuit: str | None
    built: bool
    tallies: tuple[tuple[Tally, int], ...] = field(default=(), repr=False, compare=False)

    @classmethod
    def of(
        cls, backend: str, runs: Sequence[tuple[Cost, int, int]], jobs: int, rounds: int
    ) -> "Estimate":
        """From each kind of circuit, with its shots and its number of copies."""
        costs = [cost for cost, _, _ in runs]
        times = [cost.seconds * shots * copies for cost, shots, copies in runs if cost.seconds]
        worst = min(costs, key=lambda c: (c.local_fidelity or 0, -c.two_qubit_gates), default=None)
        seconds = sum(times) + jobs * JOB_SECONDS if times else None
        return cls(
            backend=backend,
            qubits=max((cost.qubits for cost in costs), default=0),
            two_qubit_gates=max((cost.two_qubit_gates for cost in costs), default=0),
            depth=max((cost.depth for cost in costs), default=0),
            circuits=sum(copies for _, _, copies in runs),
            shots=sum(shots * copies for _, shots, copies in runs),
            total_two_qubit_gates=sum(cost.two_qubit_gates * copies for cost, _, copies in runs),
            jobs=jobs,
            rounds=rounds,
            seconds=seconds,
            # Each job's cap is in whole seconds.
            cap=CAP_FACTOR * (math.ceil(seconds) + max(jobs - 1, 0)) if seconds else None,
            fidelity=worst.fidelity if worst else None,
            local_fidelity=worst.local_fidelity if worst else None,
            worst_circuit=worst.name if worst else None,
            built=all(cost.built for cost in costs),
            # Where nothing better is known, each two-qubit gate comes with one rotation.
            tallies=tuple(
                (Tally(cost.qubits, cost.two_qubit_gates, cost.two_qubit_gates), (shots or 1) * n)
                for cost, shots, n in runs
            ),
        )

    def fault_tolerant(self, error_rate: float = 1e-3, *, failure: float = 0.01) -> FaultTolerant:
        """The cost on an error-corrected machine. See `qfr.execution.fault_tolerant`."""
        return fault_tolerant(self.tallies, error_rate=error_rate, failure=failure)

    @property
    def only_noise(self) -> bool:
        """Whether the fidelity is so low that the run would be refused."""
        return self.local_fidelity is not None and self.local_fidelity < MIN_FIDELITY

    def to_dict(self) -> dict[str, Any]:
        """The fields and `only_noise`, in types that JSON can hold."""
        shown = {part.name: getattr(self, part.name) for part in fields(self) if part.repr}
        return shown | {"only_noise": self.only_noise}

    def __str__(self) -> str:
        rows = {
            "backend": self.backend,
            "qubits": self.qubits,
            "two-qubit gates": f"{self.two_qubit_gates:,} in the largest circuit, "
            f"{self.total_two_qubit_gates:,} in all" + ("" if self.built else " (from formulas)"),
            "depth": f"{self.depth:,}",
            "circuits": f"{self.circuits:,}"
            + (f"; jobs: {self.jobs:,}; rounds: {self.rounds:,}" if self.jobs else ""),
            "shots": f"{self.shots:,}" if self.shots else "none: amplitudes are read",
        }
        if self.seconds is not None:
            rows["device time"] = f"about {self.seconds:,.0f} s, without the queue"
            rows["billed at most"] = f"{self.cap:,} s"
        if self.fidelity is not None:
            verdict = ": only noise would come back" if self.only_noise else ""
            if self.local_fidelity != self.fidelity:
                verdict = f", and {self.local_fidelity:.2g} around a coupled pair{verdict}"
            rows["expected fidelity"] = f"{self.fidelity:.2g} for {self.worst_circuit}{verdict}"
        return "\n".join(f"{name:19}{text}" for name, text in rows.items())

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


def total_cap(job_seconds: Sequence[float], most: int | None) -> int:
    """The most that these jobs can be billed. `most` is the user's own cap on each."""
    caps = [CAP_FACTOR * math.ceil(seconds) for seconds in job_seconds]
    return sum(min(cap, most or cap) for cap in caps)


def require_signal(cost: Cost, backend: str) -> None:
    """Refuse a circuit that noise would drown."""
    if cost.local_fidelity is None or cost.local_fidelity >= MIN_FIDELITY:
        return
    where, advice = "", "use a smaller input or a larger tol"
    if cost.local_share < 1:
        where, advice = " even around one coupled pair", "lower depth or qubits"
    raise NoSignalError(
        f"{cost.name} takes about {cost.two_qubit_gates:,} two-qubit gates on {backend}, for an "
        f"expected fidelity of {cost.local_fidelity:.1g}{where}, so it would return only noise; "
        f"{advice}, or insist with --force or qfr.Device(name, force=True)"
    )
