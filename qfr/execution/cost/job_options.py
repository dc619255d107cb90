"""How circuits are sent to a backend, and what that means for a job's shots, size and cap.

The estimate and the job that is really sent both read one `JobOptions`, so they cannot disagree.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import is_dataclass
from typing import Any, NamedTuple

import numpy as np

from qfr.errors import InputError, from_extra
from qfr.execution.cost.estimates import CAP_FACTOR, CircuitCost

#: IBM's limit on the device time of one job.
MAX_JOB_SECONDS = 3 * 3600
#: What qfr puts in one of IBM's jobs at most. The seconds leave room for the job's cap. The number
#: of circuits is no limit of IBM's, but keeps the upload small.
JOB_LIMITS = {
    "shots": 10_000_000,
    "seconds": 5_000,
    "circuits": 300,
    "conditions": 2_400,
    "instructions for one qubit": 26_000_000,
}
# A bound on one qubit's instructions in a circuit that calibrates the readout.
_CALIBRATION_INSTRUCTIONS = 100
# A Sampler's options that are costed, or that change neither a job's time nor what its counts mean.
_KNOWN_SAMPLER_OPTIONS = (
    "default_shots",
    "dynamical_decoupling.",
    "environment.job_tags",
    "environment.log_level",
    "environment.max_execution_time",
    "environment.private",
    "execution.rep_delay",
    "execution.scheduler_timing",
    "execution.stretch_values",
    "max_execution_time",
    "twirling.enable_gates",
    "twirling.enable_measure",
    "twirling.group",
    "twirling.num_randomizations",
    "twirling.shots_per_randomization",
    "twirling.strategy",
)


class JobOptions(NamedTuple):
    """A Device's choices with every default settled, and the options of a user's IBM Sampler."""

    twirl: bool = False
    decouple: bool = False
    mitigate: bool = False
    #: None leaves the form of a final QFT to the estimate.
    dynamic: bool | None = None
    pass_manager: Any = None
    #: Whether the jobs are IBM's, or rehearse those, so that its limits apply.
    remote: bool = False
    # Only a Sampler sets the rest. None leaves an option to IBM.
    twirl_readout: bool = False
    randomizations: int | None = None
    shots_per_randomization: int | None = None
    #: The seconds between shots.
    rep_delay: float | None = None
    #: The user's own cap on each job.
    max_seconds: int | None = None

    @classmethod
    def of_sampler(cls, sampler: Any, remote: bool) -> JobOptions:
        """A sampler's options. If IBM bills its jobs, one that cannot be costed is refused."""
        if not hasattr(getattr(sampler, "options", None), "twirling"):
            return cls()  # it is not one of IBM's
        models = from_extra("qiskit_ibm_runtime.options_models")
        defaults = dict(_flattened(models.SamplerOptions()))
        chosen = {k: value for k, value in _flattened(sampler.options) if value != defaults.get(k)}
        for name, value in chosen.items():
            if remote and not name.startswith(_KNOWN_SAMPLER_OPTIONS):
                raise InputError(
                    f"qfr cannot tell what a job costs or returns with the Sampler's option "
                    f"{name}={value!r}; leave it at its default"
                )
        caps = chosen.get("max_execution_time"), chosen.get("environment.max_execution_time")
        return cls(
            twirl=chosen.get("twirling.enable_gates", False),
            decouple=chosen.get("dynamical_decoupling.enable", False),
            twirl_readout=chosen.get("twirling.enable_measure", False),
            randomizations=chosen.get("twirling.num_randomizations"),
            shots_per_randomization=chosen.get("twirling.shots_per_randomization"),
            rep_delay=chosen.get("execution.rep_delay"),
            max_seconds=min(filter(None, caps), default=None),
        )

    def sent_shots(self, cost: CircuitCost, shots: int) -> int:
        """The shots that run when `shots` are asked for. Twirling rounds them up."""
        return math.prod(self._twirled_copies(cost, shots))

    def share_of_job(self, cost: CircuitCost, shots: int) -> np.ndarray:
        """The share of each of JOB_LIMITS that a circuit takes.

        Room is kept for two calibration circuits, which are no longer than it and have no
        conditions. Where they leave none, the share is far above one.
        """
        copies, shots_each = self._twirled_copies(cost, shots)
        sent = copies * shots_each
        seconds = sent * (cost.seconds or 0)
        own = np.array([sent, seconds, 1, cost.conditions, copies * cost.instructions])
        calibration = np.array([sent, seconds, 1, 0, copies * _CALIBRATION_INSTRUCTIONS])
        room = list(JOB_LIMITS.values()) - 2 * calibration
        return own / np.maximum(room, 1e-9)

    def total_cap(self, job_seconds: Iterable[float]) -> int:
        """The most that jobs with these estimates can be billed."""
        caps = [CAP_FACTOR * math.ceil(seconds) for seconds in job_seconds]
        if self.max_seconds:
            caps = [min(cap, self.max_seconds) for cap in caps]
        return sum(caps)

    def _twirled_copies(self, cost: CircuitCost, shots: int) -> tuple[int, int]:
        """The twirled copies that IBM's client makes of a circuit, and the shots of each."""
        if cost.conditions or not shots or not (self.twirl or self.twirl_readout):
            return 1, shots
        copies, each = self.randomizations, self.shots_per_randomization
        # These are the client's rules for options that are "auto".
        if each is None and copies:
            each = math.ceil(shots / copies)
        elif each is None:
            each = max(64, math.ceil(shots / 32))
        if copies is None:
            copies = math.ceil(shots / each)
        if copies * each < shots:
            # Standard errors are worked out from the shots that were asked for.
            raise InputError(
                f"the Sampler's twirling takes {copies} x {each} shots, where {cost.name} needs "
                f'{shots:,}; lower shots, or set num_randomizations to "auto"'
            )
        return copies, each


def _flattened(options: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each option that is set, by its dotted name. The deprecated Sampler's are dataclasses."""
    for name, value in (options if isinstance(options, dict) else vars(options)).items():
        if isinstance(value, dict) or is_dataclass(value) or hasattr(value, "model_dump"):
            if name != "simulator":  # which a device ignores
                yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("_") and type(value).__name__ != "UnsetType":
            yield f"{prefix}{name}", value
