"""What the circuits, the reductions and repair each did for an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.protocol import QuboSolver, Samples

# Past this, listing every state to find the optimal ones takes more than a second.
_LISTED_VARIABLES = 26
_MEANS = ("optimum_probability", "optimum_frequency", "uniform_probability")


@dataclass
class Tally:
    """Calls a solver, and notes how good its raw samples were. No answer depends on the notes."""

    solver: QuboSolver
    runner: Runner
    draws: list[dict[str, Any]] = field(default_factory=list)
    shots: int = 0

    def __call__(self, problem: Problem) -> Samples:
        found = self.solver.sample(problem, self.runner)
        if not isinstance(found, Samples) or found.states.shape[1] != problem.size:
            raise InputError(
                f"the solver {self.solver.name} must return Samples of {problem.size} variables"
            )
        facts, self.shots = dict(found.details), int(np.ceil(found.counts.sum()))
        listed = problem.size <= _LISTED_VARIABLES or "optimum_probability" in facts
        if self.runner.runs and listed:
            optimal = np.isin(found.states @ (1 << np.arange(problem.size)), problem.optima)
            facts["optimum_frequency"] = found.counts[optimal].sum() / found.counts.sum()
            facts["uniform_probability"] = len(problem.optima) / np.count_nonzero(problem.feasible)
        self.draws.append(facts)
        return found

    def accounts(self) -> dict[str, Any]:
        """The solver's details: means over the parts, or else what all the parts agree on."""
        facts: dict[str, Any] = {}
        for name, value in (self.draws[0] if self.draws else {}).items():
            shared = np.isscalar(value) and all(draw.get(name) == value for draw in self.draws)
            facts[name] = value if shared or len(self.draws) == 1 else None
        if not self.solver.uses_circuits:
            return facts
        for name in _MEANS:
            known = [draw[name] for draw in self.draws if name in draw]
            facts[name] = float(np.mean(known)) if known else None
        return {"angles": None, **facts, "subproblems": len(self.draws) * bool(self.runner.runs)}


def summary(facts: Mapping[str, Any], measure: str | None = "energy", sign: int = 1) -> str:
    """Who found what, a sentence to a line. Figures are `sign` times the energy, if `measure`."""
    parts, lines = facts.get("subproblems"), []
    if not parts:
        lines.append("No circuit ran.")
    elif facts["optimum_frequency"] is not None:
        lines.append(
            f"Before repair, {facts['optimum_frequency']:.1%} of the circuits' samples were "
            f"optimal{' for their part' * (parts > 1)} "
            f"({facts['uniform_probability']:.2%} of feasible states are)."
        )
    if facts.get("trained_on") == "simulation":
        lines.append("Their angles were trained on a classical simulation.")
    if measure and np.isfinite(facts["energy"]):
        source = "the circuits' samples" if parts else "the solver"
        shares = facts["sampled_energy"], facts["reduction_energy"], -facts["repair_gain"]
        total, sampled, reduced, mended = (
            f"{sign * e + 0:.10g}" for e in (facts["energy"], *shares)
        )
        lines.append(
            f"Of the {measure} {total}, {source} found {sampled}, reductions {reduced} and "
            f"repair {mended}."
        )
    if parts or facts["reduced_variables"]:
        lines.append(
            f"Reductions settled {facts['reduced_variables']} variables. Repair improved "
            f"{facts['repaired_subproblems']} of the circuits' answers."
        )
    return "\n".join(lines)
