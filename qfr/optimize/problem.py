"""The one kind of problem that every solver takes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_array, as_choice, as_number, as_real_square
from qfr.circuits.qaoa import MAX_VARIABLES, as_edges
from qfr.errors import InputError

DEFAULT_PENALTY = 1.5


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise x^T matrix x over 0/1 vectors that choose no two variables in `conflicts`.

    `matrix` is symmetric. Solvers that cannot keep a constraint get `qubo()`, in which a conflict
    costs `penalty` times the most that one variable can gain.
    """

    matrix: np.ndarray
    conflicts: np.ndarray
    penalty: float = DEFAULT_PENALTY

    @classmethod
    def from_qubo(cls, Q: ArrayLike, conflicts: ArrayLike | None = None) -> "Problem":
        matrix = as_real_square(Q, "Q", MAX_VARIABLES)
        given = np.zeros(matrix.shape) if conflicts is None else conflicts
        edges = as_conflicts(given, "conflicts", matrix.shape)
        return cls(np.where(edges, 0, matrix / 2 + matrix.T / 2), edges)

    @classmethod
    def from_graph(
        cls,
        adjacency: ArrayLike,
        weights: ArrayLike | None = None,
        penalty: float | str = DEFAULT_PENALTY,
    ) -> "Problem":
        """The heaviest independent set. penalty="paper" is Neven's: the number of vertices."""
        edges = as_conflicts(adjacency, "the adjacency matrix")
        gains = np.ones(len(edges))
        if weights is not None and len(edges):
            gains = as_array(weights, "weights", real=True)
            if gains.shape != (len(edges),) or gains.min() <= 0:
                raise InputError(f"weights must be {len(edges)} positive numbers")
        if isinstance(penalty, str):
            as_choice(penalty, "penalty", ("paper",))
            penalty = max(len(edges), 2)
        return cls(-np.diag(gains), edges, as_number(penalty, "penalty", 1))

    @property
    def size(self) -> int:
        return len(self.matrix)

    @cached_property
    def constrained(self) -> bool:
        return bool(self.conflicts.any())

    @cached_property
    def linear(self) -> bool:
        """Whether variables interact only through conflicts, as in an independent-set problem."""
        return np.count_nonzero(self.matrix) == np.count_nonzero(self.matrix.diagonal())

    @cached_property
    def resolution(self) -> float:
        """Energies closer than this count as equal."""
        return 1e-12 * float(np.abs(self.matrix).sum())

    def qubo(self) -> np.ndarray:
        """The upper-triangular Q of the unconstrained problem with the same minimum."""
        couplings = 2 * (self.matrix - np.diag(self.matrix.diagonal()))
        gains = -(self.matrix.diagonal() + np.minimum(couplings, 0).sum(axis=1))
        cost = self.penalty * (gains.max(initial=0) or 1)
        return np.triu(couplings + cost * self.conflicts) + np.diag(self.matrix.diagonal())

    def energies(self, states: np.ndarray) -> np.ndarray:
        """x^T matrix x along the last axis; infinite where a conflict is chosen."""
        x = states.astype(float)
        clashes = np.sum((x @ self.conflicts) * x, axis=-1)
        return np.where(clashes > 0, np.inf, np.sum((x @ self.matrix) * x, axis=-1))

    def repair(self, states: np.ndarray) -> np.ndarray:
        """Each row without its conflicts, then improved by single flips until none helps.

        Conflicts are dropped from the most conflicted variable down. Flips go by their gain per
        variable that they rule out, so from the empty set this is the usual greedy algorithm.
        """
        x = states.astype(bool)
        edges = self.conflicts.astype(float)
        blocked = x @ edges
        rows = np.arange(len(x))
        while self.size and (clashes := blocked * x).any():
            worst, active = clashes.argmax(axis=1), rows[clashes.any(axis=1)]
            x[active, worst[active]] = False
            blocked[active] -= edges[worst[active]]
        diagonal = self.matrix.diagonal()
        fields = 2 * x @ self.matrix
        while self.size:
            change = np.where(x, diagonal - fields, diagonal + fields)
            helps = (change < -self.resolution) & (blocked == 0)
            active = rows[helps.any(axis=1)]
            if not len(active):
                break
            rivals = helps[active] @ edges if self.constrained else 0
            best = np.where(helps[active], change[active] / (1 + rivals), 0).argmin(axis=1)
            signs = np.where(x[active, best], -1, 1)[:, None]
            x[active, best] ^= True
            fields[active] += 2 * signs * self.matrix[best]
            blocked[active] += signs * edges[best]
        return x

    def greedy(self) -> np.ndarray:
        state = np.zeros(self.size, bool)
        # Variables that interact with nothing would each take a whole pass.
        alone = ~self.conflicts.any(axis=0) & self.linear
        state[alone] = self.matrix.diagonal()[alone] < -self.resolution
        rest = np.flatnonzero(~alone)
        state[rest] = self.restrict(rest).repair(np.zeros((1, len(rest))))[0]
        return state

    def restrict(self, free: np.ndarray, state: np.ndarray | None = None) -> "Problem":
        """The problem on the variables `free`, with the others held as in `state`, or at 0."""
        block = np.ix_(free, free)
        matrix = self.matrix[block]
        if state is not None:
            held = np.setdiff1d(np.flatnonzero(state), free)
            matrix += np.diag(2 * self.matrix[np.ix_(free, held)].sum(axis=1))
        return Problem(matrix, self.conflicts[block], self.penalty)


def as_conflicts(
    adjacency: ArrayLike, name: str, shape: tuple[int, ...] | None = None
) -> np.ndarray:
    """The edges of a graph in which no vertex is joined to itself."""
    edges = as_edges(adjacency, name, shape)
    if edges.diagonal().any():
        raise InputError(f"{name} joins vertex {edges.diagonal().argmax()} to itself")
    return edges
