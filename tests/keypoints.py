"""Generated keypoints, for tests of matching that need no pictures."""

import numpy as np

from qfr.matching import LabelledGraph, candidates, conflict_graph


def paired(first, second):
    """The conflict graph in which keypoint k of one list is a candidate with k of the other."""
    graphs = (LabelledGraph.from_keypoints(rows, np.eye(len(rows))) for rows in (first, second))
    return conflict_graph(candidates(*graphs, ranking="paper"))


def scattered(rng, count, low=0, high=1000):
    """Rows x, y, size, angle, anywhere between two corners."""
    places = rng.uniform(low, high, (count, 2))
    return np.column_stack([places, rng.uniform(3, 8, count), rng.uniform(0, 360, count)])
