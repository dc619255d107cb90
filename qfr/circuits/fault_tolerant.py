"""What circuits would cost on an error-corrected machine, by Microsoft's resource estimator."""

import io
import math
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import lru_cache
from types import ModuleType
from typing import Any

from qfr._util.validation import as_number
from qfr.circuits.costs import Tally
from qfr.errors import InputError, from_extra

# Superconducting qubits, as in Beverland and others (2022). In nanoseconds.
_GATE_TIME, _MEASUREMENT_TIME = 50, 100
# The wider search of code distances takes ten times as long, so it is the second try.
_MAX_DISTANCES = (25, 51)
# The T gates for each rotation that the estimator may choose among. More give a smaller error.
_T_PER_ROTATION = range(5, 50)
# Counts past this overflow the estimator's integers.
_MAX_GATES = 10**13
# Each estimate takes a search. So circuits of one width whose sizes are within 2^(1/8), or 9%, of
# each other form a group, which is costed by its most rotations together with its most T gates.
_GROUPS_PER_OCTAVE = 8


@dataclass(frozen=True)
class FaultTolerant:
    """The cost on a surface-code machine that runs the circuits one after another.

    Attributes:
        t_count: The T gates of all circuits and shots, with those that approximate rotations.
        logical_qubits: The error-corrected qubits of the widest circuit, without routing space.
        physical_qubits: The machine's size, with routing space and the factories of T states.
        seconds: The time for all circuits and shots.
        shots: The runs of circuits that this covers. A circuit read by amplitudes counts once.
        error_rate: The physical error rate that was assumed.

    Examples:
        >>> import qfr
        >>> cost = qfr.solve([[3, 1], [1, 2]], [1, 0], tol=0.01).resources.fault_tolerant()
        >>> cost.physical_qubits > 100 * cost.logical_qubits
        True
    """

    t_count: int
    logical_qubits: int
    physical_qubits: int
    seconds: float
    shots: int
    error_rate: float

    def __str__(self) -> str:
        runs = "run" if self.shots == 1 else "runs"
        rows = {
            "fault tolerant": f"surface code, physical error rate {self.error_rate:g}",
            "T gates": f"{self.t_count:,}",
            "logical qubits": f"{self.logical_qubits:,}",
            "physical qubits": f"{self.physical_qubits:,}",
            "time": f"{self.seconds:,.3g} s, for {self.shots:,} {runs}",
        }
        return "\n".join(f"{name:19}{text}" for name, text in rows.items())


def fault_tolerant(
    circuits: Iterable[tuple[Tally, int]], *, error_rate: float = 1e-3, failure: float = 0.01
) -> FaultTolerant:
    """The physical cost of some circuits. Nothing is sent anywhere.

    Of the machines that the estimator finds, it takes the one with the least qubits times time.
    Clifford gates, such as CX, cost nothing in its model.
    Rotations are taken to run one at a time, which overstates the time where they need not.

    Args:
        circuits: Each circuit's `tally`, and how often it runs.
        error_rate: The error of each physical gate and measurement, below the code's threshold.
        failure: The chance allowed that one run of one circuit goes wrong.

    Returns:
        The cost.

    Examples:
        >>> from qfr.circuits import Tally
        >>> from qfr.execution import fault_tolerant
        >>> fault_tolerant([(Tally(qubits=10, cx=1000, rotations=1000), 100)]).logical_qubits
        10
    """
    error_rate = as_number(error_rate, "error_rate", 1e-9, 5e-3)
    failure = as_number(failure, "failure", 1e-12, 0.5)
    groups: dict[tuple[int, int], Counter[Tally]] = defaultdict(Counter)
    for counts, shots in circuits:
        size = counts.rotations + counts.t // 16 + 1  # in rotations, at about 16 T gates each
        groups[counts.qubits, int(_GROUPS_PER_OCTAVE * math.log2(size))][counts] += shots
    t_count, physical, seconds, runs = 0, 0, 0.0, 0
    for (qubits, _), group in groups.items():
        rotations, t = max(one.rotations for one in group), max(one.t for one in group)
        t_per_rotation, machine_qubits, time = _estimate(qubits, rotations, t, error_rate, failure)
        for counts, shots in group.items():
            t_count += shots * (counts.t + t_per_rotation * counts.rotations)
        physical = max(physical, machine_qubits)
        runs += group.total()
        seconds += time * group.total()
    widest = max((qubits for qubits, _ in groups), default=0)
    return FaultTolerant(t_count, widest, physical, seconds, runs, error_rate)


def cost_of(circuits: Any, error_rate: float = 1e-3, *, failure: float = 0.01) -> FaultTolerant:
    """The cost of a Result's `circuits`, which give their `tallies()` whether run or loaded."""
    return fault_tolerant(circuits.tallies(), error_rate=error_rate, failure=failure)


@lru_cache(maxsize=256)
def _estimate(
    qubits: int, rotations: int, t: int, error_rate: float, failure: float
) -> tuple[int, int, float]:
    """The T gates for each rotation, the physical qubits, and the seconds of one run."""
    qre = _silent_estimator()
    from qdk.estimator import LogicalCounts
    from qdk.qre.application import QSharpApplication
    from qdk.qre.models import GateBased, RoundBasedFactory, SurfaceCode
    from qdk.qre.property_keys import NUM_TS_PER_ROTATION

    counts = {"rotationCount": rotations, "rotationDepth": rotations, "tCount": t}
    counts |= {"numQubits": qubits, "measurementCount": qubits}
    machine = GateBased(
        error_rate=error_rate, gate_time=_GATE_TIME, measurement_time=_MEASUREMENT_TIME
    )
    # `.q(...)` is a search space, and `*` stacks two. PSSPC turns gates into Pauli measurements.
    synthesis = qre.PSSPC.q(num_ts_per_rotation=list(_T_PER_ROTATION)) * qre.LatticeSurgery.q()
    application, options = QSharpApplication(LogicalCounts(counts)), []
    if rotations + t <= _MAX_GATES:
        for max_distance in _MAX_DISTANCES:
            code = SurfaceCode.q(distance=list(range(3, max_distance + 1, 2)))
            parts = code * RoundBasedFactory.q(code_query=code, use_cache=False)
            # It prints advice about its own API when it finds nothing.
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                options = qre.estimate(application, machine, parts, synthesis, max_error=failure)
            if options:
                break
    if not options:
        raise InputError(
            f"the estimator finds no machine for {rotations + t:.1e} rotations and T gates at an "
            f"error rate of {error_rate:g}; lower error_rate, or use a smaller problem"
        )
    best = min(options, key=lambda option: option.qubits * option.runtime)
    return int(best.properties.get(NUM_TS_PER_ROTATION, 0)), best.qubits, best.runtime / 1e9


def _silent_estimator() -> ModuleType:
    """The estimator, with its telemetry off. It reads these variables when it is imported."""
    os.environ.update(QDK_PYTHON_TELEMETRY="none", QSHARP_PYTHON_TELEMETRY="none")
    if telemetry := sys.modules.get("qdk.telemetry"):
        # The user's program imported it first, and it looks at this before it logs anything.
        telemetry.TELEMETRY_ENABLED = False  # type: ignore[attr-defined]
    return from_extra("qdk.qre", "fault-tolerant")
