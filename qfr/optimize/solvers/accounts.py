"""Who found what: the shares of the circuits, the reductions and repair in an answer.

Repair makes a good answer of almost any bits. So a Result also says how good the raw samples were,
and has *controls*: the answers that greedy search gives, or random bits in the circuits' place.
This module only reports. The solver's answer depends on none of it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from qfr._util.progress import silent
from qfr.circuits.qaoa.qubo import bits_of, quadratic_form
from qfr.errors import InputError
from qfr.execution import is_dry_run
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem, best_state
from qfr.optimize.reduction import Reduction
from qfr.optimize.solvers.pipeline import MAX_PART_SIZE, Pipeline
from qfr.optimize.solvers.protocol import QuboSolver, Samples

# Greedy search restarts 4 times for each variable. One pass takes the square of the size, and all
# passes together get this many steps, about a hundredth of a second's worth.
_GREEDY_PASSES_PER_VARIABLE, _MAX_GREEDY_STEPS = 4, 4_000_000
# The details that are reported as means over the parts.
_AVERAGED = (
    *("optimum_probability", "optimum_frequency", "uniform_probability"),
    *("predicted_energy", "mean_energy"),
)


class SampledPart(NamedTuple):
    """What the solver's raw samples of one part were like. A problem solved whole is one part.

    Attributes:
        problem: The part that was sampled.
        variables: The indices of its variables in the pipeline's problem.
        shots: The number of samples.
        marginals: How often each variable was 1.
        details: The solver's own, and the figures of its samples.
    """

    problem: Problem
    variables: np.ndarray
    shots: int
    marginals: np.ndarray
    details: dict[str, Any]


@dataclass
class SampleLog:
    """Calls a solver for the pipeline, and notes how good its raw samples were."""

    solver: QuboSolver
    runner: Runner
    parts: list[SampledPart] = field(default_factory=list)

    def sample(self, part: Problem, variables: np.ndarray) -> Samples:
        """The solver's samples of a part, whose variables have these indices in the whole."""
        # A dimod sampler may spend the user's quota, and has no circuits for an estimate to count.
        if is_dry_run() and not self.solver.uses_circuits:
            return Samples(np.zeros((1, part.size)))
        found = self.solver.sample(part, self.runner)
        if not isinstance(found, Samples) or found.states.shape[1] != part.size:
            raise InputError(
                f"the solver {self.solver.name} must return Samples of {part.size} variables"
            )
        details, shots = dict(found.details), found.counts.sum()
        shares = found.counts / shots
        circuits_ran = bool(self.runner.runs)
        if circuits_ran:
            mean = quadratic_form(found.states, part.qubo()) @ shares
            details["mean_energy"] = math.fsum([mean, *part.constants])
        if circuits_ran and part.size <= MAX_LISTED_QUBITS:
            optimal = np.isin(found.states @ (1 << np.arange(part.size)), part.optima)
            details["optimum_frequency"] = found.counts[optimal].sum() / shots
            details["uniform_probability"] = len(part.optima) / np.count_nonzero(part.feasible)
        marginals = shares @ found.states
        self.parts.append(SampledPart(part, variables, math.ceil(shots), marginals, details))
        return found

    def details(self) -> dict[str, Any]:
        """The parts' details as one: means of the figures, and None for others that differ."""
        rows = [part.details for part in self.parts]
        merged = dict(rows[0]) if rows else {}
        for row in rows[1:]:
            for name, value in merged.items():
                if not (np.isscalar(value) and row.get(name) == value):
                    merged[name] = None
        if not self.solver.uses_circuits:
            return merged
        for name in _AVERAGED:
            known = [row[name] for row in rows if row.get(name) is not None]
            merged[name] = float(np.mean(known)) if known else None
        return {"angles": None, **merged, "subproblems": len(rows) if self.runner.runs else 0}


def sampled_controls(
    problem: Problem, reduction: Reduction, pipeline: Pipeline, parts: list[SampledPart], seed: int
) -> dict[str, float]:
    """The energies from uniform bits, and from a product state with the samples' marginals.

    Each takes the solver's place in the same pipeline, with as many shots. Before repair, the
    figure is the samples' mean energy with penalties.
    """
    # A variable's marginal is its mean over the parts that held it, or a half if none did.
    ones, seen = np.zeros((2, pipeline.problem.size))
    for part in parts:
        ones[part.variables] += part.marginals
        seen[part.variables] += 1
    uniform = np.full(len(seen), 0.5)
    product = np.divide(ones, seen, out=uniform.copy(), where=seen > 0)
    controls = {}
    for name, marginals, before_repair in (
        ("uniform", uniform, [_mean_energy(part.problem, 0.5) for part in parts]),
        ("product", product, [_mean_energy(part.problem, part.marginals) for part in parts]),
    ):
        state = _solve_from_independent_bits(pipeline, marginals, parts[-1].shots, seed)
        controls[name] = problem.energy(reduction.extend(state))
        controls[f"{name}_before_repair"] = float(np.mean(before_repair))
    return controls


def _solve_from_independent_bits(
    pipeline: Pipeline, marginals: np.ndarray, shots: int, seed: int
) -> np.ndarray:
    """The pipeline's answer, if each bit of a sample is 1 with its marginal probability."""
    # The bits have a stream of their own, so the pipeline draws what it drew for the solver.
    rng = np.random.default_rng(seed)
    bit_rng = rng.spawn(1)[0]

    def sample(part: Problem, variables: np.ndarray) -> Samples:
        bits = bit_rng.random((shots, part.size)) < marginals[variables]
        if part.size <= MAX_PART_SIZE:  # outcomes repeat, and each needs repairing only once
            bits = bits_of(np.unique(bits @ (1 << np.arange(part.size))), part.size)
        return Samples(bits)

    return replace(pipeline, sample=sample, rng=rng, progress=silent).solve().state


def _mean_energy(problem: Problem, marginals: np.ndarray | float) -> float:
    """The mean energy, with penalties, of independent bits that are 1 with these probabilities."""
    matrix, chances = problem.qubo(), np.broadcast_to(marginals, problem.size)
    mean = chances @ np.triu(matrix, 1) @ chances + matrix.diagonal() @ chances
    return math.fsum([mean, *problem.constants])


def greedy_restarts(problem: Problem, seed: int) -> tuple[np.ndarray, float]:
    """The best of many greedy passes, repaired; and their mean energy before repair.

    A pass meets the variables in a random order, and chooses each if that lowers the energy.
    """
    size, matrix, conflicts = problem.size, problem.matrix, problem.conflicts
    affordable = _MAX_GREEDY_STEPS // max(size, 1) ** 2
    count = max(min(_GREEDY_PASSES_PER_VARIABLE * size, affordable), 1)
    orders = np.random.default_rng(seed).random((count, size)).argsort(axis=1)
    states = np.zeros((count, size), bool)
    for met in orders.T:  # the variable that each pass meets next
        change = matrix[met, met] + 2 * np.einsum("pj,pj->p", matrix[met], states)
        blocked = conflicts[met, met] | (conflicts[met] & states).any(axis=1)
        states[np.arange(count), met] = (change < 0) & ~blocked
    mean = math.fsum([problem.energies(states).mean(), *problem.constants])
    return best_state(problem, problem.repair(states)), mean


def control_rows(details: Mapping[str, Any]) -> dict[str, float]:
    """The energy of each control's answer, under a name for people to read."""
    return {
        f"{name.replace('_', ' ')} control": energy
        for name, energy in details.get("controls", {}).items()
        if not name.endswith("_before_repair")
    }


def summary(details: Mapping[str, Any], measure: str = "energy", sign: int = 1) -> str:
    """Who found what, with a sentence on each line.

    The figures are `sign` times the energy, and `measure` is the word for them, such as "size".
    """

    def figure(energy: float, digits: int) -> str:
        return f"{sign * energy + 0:.{digits}g}"  # adding 0 turns -0 into 0

    parts, lines = details.get("subproblems"), []
    if not parts:
        lines.append("No circuit ran.")
    elif details["optimum_frequency"] is not None:
        scope = " for their part" if parts > 1 else ""
        lines.append(
            f"Before repair, {details['optimum_frequency']:.1%} of the circuits' samples were "
            f"optimal{scope} ({details['uniform_probability']:.2%} of feasible states are)."
        )
    else:
        mean = figure(details["mean_energy"], 4)
        if (predicted := details["predicted_energy"]) is not None:
            mean += f", where {figure(predicted, 4)} is predicted without noise"
        lines.append(f"Before repair, the samples' mean {measure} with penalties was {mean}.")
        if controls := details.get("controls"):
            product, uniform = controls["product_before_repair"], controls["uniform_before_repair"]
            lines.append(
                f"Independent bits with the same marginals give {figure(product, 4)}, and uniform "
                f"bits {figure(uniform, 4)}."
            )
    if details.get("trained_on") == "simulation":
        lines.append("Their angles were trained on a classical simulation.")
    if details.get("trained_on") == "light cones":
        lines.append("Their angles were trained classically, on light cones.")
    if np.isfinite(details["energy"]):
        source = "the circuits' samples" if parts else "the solver"
        lines.append(
            f"Of the {measure} {figure(details['energy'], 10)}, {source} found "
            f"{figure(details['sampled_energy'], 10)}, reductions "
            f"{figure(details['reduction_energy'], 10)} and repair "
            f"{figure(-details['repair_gain'], 10)}."
        )
    if parts or details["reduced_variables"]:
        lines.append(
            f"Reductions settled {details['reduced_variables']} variables. Repair improved "
            f"{details['repaired_subproblems']} of the circuits' answers."
        )
    return "\n".join(lines)
