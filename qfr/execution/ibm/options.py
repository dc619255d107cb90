"""What the options of a user's IBM Sampler mean for the cost of a job."""

from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from qfr.errors import InputError, from_extra
from qfr.execution.compile.compiler import Style

# These are costed, or change neither the time that a job takes nor the meaning of its counts.
_UNDERSTOOD = (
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


def style_of(sampler: Any, billed: bool) -> Style:
    """How a sampler sends circuits. If its jobs are `billed`, any other option is refused."""
    if not hasattr(getattr(sampler, "options", None), "twirling"):
        return Style()
    defaults = dict(_flattened(from_extra("qiskit_ibm_runtime.options_models").SamplerOptions()))
    chosen = {
        name: value for name, value in _flattened(sampler.options) if value != defaults.get(name)
    }
    for name, value in chosen.items():
        if billed and not name.startswith(_UNDERSTOOD):
            raise InputError(
                f"qfr cannot tell what a job costs or returns with the Sampler's option "
                f"{name}={value!r}; leave it at its default"
            )
    caps = [chosen.get(name) for name in ("max_execution_time", "environment.max_execution_time")]
    return Style(
        twirl=chosen.get("twirling.enable_gates", False),
        decouple=chosen.get("dynamical_decoupling.enable", False),
        twirl_readout=chosen.get("twirling.enable_measure", False),
        randomizations=chosen.get("twirling.num_randomizations"),
        shots_per_randomization=chosen.get("twirling.shots_per_randomization"),
        rep_delay=chosen.get("execution.rep_delay"),
        most_seconds=min(filter(None, caps), default=None),
    )


def _flattened(options: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each option that is set, by its dotted name. The deprecated Sampler's are dataclasses."""
    for name, value in (options if isinstance(options, dict) else vars(options)).items():
        if isinstance(value, dict) or is_dataclass(value) or hasattr(value, "model_dump"):
            if name != "simulator":  # which a device ignores
                yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("_") and type(value).__name__ != "UnsetType":
            yield f"{prefix}{name}", value
