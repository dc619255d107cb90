"""What the circuits, the reductions and repair each did for an answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from qfr.circuits.qaoa.qubo import quadratic_form
from qfr.errors import InputError
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.protocol import QuboSolver, Samples

_MEANS = (
    *("optimum_probability", "optimum_frequency", "uniform_probability"),
    *("predicted_energy", "mean_energy"),
)


class Draw(NamedTuple):
    """What the solver's raw samples of one part were like.

    Attributes:
        part: The problem that was sampled.
        variables: Their indices in the whole.
        shots: The number of samples.
        marginals: How often each variable was 1.
        facts: The solver's details, and the figures of its samples.
    """

    part: Problem
    variables: np.ndarray
    shots: int
    marginals: np.ndarray
    facts: dict[str, Any]


@dataclass
class SampleLog:
    """Calls a solver, and notes how good its raw samples were. No answer depends on the notes."""

    solver: QuboSolver
    runner: Runner
    draws: list[Draw] = field(default_factory=list)

    def __call__(self, parts: list[tuple[Problem, np.ndarray]]) -> list[Samples]:
        return self.runner.each(lambda posed: self._sample(*posed), parts)

    def accounts(self) -> dict[str, Any]:
        """The solver's details: means over the parts, or else what all the parts agree on."""
        rows = [draw.facts for draw in self.draws]
        facts: dict[str, Any] = {}
        for name, value in (rows[0] if rows else {}).items():
            shared = np.isscalar(value) and all(row.get(name) == value for row in rows)
            facts[name] = value if shared or len(rows) == 1 else None
        if not self.solver.uses_circuits:
            return facts
        for name in _MEANS:
            known = [row[name] for row in rows if row.get(name) is not None]
            facts[name] = float(np.mean(known)) if known else None
        return {"angles": None, **facts, "subproblems": len(rows) if self.runner.runs else 0}

    def _sample(self, part: Problem, variables: np.ndarray) -> Samples:
        found = self.solver.sample(part, self.runner)
        if not isinstance(found, Samples) or found.states.shape[1] != part.size:
            raise InputError(
                f"the solver {self.solver.name} must return Samples of {part.size} variables"
            )
        facts, shares = dict(found.details), found.counts / found.counts.sum()
        if self.runner.runs:
            mean = quadratic_form(found.states, part.qubo()) @ shares
            facts["mean_energy"] = math.fsum([mean, *part.constants])
            if part.size <= MAX_LISTED_QUBITS or "optimum_probability" in facts:
                optimal = np.isin(found.states @ (1 << np.arange(part.size)), part.optima)
                facts["optimum_frequency"] = found.counts[optimal].sum() / found.counts.sum()
                facts["uniform_probability"] = len(part.optima) / np.count_nonzero(part.feasible)
        shots = math.ceil(found.counts.sum())
        self.draws.append(Draw(part, variables, shots, shares @ found.states, facts))
        return found


def control_rows(facts: Mapping[str, Any]) -> dict[str, float]:
    """The energy of each control's answer, under a name for people to read."""
    return {
        f"{name.replace('_', ' ')} control": energy
        for name, energy in facts.get("controls", {}).items()
        if not name.endswith("_before_repair")
    }


def summary(facts: Mapping[str, Any], measure: str | None = "energy", sign: int = 1) -> str:
    """Who found what, a sentence to a line. Figures are `sign` times the energy, if `measure`."""
    parts, lines = facts.get("subproblems"), []
    if not parts:
        lines.append("No circuit ran.")
    elif facts["optimum_frequency"] is not None:
        scope = " for their part" if parts > 1 else ""
        lines.append(
            f"Before repair, {facts['optimum_frequency']:.1%} of the circuits' samples were "
            f"optimal{scope} ({facts['uniform_probability']:.2%} of feasible states are)."
        )
    elif measure:
        mean, predicted = facts["mean_energy"], facts["predicted_energy"]
        line = f"Before repair, the samples' mean {measure} with penalties was {sign * mean:.4g}"
        if predicted is not None:
            line += f", where {sign * predicted:.4g} is predicted without noise"
        lines.append(f"{line}.")
        if "controls" in facts:
            product, uniform = (
                sign * facts["controls"][f"{name}_before_repair"] for name in ("product", "uniform")
            )
            lines.append(
                f"Independent bits with the same marginals give {product:.4g}, and uniform bits "
                f"{uniform:.4g}."
            )
    if facts.get("trained_on") == "simulation":
        lines.append("Their angles were trained on a classical simulation.")
    if facts.get("trained_on") == "light cones":
        lines.append("Their angles were trained classically, on light cones.")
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
