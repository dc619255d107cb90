"""Verdicts of classical checks, alone and in collections.

`Result.checked` reaches a verdict from a list of Objections. A `Check` is that verdict without the
value and the circuits, and `Checks` gathers the verdicts of a run that has many stages.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Literal, NamedTuple

from qfr.io.tidy import TidyTable

__all__ = ["Check", "Checks"]

Status = Literal["passed", "failed", "inconclusive"]
#: Nothing further off than this passes, unless the user asked for a looser `tol`.
MAX_ERROR = 0.1
_WORST_FIRST: tuple[Status | None, ...] = ("failed", "inconclusive", "passed", None)


class Objection(NamedTuple):
    """Why a value must not pass, however close it is to its reference."""

    status: Status
    reason: str


@dataclass(frozen=True)
class Check:
    """A check's verdict without its value and circuits, as galleries and studies store it.

    Attributes:
        name: The routine or stage that was checked.
        status: "passed", "failed" or "inconclusive"; None if the check was skipped.
        error: How far the value was from its classical reference.
        tolerance: The largest error that could pass.
        runs: The circuits behind the value.
        qubits: The width of the widest of them.
        readout: "amplitudes" or "counts".
        reason: Why it did not pass, and what would help.
        shortcuts: What NumPy did in place of gates, on an ideal simulator.

    Examples:
        >>> import qfr
        >>> qfr.trace([[3, 1], [1, -5]]).as_check().status
        'passed'
    """

    name: str
    status: Status | None
    error: float | None = None
    tolerance: float | None = None
    runs: int = 0
    qubits: int = 0
    readout: str = ""
    reason: str = ""
    shortcuts: tuple[str, ...] = ()

    @property
    def passed(self) -> bool | None:
        """True only if the status is "passed"; None if the check was skipped."""
        return passing(self.status)

    def as_check(self) -> "Check":
        """Itself. A Result has this method too, so a collection can hold either."""
        return self


class Checks(list):
    """A list of Results and stored Checks, with one verdict for them all.

    Examples:
        >>> from qfr.checks import Check, Checks
        >>> checks = Checks([Check("solve", "passed"), Check("det", "inconclusive")])
        >>> checks.status, checks.passed
        ('inconclusive', False)
    """

    @property
    def status(self) -> Status | None:
        """The worst status: "failed", then "inconclusive". None if nothing was checked."""
        return worst_status(check.status for check in self)

    @property
    def passed(self) -> bool | None:
        """True only if every check that was made passed; None if none was made."""
        return passing(self.status)

    @property
    def shortcuts(self) -> tuple[str, ...]:
        """Every shortcut that any of the checks rests on."""
        return tuple(dict.fromkeys(name for check in self for name in check.as_check().shortcuts))

    def merged(self) -> "Checks":
        """One Check for each name: the worst of that name, with all their circuits counted."""
        by_name: dict[str, list[Check]] = {}
        for check in self:
            by_name.setdefault(check.name, []).append(check.as_check())
        return Checks(
            replace(
                min(group, key=_rank),
                runs=sum(check.runs for check in group),
                qubits=max(check.qubits for check in group),
                shortcuts=Checks(group).shortcuts,
            )
            for group in by_name.values()
        )

    def summary(self) -> list[dict[str, Any]]:
        """The merged checks as plain rows, which `from_summary` reads back."""
        return [
            asdict(check) | {"shortcuts": list(check.shortcuts), "passed": check.passed}
            for check in self.merged()
        ]

    @classmethod
    def from_summary(cls, rows: Iterable[Mapping[str, Any]]) -> "Checks":
        """The checks that `summary` described."""
        # Galleries of format 2 and before did not store the shortcuts.
        names = [field.name for field in fields(Check) if field.name != "shortcuts"]
        return cls(
            Check(**{name: row[name] for name in names}, shortcuts=tuple(row.get("shortcuts", ())))
            for row in rows
        )

    def table(self) -> TidyTable:
        """The merged checks, for people to read."""
        rows = [asdict(one) | {"shortcuts": "; ".join(one.shortcuts)} for one in self.merged()]
        hidden = {key for key in ("reason", "shortcuts") if not any(row[key] for row in rows)}
        return TidyTable({k: v for k, v in row.items() if k not in hidden} for row in rows)

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def worst_status(statuses: Iterable[Status | None]) -> Status | None:
    """One status for several, in which None stands for a check that was not made."""
    return min(statuses, key=_WORST_FIRST.index, default=None)


def verdict_of(objections: Iterable[Objection | None]) -> tuple[Status, str]:
    """The status and reason of the first of the worst objections, or a pass if there is none."""
    raised = [objection for objection in objections if objection]
    return min(raised, key=lambda one: _WORST_FIRST.index(one.status), default=("passed", ""))


def passing(status: Status | None) -> bool | None:
    """Whether a status is "passed", or None for a check that was not made."""
    return None if status is None else status == "passed"


def _rank(check: Check) -> tuple[int, float]:
    """The worst check sorts first: by its status, then by how much of its tolerance it used."""
    return _WORST_FIRST.index(check.status), -(check.error or 0) / (check.tolerance or 1)
