"""Cues: costs for pairing one keypoint with another, from the geometry of the whole pair.

A channel describes one graph alone, and no such description survives a wide turn in depth. A cue
looks further: at the other graph (`depth_cue.py`), or at the training graphs (`shape_cue.py`).
`training.py` decides which cues a model uses, and `builder.py` adds their costs to its problems.
"""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from qfr.matching.graphs.depth_cue import depth_costs
from qfr.matching.graphs.inputs import Graph
from qfr.matching.graphs.shape_cue import Shape

DEPTH, SHAPE = "turn in depth", "known shape"
#: What each cue does, for a Result's classical steps.
STEPS = {
    DEPTH: "fit the geometry of two views to the keypoints, which gives each pairing a cost",
    SHAPE: "label each graph's keypoints by the learned shape, which gives each pairing a cost",
}
# Fewer points fit any geometry, and more make the fits slower than the matching.
MIN_POINTS, _MAX_POINTS = 6, 100


@dataclass(frozen=True, eq=False)
class Cues:
    """Each cue's weight, which is 0 if it is not used, and the shape if one was learned."""

    weights: dict[str, float] = field(default_factory=dict)
    shape: Shape | None = None

    def costs(self, first: Graph, second: Graph) -> tuple[str, np.ndarray] | None:
        """The cue that applies to a pair, if any, and its weighted cost of each pairing.

        The shape is preferred: it was learned from many views, and the depth cue has only two.
        """
        if not cues_apply(first, second):
            return None
        if self.shape and self.weights.get(SHAPE):
            costs = shape_costs(first.points, second.points, self.shape, self.shape)
            if costs is not None:
                return SHAPE, self.weights[SHAPE] * costs
        if first.size == second.size and self.weights.get(DEPTH):
            costs = depth_costs(first.points, second.points)
            if costs is not None:
                return DEPTH, self.weights[DEPTH] * costs
        return None


def cues_apply(*graphs: Graph) -> bool:
    """Whether these are keypoints in a plane, neither too few nor too many."""
    return all(
        g.points is not None and g.points.shape[1] == 2 and MIN_POINTS <= g.size <= _MAX_POINTS
        for g in graphs
    )


def shape_costs(
    first: np.ndarray, second: np.ndarray, first_shape: Shape, second_shape: Shape
) -> np.ndarray | None:
    """The cost of pairing each two points: 0 if they are labelled as one part, and otherwise 1.

    None means that these points do not show the shape. Each side is labelled by its own Shape. The
    two differ only in training, where each is learned without the graph that it labels.
    """
    one, other = first_shape.label(first), second_shape.label(second)
    # Either both graphs show the shape or neither does, so their log odds are added.
    if one is None or other is None or one.log_odds + other.log_odds < 0:
        return None
    first_labels, second_labels = one.order.argsort(), other.order.argsort()
    return (first_labels[: len(first), None] != second_labels[: len(second)]).astype(float)
