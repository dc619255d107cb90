"""The one kind of problem that every solver takes: a QUBO, with pairs that exclude each other.

Searches work on `matrix`, in floating point. Whatever decides which state is best, or whether it is
optimal, works on `terms`, in exact arithmetic, so that a 1 still counts beside 1e200.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_array, as_choice, as_number
from qfr.circuits.qaoa.qubo import (
    Terms,
    as_edges,
    as_qubo,
    energy_table,
    is_graph,
    labels_of,
    quadratic_form,
    require_no_overflow,
)
from qfr.errors import InputError
from qfr.optimize.local_search import descend

#: Any penalty above 1 keeps the optimum. A large one raises barriers that solvers rarely cross.
DEFAULT_PENALTY = 1.5
# The relative error of a sum of a few thousand coefficients, as NumPy adds them.
_ROUNDING = 16 * np.finfo(float).eps


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise x^T matrix x over 0/1 vectors that choose no two variables in `conflicts`.

    Attributes:
        matrix: Real and symmetric.
        conflicts: Boolean and symmetric. A variable in conflict with itself is never chosen.
        penalty: What a conflict costs in `qubo()`, in units of the most that a variable can gain.
        constants: The constant term of a dimod model or Ising operator, in parts that add exactly.
        given: The user's own coefficients, where writing them as `matrix` may have rounded.
        labels: The variables' names, unless they are 0 to n - 1.

    Examples:
        >>> from qfr.optimize import Problem
        >>> path = Problem.from_graph([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
        >>> path.greedy().tolist(), path.energy([1, 0, 1]), path.energy([1, 1, 0])
        ([True, False, True], -2.0, inf)
    """

    matrix: np.ndarray
    conflicts: np.ndarray
    penalty: float = DEFAULT_PENALTY
    constants: tuple[float, ...] = ()
    given: Terms | None = None
    labels: tuple[Hashable, ...] | None = None

    @classmethod
    def from_qubo(cls, Q: Any, conflicts: Any = None) -> Problem:
        """The problem that `solve_qubo` solves.

        Args:
            Q: A square matrix, a dimod model, or a `SparsePauliOp` of Z and ZZ terms.
            conflicts: An adjacency matrix or a networkx graph, of pairs that exclude each other.

        Returns:
            The problem.

        Examples:
            >>> from qfr.optimize import Problem
            >>> Problem.from_qubo([[-1, 3], [0, -2]]).matrix.tolist()
            [[-1.0, 1.5], [1.5, -2.0]]
        """
        matrix, constants, terms, labels = as_qubo(Q)
        edges = np.zeros(matrix.shape, bool)
        if conflicts is not None:
            edges = as_edges(conflicts, "conflicts", labels or range(len(matrix)))
        # Making the matrix symmetric adds Q[i, j] to Q[j, i], which may round.
        if terms is None and ((matrix != matrix.T) & (matrix != 0) & (matrix.T != 0)).any():
            terms = Terms.of(matrix)
        symmetric = np.where(edges, 0, matrix / 2 + matrix.T / 2)
        return cls(symmetric, edges, DEFAULT_PENALTY, constants, terms, labels)

    @classmethod
    def from_graph(
        cls,
        adjacency: Any,
        weights: ArrayLike | Mapping[Any, float] | str | None = None,
        penalty: float | str | None = None,
    ) -> Problem:
        """The problem that `independent_set` solves: the energy is minus the set's weight.

        Args:
            adjacency: An adjacency matrix or a networkx graph.
            weights: As for `independent_set`.
            penalty: By default 1.5. "paper" is Neven's: the number of vertices.

        Returns:
            The problem.

        Examples:
            >>> from qfr.optimize import Problem
            >>> Problem.from_graph([[0, 1], [0, 0]], weights=[1, 2]).energy([0, 1])
            -2.0
        """
        edges = as_edges(adjacency, "the adjacency matrix")
        labels = labels_of(adjacency.nodes) if is_graph(adjacency) else None
        gains = np.ones(len(edges))
        if weights is not None and len(edges):
            gains = _vertex_weights(weights, adjacency, labels or range(len(edges)))
        if isinstance(penalty, str):
            as_choice(penalty, "penalty", ("paper",))
            penalty = max(len(edges), 2)
        penalty = DEFAULT_PENALTY if penalty is None else as_number(penalty, "penalty", low=1)
        require_no_overflow(np.array(penalty * float(gains.max(initial=1))), "the penalised QUBO")
        return cls(-np.diag(gains), edges, penalty, labels=labels)

    @property
    def size(self) -> int:
        """The number of variables."""
        return len(self.matrix)

    @cached_property
    def constrained(self) -> bool:
        """Whether there is any conflict."""
        return bool(self.conflicts.any())

    @cached_property
    def linear(self) -> bool:
        """Whether variables interact only through conflicts, as in an independent-set problem."""
        return np.count_nonzero(self.matrix) == np.count_nonzero(self.matrix.diagonal())

    @cached_property
    def resolution(self) -> float:
        """Two results of `energies` that are this close may differ by rounding alone."""
        return _ROUNDING * float(np.abs(self.matrix).sum())

    @cached_property
    def terms(self) -> Terms:
        """The coefficients that a feasible state can pay, with nothing rounded."""
        terms = Terms.of(self.matrix) if self.given is None else self.given
        return terms.where(~self.conflicts[terms.rows, terms.columns])

    @cached_property
    def feasible(self) -> np.ndarray:
        """Whether each of the 2^n states is free of conflicts. Variable 0 is the lowest bit."""
        if not self.constrained:
            return np.ones(2**self.size, bool)
        return energy_table(self.conflicts.astype(float)) == 0

    @cached_property
    def optima(self) -> np.ndarray:
        """Every optimal state as a bit mask, found by listing all 2^n in exact arithmetic."""
        # `lowest` calls the function on parts of the coefficients that add exactly.
        if not self.constrained:
            return self.terms.lowest(self.size, energy_table)
        masks = np.flatnonzero(self.feasible)
        return masks[self.terms.lowest(self.size, lambda matrix: energy_table(matrix)[masks])]

    def qubo(self) -> np.ndarray:
        """The unconstrained problem with the same minimum, for solvers that keep no constraint.

        Returns:
            An upper-triangular Q.

        Examples:
            >>> from qfr.optimize import Problem
            >>> Problem.from_graph([[0, 1], [0, 0]]).qubo().tolist()
            [[-1.0, 1.5], [0.0, -1.0]]
        """
        couplings = 2 * (self.matrix - np.diag(self.matrix.diagonal()))
        gains = -(self.matrix.diagonal() + np.minimum(couplings, 0).sum(axis=1))
        # A conflict must cost more than any one variable can gain.
        largest_gain = gains.max(initial=0)
        cost = self.penalty * largest_gain if largest_gain > 0 else self.penalty
        return np.triu(couplings + cost * self.conflicts) + np.diag(self.matrix.diagonal())

    def energy(self, state: ArrayLike) -> float:
        """One state's energy with the constant term, rounded only once.

        Args:
            state: A 0 or 1 for each variable.

        Returns:
            The energy; infinite if a conflict is chosen.

        Examples:
            >>> from qfr.optimize import Problem
            >>> Problem.from_qubo([[1e20, 1], [0, -1e20]]).energy([1, 1])
            1.0
        """
        x = np.asarray(state, bool)
        if x.shape != (self.size,) or (x != np.asarray(state)).any():
            raise InputError(f"state must hold a 0 or 1 for each of the {self.size} variables")
        if self.conflicts[np.ix_(x, x)].any():
            return math.inf
        return math.fsum(np.append(self.terms.paid_by(x), self.constants))

    def energies(self, states: np.ndarray) -> np.ndarray:
        """x^T matrix x for many states at once, without the constant term.

        Args:
            states: An array whose last axis is the variables.

        Returns:
            The energies; infinite where a conflict is chosen.

        Examples:
            >>> import numpy as np
            >>> from qfr.optimize import Problem
            >>> Problem.from_qubo([[-1, 3], [0, -2]]).energies(np.eye(2)).tolist()
            [-1.0, -2.0]
        """
        x = states.astype(float)
        return np.where(self._has_conflict(x), np.inf, quadratic_form(x, self.matrix))

    def best(self, states: np.ndarray) -> np.ndarray:
        """Which feasible states have the least energy, in exact arithmetic.

        Args:
            states: A state in each row.

        Returns:
            Their row numbers; none if no row is feasible.

        Examples:
            >>> import numpy as np
            >>> from qfr.optimize import Problem
            >>> Problem.from_qubo(np.diag([-1e20, -1])).best(np.array([[1, 0], [1, 1]])).tolist()
            [1]
        """
        x = states.astype(float)
        rows = np.flatnonzero(~self._has_conflict(x))
        if len(rows) < 2:
            return rows
        return rows[self.terms.lowest(self.size, partial(quadratic_form, x[rows]))]

    def repair(self, states: np.ndarray) -> np.ndarray:
        """Each state without its conflicts, then improved by single flips until none helps.

        Conflicts are dropped from the most conflicted variable down. Flips go by their gain per
        variable that they rule out, so from the empty set this is the usual greedy algorithm.

        Args:
            states: A state in each row.

        Returns:
            The repaired rows, as Booleans.

        Examples:
            >>> import numpy as np
            >>> from qfr.optimize import Problem
            >>> Problem.from_graph(np.eye(3, k=1)).repair(np.ones((1, 3))).tolist()
            [[True, False, True]]
        """
        if states.ndim != 2 or states.shape[1] != self.size:
            raise InputError(
                f"states must be rows of {self.size} values, not of shape {states.shape}"
            )
        allowed = ~self.conflicts.diagonal()
        x = np.ascontiguousarray(states.astype(bool) & allowed)
        # Each variable has its own threshold, so that a huge coefficient hides no small one.
        thresholds = np.where(allowed, -_ROUNDING * np.abs(self.matrix).sum(axis=1), -np.inf)
        # Numba would compile again for any other type or layout.
        matrix = np.ascontiguousarray(self.matrix, float)
        descend(x, matrix, np.ascontiguousarray(self.conflicts, bool), thresholds)
        return x

    def greedy(self) -> np.ndarray:
        """The state that repair reaches from all zeros.

        Returns:
            A Boolean for each variable.

        Examples:
            >>> from qfr.optimize import Problem
            >>> Problem.from_qubo([[-1, 3], [0, -2]]).greedy().tolist()
            [False, True]
        """
        state = np.zeros(self.size, bool)
        # Variables that interact with nothing are settled at once: repair takes a pass for each.
        alone = np.zeros(self.size, bool)
        if self.linear:
            alone[:] = ~self.conflicts.any(axis=0)
        state[alone] = self.matrix.diagonal()[alone] < 0
        rest = np.flatnonzero(~alone)
        state[rest] = self.restrict(rest).repair(np.zeros((1, len(rest))))[0]
        return state

    def restrict(self, free: np.ndarray, state: np.ndarray | None = None) -> Problem:
        """The problem on some of the variables, without the constant term.

        Args:
            free: Their indices.
            state: The values at which the others are held; by default, 0. A free variable that
                conflicts with a chosen one of them is then in conflict with itself.

        Returns:
            The smaller problem, with no labels. With a `state`, its coefficients may have rounded.

        Examples:
            >>> import numpy as np
            >>> from qfr.optimize import Problem
            >>> Problem.from_qubo([[-1, 3], [0, -2]]).restrict([0], np.array([0, 1])).matrix
            array([[2.]])
        """
        block = np.ix_(free, free)
        matrix, conflicts, given = self.matrix[block], self.conflicts[block], None
        if state is not None:
            held = np.setdiff1d(np.flatnonzero(state), free)
            matrix += np.diag(2 * self.matrix[np.ix_(free, held)].sum(axis=1))
            conflicts |= np.diag(self.conflicts[np.ix_(free, held)].any(axis=1))
        elif self.given is not None:
            # Each variable's number in the smaller problem, or -1 if it is not in it.
            place = np.full(self.size, -1)
            place[free] = np.arange(len(free))
            given = Terms(place[self.given.rows], place[self.given.columns], self.given.values)
            given = given.where((given.rows >= 0) & (given.columns >= 0))
        return Problem(matrix, conflicts, self.penalty, given=given)

    def _has_conflict(self, x: np.ndarray) -> np.ndarray:
        if not self.constrained:
            return np.zeros(x.shape[:-1], bool)
        return quadratic_form(x, self.conflicts) > 0


def best_state(problem: Problem, states: np.ndarray) -> np.ndarray:
    """The first of the rows with the least energy. At least one row must be feasible."""
    return states[problem.best(states)[0]]


def _vertex_weights(weights: Any, graph: Any, vertices: Any) -> np.ndarray:
    """The weights in the order of `vertices`, from any form that `independent_set` takes."""
    if isinstance(weights, str):
        if not is_graph(graph):
            raise InputError("weights can be an attribute's name only for a networkx graph")
        weights = dict(graph.nodes.data(weights))
    if isinstance(weights, Mapping):
        if missing := [vertex for vertex in vertices if weights.get(vertex) is None]:
            raise InputError(f"vertex {missing[0]!r} has no weight")
        weights = [weights[vertex] for vertex in vertices]
    gains = as_array(weights, "weights", real=True)
    if gains.shape not in ((len(vertices),), (1, len(vertices))) or gains.min() < 0:
        raise InputError(f"weights must be {len(vertices)} positive numbers or zeros")
    return require_no_overflow(gains.ravel(), "weights")
