"""The quadratic assignment problem, in Koopmans-Beckmann form with several terms.

Nodes are assigned to places. Graph matching poses a term for each feature of an edge, and
`solve_qap` a single one. `Assignment` has the cost, and the other forms of it that solvers use.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from qfr.errors import InputError

# At this size the n^2 by n^2 matrix of Lawler's form takes 200 MB.
MAX_LAWLER_NODES = 70
#: Stands for an infinite cost in compiled loops, which may assume that no infinity occurs.
HUGE = 1e200
#: From this many terms on, a problem is treated as a graph matching with rich features.
MANY_TERMS = 6
# Such a problem is searched several times faster on a table of its n^4 couplings than on its terms,
# until building the table takes as long as it saves.
_MAX_TABULATED_NODES = 36
# The binary exponent that stands for a matrix of zeros. It is far below any float's.
_ZERO_EXPONENT = -5000


@dataclass(frozen=True, eq=False)
class Assignment:
    """Minimise sum_l,i,j first[l, i, j] second[l, p[i], p[j]] + sum_i linear[i, p[i]] over p.

    Attributes:
        first: A (terms, n, n) stack, between the nodes.
        second: A (terms, n, n) stack, between the places that the nodes can take.
        linear: The (n, n) cost of each node in each place.
        resolution: Costs this close count as equal, where the matrices were themselves rounded.

    Examples:
        >>> import numpy as np
        >>> flows, distances = np.array([[[0.0, 5], [1, 0]]]), np.array([[[0.0, 3], [2, 0]]])
        >>> problem = Assignment(flows, distances, np.zeros((2, 2)))
        >>> problem.cost(np.array([0, 1])), problem.cost(np.array([1, 0]))
        (17.0, 13.0)
    """

    first: np.ndarray
    second: np.ndarray
    linear: np.ndarray
    resolution: float = 0.0

    @property
    def size(self) -> int:
        """The number of nodes, which is also the number of places."""
        return len(self.linear)

    def cost(self, permutation: np.ndarray) -> float:
        """The cost of putting node i in place `permutation[i]`."""
        moved = self._moved(permutation)
        alone = self.linear[np.arange(self.size), permutation]
        total = float(np.vdot(self.first, moved) + alone.sum())
        if self.resolution:  # the matrices are rounded already, so an exact sum would gain nothing
            return total
        # An exact sum is worth its time only where cancellation costs over three digits.
        if abs(self.first * moved).sum() + abs(alone).sum() <= 1e3 * abs(total):
            return total
        return math.fsum(self._summands(permutation))

    def excess(self, permutation: np.ndarray, other: np.ndarray) -> float:
        """How much more `permutation` costs than `other`, with no rounding before the end."""
        if np.array_equal(permutation, other):
            return 0.0
        return math.fsum(np.concatenate([self._summands(permutation), -self._summands(other)]))

    def gradient(self, soft: np.ndarray) -> np.ndarray:
        """The cost's gradient at a relaxed permutation matrix, in O(terms n^3).

        It steers searches, and has the precision of `factors`.
        """
        (left, right), size = self.factors, self.size
        spread = left.reshape(-1, size) @ soft.astype(left.dtype)
        return spread.reshape(size, -1) @ right.reshape(size, -1).T + self.linear

    def balanced(self) -> Assignment:
        """The same problem, scaled by a power of two if its numbers are very large or small."""
        # The binary exponent of each part's largest entry, and then of the largest cost. Those of
        # floats run from -1022 to 1023.
        first, second, linear = (
            math.frexp(np.abs(part).max())[1] if part.any() else _ZERO_EXPONENT
            for part in (self.first, self.second, self.linear)
        )
        top = max(first + second, linear)
        if top + 2 * math.log2(self.size) + math.log2(len(self.first) + 1) > 1023:
            raise InputError("the costs would overflow; divide the matrices by a constant")
        all_zero = top <= _ZERO_EXPONENT / 2
        if top < -900 and not all_zero:
            raise InputError("the costs would underflow; multiply the matrices by a constant")
        # Single precision, which `factors` may use, holds the square of a number below 2^60.
        if max(first, second, abs(top)) < 60:
            return self
        return Assignment(
            np.ldexp(self.first, second - top),
            np.ldexp(self.second, -second),
            np.ldexp(self.linear, -top),
            math.ldexp(self.resolution, -top),
        )

    @cached_property
    def dummies(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes, and the places, that never cost anything: dummies that pad a problem."""
        nodes, places = (
            ~(stack.any(axis=(0, 1)) | stack.any(axis=(0, 2)) | linear.any(axis=1))
            for stack, linear in ((self.first, self.linear), (self.second, self.linear.T))
        )
        return np.asarray(nodes), np.asarray(places)

    @cached_property
    def couplings(self) -> np.ndarray:
        """H with gradient[i, a] = sum H[i, j, a, b] X[j, b]. Empty where the terms are quicker."""
        if self.size > _MAX_TABULATED_NODES or len(self.first) < MANY_TERMS:
            return np.empty((0,) * 4, np.float32)
        return np.tensordot(*self.factors, (1, 1))

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """U[i, f, j] and V[a, f, b] with gradient[i, a] = sum U[i, f, j] X[j, b] V[a, f, b].

        A term needs two factors, unless its first matrix is symmetric or antisymmetric. With
        many terms they are in single precision, which saves a third of the time.
        """
        kind = np.float32 if len(self.first) >= MANY_TERMS else float
        first, second = self.first.astype(kind), self.second.astype(kind)
        symmetric = (first == first.mT).all(axis=(1, 2))
        antisymmetric = (first == -first.mT).all(axis=(1, 2))
        # The gradient is A X B^T + A^T X B, which for A^T = sign A is A X (B + sign B^T)^T.
        sign = np.select([symmetric, antisymmetric], [1, -1], 0).astype(kind)
        left = np.concatenate([first, first.mT[sign == 0]])
        right = np.concatenate([second + sign[:, None, None] * second.mT, second.mT[sign == 0]])
        return left.transpose(1, 0, 2).copy(), right.transpose(1, 0, 2).copy()

    def lawler(self, pairs: np.ndarray | None = None) -> np.ndarray:
        """Lawler's form: the symmetric K with cost = x^T K x, where x[k] = 1 if pairs[k] is chosen.

        A pair (i, a) is chosen if node i is in place a. By default the pairs are all n^2, row by
        row. Entries that no permutation uses are zero.
        """
        if pairs is None:
            if self.size > MAX_LAWLER_NODES:
                raise InputError(
                    f"this solver needs the n^2 by n^2 matrix, which is limited to "
                    f"{MAX_LAWLER_NODES} nodes, not {self.size}; use the default solver"
                )
            pairs = np.argwhere(np.ones_like(self.linear))
            matrix = np.tensordot(self.first, self.second, (0, 0)).transpose(0, 2, 1, 3)
            matrix = matrix.reshape(len(pairs), -1)
        else:
            i, a = pairs.T
            matrix = np.zeros((len(pairs),) * 2)
            for one, other in zip(self.first, self.second, strict=True):
                matrix += one[np.ix_(i, i)] * other[np.ix_(a, a)]
        matrix = np.where(clashes(pairs), 0, (matrix + np.transpose(matrix)) / 2)
        return matrix + np.diag(self.linear[tuple(pairs.T)])

    def _moved(self, permutation: np.ndarray) -> np.ndarray:
        """second[l, p[i], p[j]], for every l, i and j."""
        entries = permutation[:, None] * self.size + permutation
        return self.second.reshape(len(self.second), -1).take(entries, axis=1)

    def _summands(self, permutation: np.ndarray) -> np.ndarray:
        """Numbers that add up to the cost exactly."""
        products = _halves(self.first)[:, None] * _halves(self._moved(permutation))
        return np.append(products[products != 0], self.linear[np.arange(self.size), permutation])


def is_plain_qap(problem: Assignment) -> bool:
    """Whether it is one pair of matrices with no linear part, as `solve_qap` is given."""
    return len(problem.first) == 1 and not problem.linear.any()


def clashes(pairs: np.ndarray) -> np.ndarray:
    """Whether each two different assignments (i, a) share their node or their place."""
    i, a = pairs.T
    return (i[:, None] == i) != (a[:, None] == a)


def nearest_permutation(scores: np.ndarray) -> np.ndarray:
    """The permutation with the largest total score."""
    return linear_sum_assignment(scores, maximize=True)[1]


def _halves(numbers: np.ndarray) -> np.ndarray:
    """Dekker's split into two parts of 26 bits, whose products need no rounding."""
    mantissa, exponent = np.frexp(numbers)
    high = np.ldexp(np.rint(mantissa * 2**26), exponent - 26)
    return np.array([high, numbers - high])
