"""An assignment problem as a QUBO, with one variable for each candidate assignment.

Two candidates that share a node or a place conflict, and each chosen one earns a reward, so that
the best state places every node.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.keywords import explicit
from qfr._util.limits import MAX_VARIABLES
from qfr._util.validation import as_number, as_real_square
from qfr.errors import InputError
from qfr.optimize.assignment.problem import Assignment, clashes, nearest_permutation
from qfr.optimize.assignment.relaxations import graduated_assignment
from qfr.optimize.problem import Problem


@dataclass(frozen=True, eq=False)
class AssignmentQubo:
    """An assignment problem written as a QUBO. `assignment_qubo` makes one.

    Attributes:
        assignment: The problem that it stands for.
        pairs: Variable k says whether node pairs[k, 0] goes to place pairs[k, 1].
        problem: The QUBO, in which two variables that share a node or a place conflict.

    Examples:
        >>> import numpy as np
        >>> from qfr.optimize.assignment import Assignment, assignment_qubo
        >>> qubo = assignment_qubo(Assignment(np.ones((1, 2, 2)), np.ones((1, 2, 2)), np.eye(2)))
        >>> qubo.decode([0, 1, 1, 0]).tolist()
        [1, 0]
    """

    assignment: Assignment
    pairs: np.ndarray
    problem: Problem

    def decode(self, state: np.ndarray) -> np.ndarray:
        """Read a solution of the QUBO as a permutation.

        Args:
            state: A 0 or 1 for each variable, with no conflict.

        Returns:
            Each node's place. A node that the state leaves out gets a cheap free one.
        """
        chosen = np.zeros_like(self.assignment.linear)
        chosen[tuple(self.pairs[np.asarray(state, bool)].T)] = 1
        costs = self.assignment.gradient(chosen)
        # The bonus for keeping a chosen pair outweighs any difference in the costs.
        bonus = 2 * len(chosen) * (np.ptp(costs) or 1)
        return nearest_permutation(bonus * chosen - costs)


@explicit
def assignment_qubo(
    assignment: Assignment, candidates: float | ArrayLike | None = None
) -> AssignmentQubo:
    """Write the QUBO whose minimum is the cheapest permutation among the candidates.

    Args:
        assignment: The problem, for example from `KBGMw.problem`.
        candidates: None for all n^2 assignments, a Boolean n x n mask, or how many to keep per
            node on average, by the scores of a classical relaxation.

    Returns:
        The QUBO, with what is needed to read its solutions.

    Examples:
        >>> import numpy as np, qfr
        >>> nothing = np.zeros((1, 2, 2))
        >>> qubo = assignment_qubo(Assignment(nothing, nothing, np.array([[3.0, 1], [1, 3]])))
        >>> qubo.decode(qfr.solve_qubo(qubo.problem.qubo(), "exact").value)
        array([1, 0])
    """
    assignment = assignment.balanced()
    size = assignment.size
    # Stopped early, the relaxation still spreads its scores over all the plausible places.
    scores = graduated_assignment(assignment, steps=8, final_beta=2.5, inertia=0)
    if candidates is None:
        mask = np.ones((size, size), bool)
    elif np.ndim(candidates):
        mask = as_real_square(candidates, "candidates", size) != 0
    else:
        count = round(as_number(candidates, "candidates", 1) * size)
        # One whole permutation goes first, so that the candidates hold one.
        priorities = scores + np.eye(size)[nearest_permutation(scores)]
        mask = np.zeros((size, size), bool)
        mask.flat[np.argsort(-priorities, axis=None)[:count]] = True
    if mask.shape != scores.shape:
        raise InputError(f"candidates must be {size}x{size}, not of shape {mask.shape}")
    # A good permutation. The bonus outweighs all scores, so it keeps to the candidates if it can.
    nodes, good = np.arange(size), nearest_permutation(scores + 2 * size * mask)
    if not mask[nodes, good].all():
        raise InputError("the candidates hold no one-to-one matching of all the nodes")
    if mask.sum() > MAX_VARIABLES:
        raise InputError(
            f"{mask.sum()} candidates are past the QUBO limit of {MAX_VARIABLES}; keep fewer"
        )

    pairs = np.argwhere(mask)
    costs, conflicts = assignment.lawler(pairs), clashes(pairs)
    # Every permutation places each two nodes somewhere. So subtracting the least that those two can
    # cost shifts all permutations alike. A node's candidates are consecutive, from its `starts` on.
    node_of, starts = pairs[:, 0], np.searchsorted(pairs[:, 0], nodes)
    cheapest = np.where(conflicts, np.inf, costs)
    for axis in (0, 1):
        cheapest = np.minimum.reduceat(cheapest, starts, axis)
    costs = np.where(conflicts, 0, costs - cheapest[np.ix_(node_of, node_of)])
    # Costs are now never negative, so a reward above any one permutation's cost makes it pay
    # to place every node.
    in_good = pairs[:, 1] == good[node_of]
    good_cost = costs[np.ix_(in_good, in_good)].sum()
    # The margin makes it strictly larger, even where that cost is 0. A far larger reward would hide
    # the costs from QAOA.
    reward = 1.05 * good_cost + 0.5 * costs.mean() * size
    if reward == 0:
        reward = 1.0
    return AssignmentQubo(
        assignment, pairs, Problem(costs - reward * np.eye(len(pairs)), conflicts)
    )
