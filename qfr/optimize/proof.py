"""Finding an optimum and proving it, at any range of coefficients.

Enumeration and the reductions are exact. HiGHS, SciPy's solver of integer programs, works to
tolerances, so its optimum counts as proven only if no better state can lie within them.
"""

import math
import time

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from qfr.circuits.qaoa.qubo import bits_of
from qfr.optimize.problem import Problem, best_state
from qfr.optimize.reduction import reduce, tightened

#: Listing every state takes a tenth of a second at this size.
ENUMERATED_VARIABLES = 22
# HiGHS lets each variable be this far from a whole number, and each constraint this far from met.
_TOLERANCE = 1e-6
# Costs are clipped to this many times their median, as HiGHS stalls or fails on a wider range.
_MAX_COST = 1e9
# A near tie is a state that HiGHS cannot tell from the best. Listing each takes one more search.
_MAX_NEAR_TIES = 8
# The statuses of SciPy's `milp`.
_OPTIMAL, _INFEASIBLE = 0, 2


def optimum(
    problem: Problem, *, seconds: float = math.inf, nodes: int | None = None
) -> tuple[np.ndarray, bool]:
    """The best state found within HiGHS's limits of time and branches, and whether it is proven."""
    if problem.size > ENUMERATED_VARIABLES:
        problem = tightened(problem)
    reduction = reduce(problem)
    kernel = problem.restrict(reduction.undecided)
    most_listed = ENUMERATED_VARIABLES
    if not kernel.linear:
        most_listed += 2  # with couplings, HiGHS is slower than listing a few million states more
    if kernel.size <= most_listed:
        return reduction.extend(bits_of(kernel.optima[:1], kernel.size)[0]), True
    state, proven = _IntegerProgram(kernel, seconds, nodes).solve()
    return reduction.extend(state), proven


class _IntegerProgram:
    """The problem as a mixed-integer linear program.

    A further variable y stands for each product x_i x_j. If its cost is positive, the constraint
    x_i + x_j - y <= 1 holds it up, and otherwise y <= x_i and y <= x_j hold it down. Of each clique
    of conflicts, at most one variable is chosen.
    """

    def __init__(self, problem: Problem, seconds: float, nodes: int | None) -> None:
        self.problem, self.nodes = problem, nodes
        self.deadline = time.monotonic() + seconds
        first, second = np.nonzero(np.triu(problem.matrix, 1))
        couplings = 2 * problem.matrix[first, second]
        costs = np.concatenate([problem.matrix.diagonal(), couplings])
        # HiGHS's tolerances are absolute, so it sees the costs in units of their median.
        self.unit = float(np.median(np.abs(costs[costs != 0]))) if costs.any() else 1.0
        with np.errstate(over="ignore"):
            self.costs = np.clip(costs / self.unit, -_MAX_COST, _MAX_COST)
        # Row k picks out variable k, so sums of rows are the constraints' left sides.
        variable = sparse.eye_array(len(costs), format="csr")
        product, positive = variable[problem.size :], couplings > 0
        cliques = sparse.csr_array(_clique_cover(problem.conflicts)) @ variable[: problem.size]
        at_most_one = [cliques, (variable[first] + variable[second] - product)[positive]]
        at_most_zero = [(product - variable[end])[~positive] for end in (first, second)]
        self.constraints = [
            LinearConstraint(sparse.vstack(rows), ub=bound)
            for rows, bound in ((at_most_one, 1), (at_most_zero, 0))
        ]

    def solve(self) -> tuple[np.ndarray, bool]:
        """The best state found, and whether it is proven optimal."""
        problem = self.problem
        status, found = self._run([], gap=0)
        best = best_state(problem, problem.repair(np.array([np.zeros(problem.size), *found])))
        # The most by which HiGHS can misjudge an energy, in units of the median cost: each variable
        # may be off by the tolerance, and the 10 is a margin for the gap at which HiGHS stops.
        error = _TOLERANCE * (np.abs(self.costs).sum() + 10)
        if status != _OPTIMAL or error > 1:
            return best, False
        if _multiples_of_step_above(problem.terms.values, 2 * error * self.unit):
            return best, True
        return self._among_near_ties(best, error)

    def _among_near_ties(self, best: np.ndarray, error: float) -> tuple[np.ndarray, bool]:
        """List every state that HiGHS cannot tell from `best`, and compare them exactly."""
        problem, ties = self.problem, best[None]
        near = LinearConstraint(self.costs[None], ub=problem.energies(best) / self.unit + error)
        for _ in range(_MAX_NEAR_TIES):
            # Each of these constraints rules out one state that is listed already, and no other.
            signs = np.pad(2.0 * ties - 1, ((0, 0), (0, len(self.costs) - problem.size)))
            new = LinearConstraint(signs, ub=ties.sum(axis=1) - 1)
            status, found = self._run([near, new], gap=1)
            if not found:
                break
            ties = np.vstack([ties, *found])
        return best_state(problem, ties), status == _INFEASIBLE

    def _run(self, more: list[LinearConstraint], gap: float) -> tuple[int, list[np.ndarray]]:
        """The status of HiGHS under `more` constraints, and a list of its state, if it found one.

        It stops within the relative `gap` of the optimum, so a gap of 1 asks for little more than
        a feasible state.
        """
        size = self.problem.size
        limits = {"time_limit": max(self.deadline - time.monotonic(), 0), "node_limit": self.nodes}
        found = milp(
            self.costs,
            integrality=np.arange(len(self.costs)) < size,
            bounds=Bounds(0, 1),
            constraints=self.constraints + more,
            options={"mip_rel_gap": gap, **limits},
        )
        return found.status, [] if found.x is None else [found.x[:size] > 0.5]


def _multiples_of_step_above(values: np.ndarray, distance: float) -> bool:
    """Whether all values are whole multiples of one step that is larger than `distance`.

    Then so are their sums, and any two energies are either equal or over `distance` apart.
    """
    divisor = 0.0
    for value in np.unique(np.abs(values)).tolist():
        while value:  # Euclid's algorithm, in which fmod never rounds
            divisor, value = value, math.fmod(divisor, value)
        if 0 < divisor <= distance:
            return False
    return True


def _clique_cover(conflicts: np.ndarray) -> np.ndarray:
    """Cliques that between them hold every edge, each as a mask of the vertices.

    On a dense graph, HiGHS takes half as long with a constraint for each clique as for each edge.
    """
    uncovered = conflicts.copy()
    cliques = []
    for vertex in range(len(conflicts)):
        while uncovered[vertex].any():
            # Grow a clique, each time by the vertex that adds the most uncovered edges.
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
