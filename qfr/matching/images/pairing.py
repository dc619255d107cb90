"""Candidate matches: the vertices of the conflict graph.

Points are paired by their features alone, and `conflicts.py` then judges the pairs by geometry.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice, as_count, as_number
from qfr.circuits.qaoa.qubo import MAX_VARIABLES
from qfr.errors import InputError
from qfr.matching.images.geometry import Poses, edge_labels, grid_cells
from qfr.matching.images.keypoints import turns_from_neighbours
from qfr.matching.images.labelled import LabelledGraph
from qfr.matching.images.neighbours import compressed, similarities, two_nearest
from qfr.matching.images.patches import align
from qfr.matching.images.points import ranks_within

#: The default for the most candidates. A conflict graph's time grows with the square of this.
LIMIT = 800
RANKINGS = ("ratio", "similarity", "paper")
# The default t_feat for qfr's own descriptors, whose unrelated vectors have similarities near it.
_T_FEAT = 0.8
# Points this near, in working pixels, are one point that two views or orientations found.
_SAME_POINT_PIXELS = 2.5
# Patches nearer than this many scales show mostly the same pixels. Other libraries' sizes can be a
# whole patch's, so their points must also be within this many working pixels.
_OVERLAP_SCALES, _OVERLAP_PIXELS = 4.0, 30.0
# The limit on the ratio of a best partner's distance to its runner-up's. It is looser than Lowe's
# 0.8, since the conflict graph removes wrong candidates.
_MAX_RATIO = 0.9
# This many pairs are ranked for each one that is wanted, since many are copies of one another.
_SHORTLIST = 4


@dataclass(frozen=True, eq=False)
class Candidates:
    """Pairs of points that may show the same thing, the best first.

    Attributes:
        first: The first picture's graph.
        second: The second picture's.
        pairs: Rows of a vertex of `first` and a vertex of `second`.
        similarities: The scalar product of each pair's features.
        corrections: For each pair, a 2 x 3 map within the second point's frame that makes it fit
            the first better. None if there are none.
        choices: For each pair, the range of vertices of `second` from which its partner was picked.
            None if from all.

    Examples:
        >>> from qfr.matching import LabelledGraph, candidates
        >>> graph = LabelledGraph.from_keypoints([[0, 0, 2, 0], [9, 9, 2, 0]], [[1, 0], [0, 1]])
        >>> candidates(graph, graph).pairs.tolist()
        [[0, 0], [1, 1]]
    """

    first: LabelledGraph
    second: LabelledGraph
    pairs: np.ndarray
    similarities: np.ndarray
    corrections: np.ndarray | None = None
    choices: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.pairs)

    @cached_property
    def poses(self) -> Poses:
        """Each pair's place and frame in both pictures, with the corrections made."""
        one, other = self.first.points, self.second.points
        left, right = self.pairs.T
        ends, end_frames = other.positions[right], other.frames[right]
        if self.corrections is not None:
            corrected = end_frames @ self.corrections
            ends, end_frames = ends + corrected[..., 2], corrected[..., :2]
        return Poses(one.positions[left], ends, one.frames[left], end_frames)

    @cached_property
    def working_poses(self) -> Poses:
        """`poses` in working pixels, which are those of the copies in which points were found."""
        one, other = self.first.points.pixel, self.second.points.pixel
        starts, ends, start_frames, end_frames = self.poses
        return Poses(starts / one, ends / other, start_frames / one, end_frames / other)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """Rows x1, y1, x2, y2."""
        return np.hstack([self.poses.starts, self.poses.ends])

    @property
    def frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's 2 x 2 frame in the first picture, and in the second."""
        return self.poses.start_frames, self.poses.end_frames

    def subset(self, chosen: np.ndarray) -> Candidates:
        """The candidates that some indices, or a mask, pick."""
        corrections = None if self.corrections is None else self.corrections[chosen]
        choices = None if self.choices is None else self.choices[chosen]
        pairs, products = self.pairs[chosen], self.similarities[chosen]
        return Candidates(self.first, self.second, pairs, products, corrections, choices)

    @cached_property
    def overlaps(self) -> tuple[np.ndarray, np.ndarray]:
        """For each picture, a matrix that says which two candidates show mostly the same pixels."""
        starts, ends, start_frames, end_frames = self.poses
        return _overlaps(starts, start_frames, self.first), _overlaps(ends, end_frames, self.second)

    def coincide(self) -> tuple[np.ndarray, np.ndarray]:
        """For each picture, a matrix that says which two candidates use the same point of it."""
        poses, partners = self.working_poses, self.pairs[:, 1]
        # A correction can move one use of a point away from another, so indices are compared too.
        same_partner = partners == partners[:, None]
        return _same_points(poses.starts), _same_points(poses.ends) | same_partner


@explicit
def candidates(
    first: LabelledGraph,
    second: LabelledGraph,
    t_feat: float | None = None,
    limit: int = LIMIT,
    ranking: str = "ratio",
    *,
    guide: np.ndarray | None = None,
    spread: bool = False,
) -> Candidates:
    """The most promising pairs of a point in one picture and a point in the other.

    Args:
        first: From `labelled_graph` or `LabelledGraph.from_keypoints`.
        second: The same for the other picture.
        t_feat: A pair's similarity must be above this: 0.8, or 0 for descriptors of your own.
        limit: The most pairs to return.
        ranking: "ratio" pairs each point with its most similar one, and ranks by how far that
            stands out from the best at any other place, which passes over repeated texture.
            "similarity" takes that runner-up too, and ranks by similarity. Both drop copies of a
            pair, and align the two patches. "paper" takes every pair above `t_feat` as it is, the
            most similar first.
        guide: A 2 x 2 linear map from the first picture to the second. Only points whose frames
            roughly follow it are paired.
        spread: Whether to share `limit` evenly among the regions of the first picture, so that the
            best textured surface does not crowd out the rest. The ranking "paper" never does.

    Returns:
        The pairs, the best first.

    Examples:
        >>> import numpy as np
        >>> from skimage.data import coins
        >>> from qfr.matching import candidates, labelled_graph
        >>> a = coins()[:100, :100]
        >>> first, second = (labelled_graph(p, points=50, tilts=0) for p in (a, np.rot90(a)))
        >>> candidates(first, second, limit=12).coordinates.shape
        (12, 4)
    """
    limit = checked_limit(t_feat, limit, ranking)
    if not (isinstance(first, LabelledGraph) and isinstance(second, LabelledGraph)):
        raise InputError("candidates takes two labelled graphs; see labelled_graph")
    if not (len(first.points) and len(second.points)):
        return Candidates(first, second, np.zeros((0, 2), int), np.zeros(0))
    if first.points.is_external != second.points.is_external:
        raise InputError("descriptors of your own cannot be compared with qfr's; give both sides'")
    one, other = first.features.shape[1], second.features.shape[1]
    if one != other:
        raise InputError(f"the descriptors differ in length: {one} and {other}")
    if guide is not None and (np.shape(guide) != (2, 2) or not np.linalg.det(guide) > 0):
        raise InputError("guide must be a 2 x 2 matrix with a positive determinant")
    if t_feat is None:
        t_feat = 0.0 if first.points.is_external else _T_FEAT
    if ranking == "paper":
        found = _every_pair(first, second, t_feat, limit, guide)
    else:
        rank = _by_ratio if ranking == "ratio" else _by_similarity
        most = len(first.points) if spread else _SHORTLIST * limit
        found = without_copies(rank(first, second, t_feat, most, guide))
        order = np.arange(len(found))
        if spread and len(found) > limit:
            # Each cell's best goes first, then each cell's second best, and so on.
            order = np.argsort(ranks_within(grid_cells(found.poses.starts)), kind="stable")
        found = found.subset(np.sort(order[:limit]))
    return _corrected(found, aligned=ranking != "paper")


def checked_limit(t_feat: float | None, limit: int, ranking: str) -> int:
    """The limit as an integer, once all three settings are known to be valid."""
    if t_feat is not None:
        as_number(t_feat, "t_feat", 0, 1)
    as_choice(ranking, "ranking", RANKINGS)
    return as_count(limit, "limit", 1, MAX_VARIABLES)


def without_copies(found: Candidates) -> Candidates:
    """The candidates that do not join the same two places as an earlier one."""
    tree = KDTree(np.hstack([found.working_poses.starts, found.working_poses.ends]))
    copies = tree.query_pairs(_SAME_POINT_PIXELS, p=np.inf, output_type="ndarray")
    return found.subset(np.delete(np.arange(len(found)), copies[:, 1]))


def _by_ratio(
    first: LabelledGraph, second: LabelledGraph, t_feat: float, most: int, guide: np.ndarray | None
) -> Candidates:
    """Lowe's ratio of distances, taken both ways: a pair must stand out in both pictures."""
    back = None if guide is None else np.linalg.inv(guide)
    if len(first.points) > len(second.points):
        # The search back is made only for the best pairs, and is quicker among the fewer points.
        swapped = _by_ratio(second, first, t_feat, most, back)
        return Candidates(first, second, swapped.pairs[:, ::-1], swapped.similarities)
    few, many = compressed(first, second)
    (partners, _), (best, runner_up) = two_nearest(few, many, np.arange(len(first.points)), guide)
    forward = _distance_ratio(best, runner_up)
    products = np.einsum("ij,ij->i", first.features, second.features[partners]).astype(float)
    rows = np.flatnonzero((products > t_feat) & (forward < _MAX_RATIO))
    rows = rows[np.argsort(forward[rows], kind="stable")[:most]]
    _, (_, runner_up) = two_nearest(many, few, partners[rows], back, partners=rows)
    ratios = (forward[rows] + _distance_ratio(best[rows], runner_up)) / 2
    order = np.argsort(ratios, kind="stable")
    rows = rows[order[ratios[order] < _MAX_RATIO]]
    return Candidates(first, second, np.column_stack([rows, partners[rows]]), products[rows])


def _distance_ratio(best: np.ndarray, runner_up: np.ndarray) -> np.ndarray:
    """The ratio of two distances between unit vectors, from their scalar products."""
    # The floor is above rounding, so that two exact copies tie.
    return np.sqrt(np.maximum(1 - best, 1e-5) / np.maximum(1 - runner_up, 1e-5))


def _by_similarity(
    first: LabelledGraph, second: LabelledGraph, t_feat: float, most: int, guide: np.ndarray | None
) -> Candidates:
    """Each point's best partner and its runner-up, the most similar first."""
    rows = np.arange(len(first.points))
    partners, values = two_nearest(first, second, rows, guide)
    pairs = np.column_stack([np.tile(rows, 2), partners.ravel()])
    return _most_similar(Candidates(first, second, pairs, values.ravel()), t_feat, most)


def _every_pair(
    first: LabelledGraph, second: LabelledGraph, t_feat: float, most: int, guide: np.ndarray | None
) -> Candidates:
    """The most similar of all pairs. Only `most` are held between one block and the next."""
    found = Candidates(first, second, np.zeros((0, 2), int), np.zeros(0))
    for part, products in similarities(first, second, np.arange(len(first.points)), guide):
        least = found.similarities[-1] if len(found) == most else t_feat
        above = products > least
        pairs = np.vstack([found.pairs, np.argwhere(above) + np.array([part.start, 0])])
        values = np.concatenate([found.similarities, products[above]])
        found = _most_similar(Candidates(first, second, pairs, values), t_feat, most)
    return found


def _most_similar(found: Candidates, t_feat: float, most: int) -> Candidates:
    """At most `most` of the pairs whose similarity is above `t_feat`, the most similar first."""
    order = np.argsort(-found.similarities, kind="stable")[:most]
    return found.subset(order[found.similarities[order] > t_feat])


def _same_points(places: np.ndarray) -> np.ndarray:
    """A matrix that says which two of these places, in working pixels, are one point."""
    same = np.eye(len(places), dtype=bool)
    i, j = KDTree(places).query_pairs(_SAME_POINT_PIXELS, output_type="ndarray").T
    same[i, j] = same[j, i] = True
    return same


def _overlaps(places: np.ndarray, frames: np.ndarray, graph: LabelledGraph) -> np.ndarray:
    """A matrix that says which two points each lie well within the other's patch."""
    x, y = edge_labels(places, frames, places)
    near = x * x + y * y < _OVERLAP_SCALES**2
    near &= near.T
    if graph.points.is_external:
        near &= cdist(places, places) < _OVERLAP_PIXELS * graph.points.pixel
    return near


def _corrected(found: Candidates, aligned: bool) -> Candidates:
    """The candidates with their `corrections`, if any can be made.

    They come from aligning the patches or, for points with no orientation, from the neighbours.
    """
    first, second = found.first.points, found.second.points
    if aligned and first.patches is not None and second.patches is not None:
        left, right = found.pairs.T
        return replace(found, corrections=align(first.patches[left], second.patches[right]))
    if first.oriented and second.oriented:
        return found
    start_frames, end_frames = found.frames
    linear = np.linalg.solve(end_frames, turns_from_neighbours(found.coordinates) @ start_frames)
    return replace(found, corrections=np.dstack([linear, np.zeros((len(found), 2))]))
