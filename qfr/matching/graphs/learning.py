"""Learning the weights: a structured SVM, trained by cutting planes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from qfr._util.progress import Progress
from qfr.matching.graphs.objective import Graph, matching_of, matching_problem, term_costs
from qfr.optimize.assignment.solvers import permutation_by

# The working set's maximum is smoothed by this much, in units of the Hamming loss.
_SMOOTHING = 0.004
# A truth that loses by this many times the margin asked for is taken to be mislabelled.
_RAMP = 1.5


class Example(NamedTuple):
    """Two graphs, and the right partner of every node of the first."""

    first: Graph
    second: Graph
    matching: np.ndarray


class Round(NamedTuple):
    """The SVM's objective with fresh cuts, the same on the old cuts, and how many were new."""

    objective: float
    working_objective: float
    new_cuts: int


def learn(
    examples: Sequence[Example],
    scales: np.ndarray,
    C: float,
    rounds: int,
    tol: float,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[np.ndarray, list[Round]]:
    """Weights on the simplex for the terms divided by `scales`, and the convergence history.

    Minimises |v|^2 / (2 C) + mean max_p [loss(p) - v . (cost(p) - cost(truth))] over v >= 0, with
    Hamming loss. The weights are v / sum(v), and 1 / sum(v) is the margin that they reach.
    Examples that no weights can fit are left out of each step, as under a ramp loss.
    """
    count = len(scales)
    weights = np.full(count, 1 / count)
    # Plane 0 of each example is the truth itself. A repeated plane is switched off by its loss.
    slopes, losses = np.zeros((len(examples), 1, count)), np.zeros((len(examples), 1))
    history: list[Round] = []
    for done in range(rounds):
        progress("cutting planes", done, rounds)
        cuts = [_most_violated(example, weights, scales, rng) for example in examples]
        slope, loss = map(np.array, zip(*cuts, strict=True))
        old, fresh = (losses - slopes @ weights).max(axis=1), loss - slope @ weights
        new, penalty = fresh > old + 1e-9, weights @ weights / (2 * C)
        objective = float(penalty + np.maximum(old, fresh).mean())
        history.append(Round(objective, float(penalty + old.mean()), int(new.sum())))
        if done and objective - history[-1].working_objective <= tol * objective:
            break
        slopes = np.hstack([slopes, slope[:, None]])
        losses = np.column_stack([losses, np.where(new, loss, -np.inf)])
        trusted = (losses - slopes @ weights - _RAMP * np.maximum(losses, 0)).max(axis=1) <= 1e-12
        trusted |= not done or trusted.mean() < 0.8
        weights = _solve_working_set(slopes[trusted], losses[trusted], weights, C)
    progress("cutting planes", len(history), len(history))
    return (weights / weights.sum() if weights.any() else np.full(count, 1 / count)), history


def _most_violated(
    example: Example, weights: np.ndarray, scales: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Loss-augmented inference: the loss only adds a linear term against the true assignments."""
    first, second, truth = example
    per_pair = scales * first.size**2
    problem = matching_problem(first, second, weights / per_pair)
    linear = problem.linear.copy()
    linear[np.arange(first.size), truth] += 1 / first.size
    permutation = permutation_by(replace(problem, linear=linear), "tabu", int(rng.integers(2**31)))
    found = matching_of(permutation, first, second)
    excess = term_costs(first, second, found) - term_costs(first, second, truth)
    return excess / per_pair, float(np.mean(found != truth))


def _solve_working_set(
    slopes: np.ndarray, losses: np.ndarray, start: np.ndarray, C: float
) -> np.ndarray:
    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        violations = losses - slopes @ weights
        worst = violations.max(axis=1, keepdims=True)
        shares = np.exp((violations - worst) / _SMOOTHING)
        totals = shares.sum(axis=1, keepdims=True)
        value = weights @ weights / (2 * C) + np.mean(worst + _SMOOTHING * np.log(totals))
        return value, weights / C - np.tensordot(shares / totals, slopes, 2) / len(slopes)

    bounds = [(0, None)] * len(start)
    return minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
