"""Classical solvers, and dimod samplers."""

from typing import Any

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from qfr.circuits.qaoa import energy_table
from qfr.errors import BackendError
from qfr.optimize.conversion import to_dimod
from qfr.optimize.problem import Problem
from qfr.optimize.reduction import reduce

ENUMERATED_VARIABLES = 22
_REPAIRED = 1000


def sample(problem: Problem, sampler: Any, **parameters: Any) -> np.ndarray:
    """Rows of 0/1 values from a dimod sampler, on the problem's penalty QUBO."""
    samples = sampler.sample(to_dimod(problem.qubo()), **parameters)
    if not len(samples):
        raise BackendError(f"{type(sampler).__name__} returned no samples")
    columns = [samples.variables.index(variable) for variable in range(problem.size)]
    return samples.record.sample[:, columns] > 0


def anneal(problem: Problem, seed: int, reads: int | None, sweeps: int | None) -> np.ndarray:
    """Samples from D-Wave's simulated annealer.

    By default, some slow runs and many quick ones: an optimum that hides in a narrow basin is
    found by restarting, not by cooling gently.
    """
    if not problem.matrix.any():
        return np.zeros((1, problem.size), bool)
    plans = [(reads or 100, sweeps or 1000, 12)]
    if reads is None and sweeps is None:
        plans.append((int(min(problem.size**2, 6e6 / problem.size)), 30, 8))
    samples = []
    for count, length, coldest in plans:
        options: dict[str, Any] = {"num_reads": count, "num_sweeps": length, "seed": seed}
        if problem.linear:
            # The default schedule starts hot enough to break every conflict, to no purpose.
            weight = np.abs(problem.matrix.diagonal()).mean()
            options["beta_range"] = 1 / weight, coldest / weight
        samples.append(sample(problem, SimulatedAnnealingSampler(), **options))
    return np.vstack(samples)


def exact(problem: Problem, **limits: float) -> tuple[np.ndarray, bool]:
    """The best state found within HiGHS's `limits`, and whether it is proven optimal."""
    state, left = reduce(problem)
    kernel = problem.restrict(left)
    if kernel.size <= ENUMERATED_VARIABLES:
        best = int(energy_table(Problem(kernel.matrix, kernel.conflicts).qubo()).argmin())
        state[left], proven = best >> np.arange(kernel.size) & 1, True
    else:
        state[left], proven = _integer_program(kernel, limits)
    return state, proven


def best_of(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The best of some states, once the most promising are repaired."""
    energies = np.sum((states @ problem.qubo()) * states, axis=1)
    repaired = problem.repair(states[np.argsort(energies, kind="stable")[:_REPAIRED]])
    return repaired[problem.energies(repaired).argmin()]


def _integer_program(problem: Problem, limits: dict[str, float]) -> tuple[np.ndarray, bool]:
    """One variable stands for each product x_i x_j, and one constraint for each clique."""
    size = problem.size
    first, second = np.nonzero(np.triu(problem.matrix, 1))
    couplings = 2 * problem.matrix[first, second]
    costs = np.concatenate([problem.matrix.diagonal(), couplings])
    variable = sparse.eye_array(len(costs), format="csr")
    product, rising = variable[size:], couplings > 0
    cliques = sparse.csr_array(_clique_cover(problem.conflicts)) @ variable[:size]
    at_most_one = [cliques, (variable[first] + variable[second] - product)[rising]]
    at_most_zero = [(product - variable[end])[~rising] for end in (first, second)]
    found = milp(
        costs / (np.abs(costs).max() or 1),
        integrality=np.arange(len(costs)) < size,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(sparse.vstack(rows), ub=bound)
            for rows, bound in ((at_most_one, 1), (at_most_zero, 0))
        ],
        options={"mip_rel_gap": 0, **limits},
    )
    states = [np.zeros(size, bool), *([] if found.x is None else [found.x[:size] > 0.5])]
    return best_of(problem, np.array(states)), found.status == 0


def _clique_cover(conflicts: np.ndarray) -> np.ndarray:
    """Rows that mark cliques which together hold every edge; far tighter than the edges alone."""
    uncovered = conflicts.copy()
    cliques = []
    for vertex in range(len(conflicts)):
        while uncovered[vertex].any():
            clique = np.arange(len(conflicts)) == vertex
            joinable, fresh = conflicts[vertex].copy(), uncovered[vertex].astype(int)
            while joinable.any():
                new = np.where(joinable, fresh, -1).argmax()
                clique[new] = True
                joinable &= conflicts[new]
                fresh += uncovered[new]
            uncovered[np.ix_(clique, clique)] = False
            cliques.append(clique)
    return np.array(cliques, dtype=bool).reshape(-1, len(conflicts))
