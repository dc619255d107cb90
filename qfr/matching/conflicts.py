"""Candidate matches, and the graph of conflicts between them (Neven, Rose and Macready)."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.spatial.distance import cdist

from qfr._util.validation import as_choice, as_count, as_number
from qfr.circuits.qaoa import MAX_VARIABLES
from qfr.matching.descriptors import LabelledGraph
from qfr.optimize import Problem
from qfr.optimize.problem import DEFAULT_PENALTY

T_FEAT = 0.8
T_GEOM = 0.0
LIMIT = 800
# Views and orientations find one blob many times. Points this near, in working pixels, are one.
_SAME = 3.0
_RIVAL_DISTANCE = 10.0
_MAX_RATIO = 0.85
# Residuals at which the geometric consistency falls to zero.
_DISPLACEMENT = 0.5
_JITTER = 3.0
_SHAPE = 1.0


@dataclass(frozen=True, eq=False)
class Candidates:
    """Row k of `pairs` joins a vertex of `first` to a vertex of `second`. The best come first."""

    first: LabelledGraph
    second: LabelledGraph
    pairs: np.ndarray
    similarities: np.ndarray

    def __len__(self) -> int:
        return len(self.pairs)

    @property
    def coordinates(self) -> np.ndarray:
        """Rows x1, y1, x2, y2."""
        left, right = self.pairs.T
        return np.hstack([self.first.points.positions[left], self.second.points.positions[right]])

    def subset(self, chosen: np.ndarray) -> "Candidates":
        return Candidates(self.first, self.second, self.pairs[chosen], self.similarities[chosen])

    def coincide(self) -> tuple[np.ndarray, np.ndarray]:
        """For each picture, which two candidates use the same point of it."""
        sides = zip((self.first, self.second), np.hsplit(self.coordinates, 2), strict=True)
        left, right = (cdist(at, at) < _SAME * graph.points.pixel for graph, at in sides)
        return left, right


@dataclass(frozen=True, eq=False)
class ConflictGraph:
    """A vertex for each candidate, and an edge between two that cannot both be right."""

    candidates: Candidates
    consistency: np.ndarray
    adjacency: np.ndarray

    def problem(self, penalty: float | str = DEFAULT_PENALTY, weighted: bool = False) -> Problem:
        """The independent-set problem; with `weighted`, each vertex counts by its similarity."""
        weights = self.candidates.similarities if weighted else None
        return Problem.from_graph(self.adjacency, weights, penalty)

    def qubo(self, penalty: float | str = DEFAULT_PENALTY, weighted: bool = False) -> np.ndarray:
        """Minus the weights on the diagonal, and above it the penalty for each edge."""
        return self.problem(penalty, weighted).qubo()


def candidates(
    first: LabelledGraph,
    second: LabelledGraph,
    t_feat: float = T_FEAT,
    limit: int = LIMIT,
    ranking: str = "ratio",
) -> Candidates:
    """Up to `limit` pairs of points whose features' scalar product is above `t_feat`.

    Each point of `first` offers its most similar point. "similarity" ranks the offers as the paper
    does, and has it offer its runner-up too. "ratio" ranks by how far the offer stands out from
    that runner-up (Lowe), which passes over repeated texture.
    """
    as_number(t_feat, "t_feat", 0, 1)
    limit = as_count(limit, "limit", 1, MAX_VARIABLES)
    as_choice(ranking, "ranking", ("ratio", "similarity"))
    if not (len(first.points) and len(second.points)):
        return Candidates(first, second, np.zeros((0, 2), int), np.zeros(0))
    partners, similarities = _two_nearest(first, second)
    offers = np.column_stack([np.tile(np.arange(len(first.points)), 2), partners.ravel()])
    every = Candidates(first, second, offers, similarities.ravel())
    scores = -every.similarities
    eligible = every.similarities > t_feat
    if ranking == "ratio":
        nearest, runner_up = np.sqrt(np.maximum(1 - similarities, 1e-9))
        scores = np.concatenate([nearest / runner_up, np.ones(len(nearest))])
        eligible &= scores < _MAX_RATIO
    order = np.flatnonzero(eligible)[np.argsort(scores[eligible], kind="stable")]
    best = every.subset(order[: min(5 * limit, MAX_VARIABLES)])
    repeats = np.triu(np.logical_and(*best.coincide()), 1).any(axis=0)
    return best.subset(np.flatnonzero(~repeats)[:limit])


def conflict_graph(found: Candidates, t_geom: float = T_GEOM) -> ConflictGraph:
    """Join candidates that share a point, or whose geometric consistency is below `t_geom`."""
    as_number(t_geom, "t_geom", -1, 1)
    consistency = geometric_consistency(found)
    adjacency = (consistency < t_geom) | np.logical_or(*found.coincide())
    np.fill_diagonal(adjacency, False)
    return ConflictGraph(found, consistency, adjacency)


def geometric_consistency(found: Candidates) -> np.ndarray:
    """From 1, for two candidates that one smooth map explains exactly, down to -1.

    Each candidate's two frames give a local affine map. The step between two points, carried by
    the mean of their maps, must be the step between their partners; this holds to second order
    for any smooth deformation. The maps themselves must agree in scale, rotation and slant.
    """
    left, right = found.pairs.T
    maps = found.second.points.frames[right] @ np.linalg.inv(found.first.points.frames[left])
    starts, ends = np.hsplit(found.coordinates, 2)
    residuals = []
    for source, target, local, pixel in (
        (starts, ends, maps, found.second.points.pixel),
        (ends, starts, np.linalg.inv(maps), found.first.points.pixel),
    ):
        squares = 0
        for axis in range(2):
            carried = local[:, axis] @ source.T
            carried -= carried.diagonal().copy()[:, None]
            squares += ((carried - carried.T) / 2 - (target[:, axis] - target[:, axis, None])) ** 2
        residuals.append(
            np.sqrt(squares) / (_DISPLACEMENT * cdist(target, target) + _JITTER * pixel)
        )
        flat = local.reshape(-1, 4)
        sizes = np.linalg.norm(flat, axis=1)
        residuals.append(cdist(flat, flat) / np.sqrt(np.outer(sizes, sizes)) / _SHAPE)
    return np.maximum(1 - reduce(np.maximum, residuals), -1)


def _two_nearest(first: LabelledGraph, second: LabelledGraph) -> tuple[np.ndarray, np.ndarray]:
    """For each point of `first`, its best partner and the best one elsewhere, with similarities."""
    x, y = second.points.positions.astype(np.float32).T
    reach = _RIVAL_DISTANCE * second.points.pixel
    partners, similarities = np.zeros((2, len(first.points)), int), np.zeros((2, len(first.points)))
    for start in range(0, len(first.points), 256):
        part = slice(start, start + 256)
        products = first.features[part] @ second.features.T
        for rank in range(2):
            best = partners[rank, part] = products.argmax(axis=1)
            similarities[rank, part] = products[np.arange(len(best)), best]
            if not rank:
                products[
                    (np.abs(x - x[best, None]) < reach) & (np.abs(y - y[best, None]) < reach)
                ] = 0
    return partners, similarities
