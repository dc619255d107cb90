"""The quadratic assignment problem, in Koopmans-Beckmann form with several terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linear_sum_assignment

from qfr.errors import InputError

MAX_NODES = 1000
MAX_LAWLER_NODES = 70


@dataclass(frozen=True, eq=False)
class Assignment:
    """Minimise sum_l,i,j first[l, i, j] second[l, p[i], p[j]] + sum_i linear[i, p[i]] over p."""

    first: np.ndarray
    second: np.ndarray
    linear: np.ndarray

    @property
    def size(self) -> int:
        return len(self.linear)

    def cost(self, permutation: np.ndarray) -> float:
        moved = self.second[:, permutation[:, None], permutation]
        return float(
            np.vdot(self.first, moved) + self.linear[np.arange(self.size), permutation].sum()
        )

    def gradient(self, soft: np.ndarray) -> np.ndarray:
        """The cost's gradient at a relaxed permutation matrix, in O(terms n^3)."""
        left, right = self.factors
        size = self.size
        return (left.reshape(-1, size) @ soft).reshape(size, -1) @ right.reshape(
            size, -1
        ).T + self.linear

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """U[i, f, j] and V[a, f, b] with gradient[i, a] = sum U[i, f, j] X[j, b] V[a, f, b].

        A term needs two factors, unless one of its matrices is symmetric or antisymmetric.
        """
        first, second = self.first, self.second
        turned = first.transpose(0, 2, 1), second.transpose(0, 2, 1)
        sign = (first == turned[0]).all(axis=(1, 2)) * 1.0
        sign = np.where(sign, sign, -1.0 * (first == -turned[0]).all(axis=(1, 2)))
        left = np.concatenate([first, turned[0][sign == 0]])
        right = np.concatenate([second + sign[:, None, None] * turned[1], turned[1][sign == 0]])
        return np.ascontiguousarray(left.transpose(1, 0, 2)), np.ascontiguousarray(
            right.transpose(1, 0, 2)
        )

    def lawler(self, pairs: np.ndarray | None = None) -> np.ndarray:
        """The symmetric K with cost = x^T K x, where x[k] says whether pairs[k] = (i, p[i]).

        By default the pairs are all n^2, row by row. Entries that no permutation uses are zero.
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


def clashes(pairs: np.ndarray) -> np.ndarray:
    """Which two different assignments (i, a) share a node."""
    i, a = pairs.T
    return (i[:, None] == i) != (a[:, None] == a)


def nearest_permutation(scores: np.ndarray) -> np.ndarray:
    """The permutation with the largest total score."""
    return linear_sum_assignment(scores, maximize=True)[1]
