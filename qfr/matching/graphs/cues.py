"""Cues: costs for pairing one keypoint with another, from the geometry of the whole pair.

A channel describes one graph alone, and no such description survives a wide turn in depth. A cue
looks further, at the other graph or at the training graphs, and is zero where it does not apply.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from qfr.matching.graphs.depth_cue import depth_costs
from qfr.matching.graphs.inputs import Graph
from qfr.matching.graphs.shape_cue import Shape

DEPTH, SHAPE = "turn in depth", "known shape"
STEPS = {
    DEPTH: "fit the geometry of two views to the keypoints, which gives each pairing a cost",
    SHAPE: "label each graph's keypoints by the learned shape, which gives each pairing a cost",
}
# Fewer points fit any geometry, and more make the fits slower than the matching.
_MIN_POINTS, _MAX_POINTS = 6, 100


@dataclass(frozen=True, eq=False)
class Cues:
    """Each cue's weight, and the shape if one was learned."""

    weights: dict[str, float]
    shape: Shape | None = None

    def costs(self, first: Graph, second: Graph) -> tuple[np.ndarray, list[str]]:
        """The cost of each pairing, and the cues that had a part in it."""
        costs, used, is_shape = np.zeros((first.size, second.size)), list[str](), 0.0
        if not cues_apply(first, second):
            return costs, used
        if self.shape and self.weights.get(SHAPE):
            is_shape, by_shape = shape_costs([self.shape, self.shape], [first, second])
            if is_shape:
                costs += self.weights[SHAPE] * by_shape
                used.append(SHAPE)
        # Many views of a shape say more than two, so depth counts only if this is not the shape.
        if is_shape < 0.99 and first.size == second.size and self.weights.get(DEPTH):
            by_depth = depth_costs(first.points, second.points)
            if by_depth.any():
                costs += (1 - is_shape) * self.weights[DEPTH] * by_depth
                used.append(DEPTH)
        return costs, used


def cues_apply(*graphs: Graph) -> bool:
    """Whether these are keypoints in a plane, neither too few nor too many."""
    return all(
        g.points is not None and g.points.shape[1] == 2 and _MIN_POINTS <= g.size <= _MAX_POINTS
        for g in graphs
    )


def shape_costs(shapes: Sequence[Shape], graphs: Sequence[Graph]) -> tuple[float, np.ndarray]:
    """The chance that both graphs are the shape, and that times the chance that two points differ.

    Each of the two graphs is labelled by its own entry of `shapes`.
    """
    labellings, no_costs = [], np.zeros((graphs[0].size, graphs[1].size))
    for shape, graph in zip(shapes, graphs, strict=True):
        if (labelling := shape.label(graph.points)) is None:
            return 0.0, no_costs
        labellings.append(labelling)
    first, second = labellings
    # Both graphs show one kind of thing, so their log odds add.
    log_odds = first.log_odds + second.log_odds
    if log_odds < 0:
        return 0.0, no_costs
    return expit(log_odds), expit(log_odds) * np.maximum(1 - first.chances.T @ second.chances, 0)
