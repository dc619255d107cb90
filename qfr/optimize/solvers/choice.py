"""From what the user gave as `solver`, and the keywords beside it, to a solver object."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from typing import Any

from qfr.errors import InputError, KeywordError
from qfr.optimize.solvers.classical import Anneal, Dimod, Exact, is_sampler
from qfr.optimize.solvers.protocol import QuboSolver
from qfr.optimize.solvers.qaoa import Adiabatic, Qaoa

SOLVERS = {"qaoa": Qaoa, "adiabatic": Adiabatic, "anneal": Anneal, "exact": Exact}
#: The keywords of `solve_qubo` and similar functions that stand for a solver's own settings.
KEYWORDS = (
    *("depth", "mixer", "cvar", "effort", "steps", "qubits", "rounds"),
    *("reads", "sweeps", "time_limit", "sampler_options"),
)


def as_solver(
    solver: Any,
    keywords: Mapping[str, Any] | None = None,
    *,
    defaults: Mapping[str, Any] | None = None,
    penalised: bool = False,
    others: tuple[str, ...] = (),
) -> QuboSolver:
    """The solver object, with every keyword either used or refused.

    Args:
        solver: A name, a QuboSolver or a dimod sampler.
        keywords: The user's settings. None stands for one that was not given.
        defaults: The caller's settings, for those that the solver has and the user left open.
        penalised: Whether the user gave a penalty, which the solver must then have a use for.
        others: The caller's own solvers, to name in a refusal.
    """
    chosen: Any = _as_object(solver, others)
    # The solver's settings, with the values that they have when the user leaves them open.
    unset = {}
    if is_dataclass(chosen):
        unset = {field.name: field.default for field in fields(chosen) if field.init}
    given = {name: value for name, value in (keywords or {}).items() if value is not None}
    for name in given:
        if name not in unset:
            takes = ", ".join(unset) or "no keywords"
            raise KeywordError(f"the solver {chosen.name} has no use for {name}; it takes {takes}")
        if getattr(chosen, name) is not unset[name]:
            raise InputError(f"{name} is given twice: as a keyword, and in the solver")
    if given:
        chosen = replace(chosen, **given)
    for name, value in (defaults or {}).items():
        if name in unset and getattr(chosen, name) is None:
            # Skip a default that contradicts the user's settings, as a depth may their angles.
            with suppress(InputError):
                chosen = replace(chosen, **{name: value})
    return _with_penalty(chosen) if penalised else chosen


def given_keywords(arguments: Mapping[str, Any], names: Iterable[str] = KEYWORDS) -> dict[str, Any]:
    """Those of a public function's `locals()` that tune its solver, and that the user gave."""
    return {name: arguments[name] for name in names if arguments[name] is not None}


def _as_object(solver: Any, others: tuple[str, ...]) -> QuboSolver:
    if isinstance(solver, QuboSolver):
        return solver
    if is_sampler(solver):
        return Dimod(sampler=solver)
    if isinstance(solver, str) and solver in SOLVERS:
        return SOLVERS[solver]()
    names = ", ".join(dict.fromkeys([*others, *SOLVERS]))
    raise InputError(f"solver must be {names}, a QuboSolver or a dimod sampler, not {solver!r}")


def _with_penalty(solver: QuboSolver) -> QuboSolver:
    """The solver, set to use the penalty that the user gave. One that cannot is refused."""
    if isinstance(solver, Exact):
        raise InputError("the solver exact never chooses a conflict, so it has no use for penalty")
    if isinstance(solver, Qaoa) and solver.mixer is None:
        return replace(solver, mixer="standard")
    if isinstance(solver, Qaoa) and solver.mixer == "constrained":
        raise InputError(
            "the constrained mixer never chooses a conflict, so it has no use for penalty; leave "
            'penalty out, or use mixer="standard"'
        )
    return solver
