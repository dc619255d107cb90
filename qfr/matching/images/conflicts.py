"""The graph of conflicts between candidate matches (Neven, Rose and Macready).

A right match fixes a local map from one picture to the other. Two candidates conflict if their maps
cannot belong to one smooth surface, so such a surface is an independent set of this graph.

The *edge label* from one point to another is where the second lies in the frame of the first.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from qfr._util.keywords import explicit
from qfr._util.validation import as_choice, as_number
from qfr.errors import InputError
from qfr.matching.images.geometry import Poses, edge_labels, inverses
from qfr.matching.images.pairing import Candidates
from qfr.optimize import Problem

#: By default two candidates conflict where their consistency falls to zero.
T_GEOM = 0.0
CONSISTENCIES = ("affine", "paper")
# Consistency is zero where an edge label is missed by this share of its length, plus this jitter in
# scales. Without the jitter, two close points would be allowed no error at all.
_MAX_DISPLACEMENT, _JITTER = 0.5, 0.7
# The paper's measure is also zero where two local maps differ by this angle or this factor of
# scale. These are the values at which the affine measure is zero.
_MAX_TURN, _MAX_ZOOM = np.pi / 3, 2.6


@dataclass(frozen=True, eq=False)
class ConflictGraph:
    """A vertex for each candidate, and an edge between two that cannot both be right.

    Attributes:
        candidates: The vertices.
        consistency: For each two, from 1 if they agree exactly down to -1.
        adjacency: True for two that conflict.
        t_geom: The consistency below which two conflict.
        measure: How consistency was measured: "affine" or "paper".

    Examples:
        >>> from qfr.matching import LabelledGraph, candidates, conflict_graph
        >>> graph = LabelledGraph.from_keypoints([[0, 0, 2, 0], [9, 9, 2, 0]], [[1, 0], [0, 1]])
        >>> conflict_graph(candidates(graph, graph)).adjacency.any()
        np.False_
    """

    candidates: Candidates
    consistency: np.ndarray
    adjacency: np.ndarray
    t_geom: float = T_GEOM
    measure: str = "affine"

    def subgraph(self, chosen: np.ndarray) -> ConflictGraph:
        """The graph of the vertices with these indices."""
        consistency, adjacency = (m[chosen][:, chosen] for m in (self.consistency, self.adjacency))
        found = self.candidates.subset(chosen)
        return ConflictGraph(found, consistency, adjacency, self.t_geom, self.measure)

    def problem(self, penalty: float | str | None = None, weighted: bool = False) -> Problem:
        """The independent-set problem. The arguments are those of `qubo`."""
        as_choice(weighted, "weighted", (False, True))
        weights = self.candidates.similarities if weighted else None
        return Problem.from_graph(self.adjacency, weights, penalty)

    def qubo(self, penalty: float | str | None = None, weighted: bool = False) -> np.ndarray:
        """The matrix Q for which the least x^T Q x marks the largest set with no conflict.

        Args:
            penalty: The cost of a conflict, in units of the largest weight: 1.5, or for "paper" the
                number of vertices.
            weighted: Whether a vertex counts by its similarity, and not as 1.

        Returns:
            Minus the weights on the diagonal, and above it the penalty for each edge.

        Examples:
            >>> from qfr.matching import LabelledGraph, candidates, conflict_graph
            >>> one = LabelledGraph.from_keypoints([[0, 0, 2, 0]], [[1, 1]])
            >>> two = LabelledGraph.from_keypoints([[0, 0, 2, 0], [9, 9, 2, 0]], [[1, 1], [1, 2]])
            >>> conflict_graph(candidates(one, two, ranking="paper")).qubo()
            array([[-1. ,  1.5],
                   [ 0. , -1. ]])
        """
        return self.problem(penalty, weighted).qubo()


@explicit
def conflict_graph(
    found: Candidates, t_geom: float = T_GEOM, *, consistency: str = "affine"
) -> ConflictGraph:
    """Join candidates that share a point, or that disagree about the geometry.

    Args:
        found: From `candidates`.
        t_geom: Two candidates conflict if their consistency, from -1 to 1, is below this.
        consistency: "paper" compares the edge labels of the two pictures: where one point lies in
            the other's frame, and their relative scale and orientation. "affine" also allows for
            how the local map changes between the two, so that it follows perspective and bending.

    Returns:
        The graph, whose largest independent set is the match.

    Examples:
        >>> import numpy as np
        >>> from qfr.matching import LabelledGraph, candidates, conflict_graph
        >>> rows = np.array([[0, 0, 2, 0], [50, 0, 2, 0], [0, 50, 2, 0]])
        >>> moved = rows + [[5, 5, 0, 0], [5, 5, 0, 0], [90, -90, 0, 0]]
        >>> first, second = (LabelledGraph.from_keypoints(r, np.eye(3)) for r in (rows, moved))
        >>> conflict_graph(candidates(first, second)).adjacency.sum(axis=1)
        array([1, 1, 2])
    """
    require_geometry(t_geom, consistency)
    if not isinstance(found, Candidates):
        raise InputError(f"conflict_graph takes Candidates, not {type(found).__name__}")
    one_way = consistency_from(found.poses, found.poses, consistency)
    both_ways = np.minimum(one_way, one_way.T)
    adjacency = (both_ways < t_geom) | np.logical_or(*found.coincide())
    np.fill_diagonal(adjacency, False)
    return ConflictGraph(found, both_ways, adjacency, t_geom, consistency)


def require_geometry(t_geom: float, consistency: str) -> None:
    """Refuse bad settings of `conflict_graph`."""
    as_number(t_geom, "t_geom", -1, 1)
    as_choice(consistency, "consistency", CONSISTENCIES)


def consistency_from(anchors: Poses, others: Poses, measure: str) -> np.ndarray:
    """Entry [i, j]: how well candidate j fits, seen in the frames of anchor i; from 1 down to -1.

    The edge labels g1 and g2 say where j lies in i's frame in each picture, and E is j's local map
    in those frames. The paper asks for g2 = g1, and for E to have no rotation or scale. "affine"
    asks for g2 = (g1 + E g1) / 2, which any smooth deformation meets to second order, and for E to
    be near the identity.
    """
    # g1 = (x, y) and g2 = (u, v).
    x, y = edge_labels(anchors.starts, anchors.start_frames, others.starts)
    u, v = edge_labels(anchors.ends, anchors.end_frames, others.ends)
    # E = [[a, b], [c, d]] is (i's end frame)^-1 (j's map) (i's start frame). That is linear in the
    # four entries of j's map, so one product of matrices gives it for every i and j.
    linear = np.einsum("iap,iqb->abipq", inverses(anchors.end_frames), anchors.start_frames)
    maps = others.maps.reshape(-1, 4).T.astype(np.float32)
    a, b, c, d = linear.reshape(4, -1, 4).astype(np.float32) @ maps
    allowed = _MAX_DISPLACEMENT * np.sqrt(np.minimum(x * x + y * y, u * u + v * v)) + _JITTER
    # Both errors are in units of the error at which consistency is zero.
    zoom = np.sqrt(np.maximum(a * d - b * c, 1e-12))
    if measure == "paper":
        turn = np.abs(np.arctan2(c - b, a + d)) / np.float32(_MAX_TURN)
        map_error = np.maximum(turn, np.abs(np.log(zoom)) / np.float32(np.log(_MAX_ZOOM)))
    else:
        map_error = np.sqrt(((a - 1) ** 2 + b * b + c * c + (d - 1) ** 2) / (2 * zoom))
        x, y = ((a + 1) * x + b * y) / 2, (c * x + (d + 1) * y) / 2
    place_error = np.sqrt((u - x) ** 2 + (v - y) ** 2) / allowed
    return np.maximum(1 - np.maximum(place_error, map_error), -1)
