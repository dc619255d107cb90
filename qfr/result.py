"""The result of a quantum routine, and its classical check."""

import html
import math
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from qfr.errors import CheckWarning
from qfr.validation import norm


@dataclass(frozen=True)
class Provenance:
    """Where a value came from."""

    backend: str
    readout: str
    oracle: str | None
    seed: int
    classical_steps: tuple[str, ...]


@dataclass(frozen=True)
class Resources:
    """What a value cost. `qubits` is the widest circuit; `shots` adds up over all `runs`."""

    qubits: int
    runs: int
    shots: int | None
    success_probability: float | None
    gate_counts: Callable[[], dict[str, int]] = field(repr=False, compare=False)
    """Call it to synthesise every circuit into CX and U gates and count them."""


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A value decoded from a backend's output, beside the classical answer that checks it.

    `raw[i]` is what was read from `circuits[i]`. `passed` is None when the check was skipped.
    `details` holds what is particular to one routine, such as the clock's size.
    """

    name: str
    value: Any
    tolerance: float
    stderr: Any
    raw: Sequence[Any]
    circuits: Sequence[Any]
    provenance: Provenance
    resources: Resources
    details: Mapping[str, Any]
    reference: Any = None
    error: float | None = None
    passed: bool | None = None

    def checked(self, reference: Any, error: float) -> "Result":
        """A copy with the check filled in. A miss keeps the value and warns."""
        passed = bool(error <= self.tolerance)
        if not passed:
            warnings.warn(
                f"{self.name}: the quantum value is off by {error:.3g}, "
                f"past the tolerance of {self.tolerance:.3g}",
                CheckWarning,
                stacklevel=3,
            )
        return replace(self, reference=reference, error=float(error), passed=passed)

    def after(self, *steps: str) -> "Result":
        """A copy that lists these classical steps as having come first."""
        listed = (*steps, *self.provenance.classical_steps)
        return replace(self, provenance=replace(self.provenance, classical_steps=listed))

    def to_dict(self) -> dict[str, Any]:
        """Everything but `raw` and `circuits`, in types that JSON can hold."""
        names = ("name", "value", "reference", "error", "tolerance", "passed", "stderr", "details")
        costs = ("qubits", "runs", "shots", "success_probability")
        return jsonable(
            {name: getattr(self, name) for name in names}
            | {"provenance": asdict(self.provenance)}
            | {"resources": {name: getattr(self.resources, name) for name in costs}}
        )

    @property
    def verdict(self) -> str:
        """The check in a few words."""
        if self.passed is None:
            return "not checked"
        outcome = "passed" if self.passed else "FAILED"
        return f"{outcome}: error {self.error:.2g}, tolerance {self.tolerance:.2g}"

    def __repr__(self) -> str:
        return f"<Result {self.name} {' '.join(_brief(self.value).split())}, {self.verdict}>"

    def _repr_html_(self) -> str:
        rows = {
            "value": _brief(self.value),
            "standard error": _brief(self.stderr),
            "reference": _brief(self.reference),
            "check": self.verdict,
            "backend": f"{self.provenance.backend}, {self.provenance.readout}",
            "circuits": f"{self.resources.runs} of up to {self.resources.qubits} qubits",
            "classical steps": "\n".join(self.provenance.classical_steps),
        }
        cells = "".join(
            f'<tr><th>{name}</th><td style="text-align:left;white-space:pre">'
            f"{html.escape(text)}</td></tr>"
            for name, text in rows.items()
            if text
        )
        return f"<table><caption>{html.escape(self.name)}</caption>{cells}</table>"


def all_passed(checks: Sequence[Result]) -> bool | None:
    """Whether every check that was made passed; None if none was made."""
    return overall(check.passed for check in checks)


def overall(verdicts: Iterable[bool | None]) -> bool | None:
    """One verdict for several, in which None stands for a check that was not made."""
    made = [verdict for verdict in verdicts if verdict is not None]
    return all(made) if made else None


def summarise(checks: Sequence[Result]) -> list[dict[str, Any]]:
    """One row for each kind of check: its circuits, and its worst error beside that tolerance."""
    rows = []
    for name in dict.fromkeys(check.name for check in checks):
        kind = [check for check in checks if check.name == name]
        worst = max(kind, key=lambda check: (check.error or 0) / check.tolerance)
        rows.append(
            {
                "name": name,
                "passed": all_passed(kind),
                "error": worst.error,
                "tolerance": worst.tolerance,
                "runs": sum(check.resources.runs for check in kind),
                "qubits": max(check.resources.qubits for check in kind),
                "readout": worst.provenance.readout,
            }
        )
    return rows


def relative_error(value: Any, reference: Any, axis: int) -> float:
    """The largest |value - reference| / |reference| among the vectors along `axis`."""
    return worst_error(norm(value - reference, axis), 0, norm(reference, axis))


def worst_error(values: Any, references: Any, floor: Any) -> float:
    """The largest |value - reference| / max(|reference|, floor) among separate numbers."""
    size = np.maximum(np.maximum(np.abs(references), floor), np.finfo(float).tiny)
    with np.errstate(over="ignore"):
        return float(np.max(np.abs(values - references) / size))


def jsonable(item: Any) -> Any:
    """Plain lists and numbers. Complex values become {"real", "imag"}; NaN and infinity, None."""
    if isinstance(item, Mapping):
        return {str(key): jsonable(value) for key, value in item.items()}
    if isinstance(item, np.ndarray | np.generic | complex):
        if np.iscomplexobj(item):
            return {"real": jsonable(np.real(item)), "imag": jsonable(np.imag(item))}
        return jsonable(np.asarray(item).tolist())
    if isinstance(item, list | tuple):
        return [jsonable(entry) for entry in item]
    return None if isinstance(item, float) and not math.isfinite(item) else item


def _brief(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, tuple):
        return ", ".join(map(_brief, value))
    if np.size(value) > 8:
        return f"array of shape {np.shape(value)}"
    return np.array2string(np.asarray(value), precision=6)
