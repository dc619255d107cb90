"""The cost of one circuit on a backend, and the Estimate that adds up those of a call."""

from __future__ import annotations

import html
import math
from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from qfr.circuits.costs import Tally
from qfr.circuits.fault_tolerant import FaultTolerant, fault_tolerant
from qfr.errors import NoSignalError

#: Below this chance that a shot meets no error, a circuit's counts are taken to be noise.
MIN_FIDELITY = 0.1
# IBM's rule of thumb for loading a job into the control electronics.
_LOADING_SECONDS = 2.0
#: A job is capped at this many times its estimate, where the budget has the room. One that reaches
#: its cap is billed and gives no counts, so the cap must allow for a poor estimate.
CAP_FACTOR = 2


class CircuitCost(NamedTuple):
    """What one circuit takes. Without a calibration, `seconds` and `fidelity` are None."""

    name: str
    qubits: int
    two_qubit_gates: int
    depth: int
    #: The device time of one shot.
    seconds: float | None = None
    #: The chance that a shot meets no error.
    fidelity: float | None = None
    #: False if formulas stood in for the compiler.
    built: bool = True
    #: Its tests of measured bits, of which IBM limits the number in a job.
    conditions: int = 0
    #: The control electronics' instructions for its busiest qubit, which IBM limits too.
    instructions: int = 0
    #: The share of its errors that matter. For wide QAOA, which is judged by the means of coupled
    #: pairs, those are the errors near one pair.
    local_share: float = 1.0
    #: The shots that it runs, once it is part of a job.
    shots: int = 0

    @property
    def local_fidelity(self) -> float | None:
        """The chance that a shot meets none of the errors that matter."""
        return None if self.fidelity is None else self.fidelity**self.local_share

    def require_signal(self, backend: str) -> None:
        """Refuse a circuit that noise would drown."""
        if self.local_fidelity is None or self.local_fidelity >= MIN_FIDELITY:
            return
        where, advice = "", "use a smaller input or a larger tol"
        if self.local_share < 1:
            where, advice = " even around one coupled pair", "lower depth or qubits"
        raise NoSignalError(
            f"{self.name} takes about {self.two_qubit_gates:,} two-qubit gates on {backend}, for "
            f"an expected fidelity of {self.local_fidelity:.1g}{where}, so it would return only "
            f"noise; {advice}, or insist with --force or qfr.Device(name, force=True)"
        )


def device_seconds(costs: Counter[CircuitCost], jobs: int = 1) -> float:
    """The device time of jobs that hold these circuits; zero on a backend with no calibration."""
    times = [cost.seconds * cost.shots * n for cost, n in costs.items() if cost.seconds]
    return sum(times) + jobs * _LOADING_SECONDS if times else 0.0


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
    def of(cls, backend: str, costs: Counter[CircuitCost], jobs: int, rounds: int) -> Estimate:
        """Add up each kind of circuit, as often as it is counted."""
        worst = min(costs, key=lambda c: (c.local_fidelity or 0, -c.two_qubit_gates), default=None)
        seconds = device_seconds(costs, jobs)
        # Each job's time is rounded up, which adds less than a second for each further job.
        cap = CAP_FACTOR * (math.ceil(seconds) + max(jobs - 1, 0))
        return cls(
            backend=backend,
            qubits=max((cost.qubits for cost in costs), default=0),
            two_qubit_gates=max((cost.two_qubit_gates for cost in costs), default=0),
            depth=max((cost.depth for cost in costs), default=0),
            circuits=costs.total(),
            shots=sum(cost.shots * n for cost, n in costs.items()),
            total_two_qubit_gates=sum(cost.two_qubit_gates * n for cost, n in costs.items()),
            jobs=jobs,
            rounds=rounds,
            seconds=seconds or None,
            cap=cap if seconds else None,
            fidelity=worst.fidelity if worst else None,
            local_fidelity=worst.local_fidelity if worst else None,
            worst_circuit=worst.name if worst else None,
            built=all(cost.built for cost in costs),
            # Where nothing better is known, each two-qubit gate comes with one rotation.
            tallies=tuple(
                (Tally(c.qubits, c.two_qubit_gates, c.two_qubit_gates), (c.shots or 1) * n)
                for c, n in costs.items()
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
            "qubits": str(self.qubits),
            "two-qubit gates": f"{self.two_qubit_gates:,} in the largest circuit, "
            f"{self.total_two_qubit_gates:,} in all",
            "depth": f"{self.depth:,}",
            "circuits": f"{self.circuits:,}",
            "shots": f"{self.shots:,}" if self.shots else "none: amplitudes are read",
        }
        if not self.built:
            rows["two-qubit gates"] += " (from formulas)"
        if self.jobs:
            rows["circuits"] += f"; jobs: {self.jobs:,}; rounds: {self.rounds:,}"
        if self.seconds is not None:
            rows["device time"] = f"about {self.seconds:,.0f} s, without the queue"
            rows["billed at most"] = f"{self.cap:,} s"
        if self.fidelity is not None:
            text = f"{self.fidelity:.2g} for {self.worst_circuit}"
            if self.local_fidelity != self.fidelity:
                text += f", and {self.local_fidelity:.2g} around a coupled pair"
            if self.only_noise:
                text += ": only noise would come back"
            rows["expected fidelity"] = text
        return "\n".join(f"{name:19}{text}" for name, text in rows.items())

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"
