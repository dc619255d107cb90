"""Learned Koopmans-Beckmann graph matching."""

from qfr.io.keypoints import read_keypoint_folder, read_keypoints
from qfr.matching.graphs.channels import CHANNELS, INVARIANT_CHANNELS
from qfr.matching.graphs.examples import shuffled_pairs
from qfr.matching.graphs.inputs import Graph, keypoint_graph
from qfr.matching.graphs.model import KBGMw
from qfr.matching.graphs.objective import matching_problem, term_costs

__all__ = [
    "CHANNELS",
    "INVARIANT_CHANNELS",
    "Graph",
    "KBGMw",
    "keypoint_graph",
    "matching_problem",
    "read_keypoint_folder",
    "read_keypoints",
    "shuffled_pairs",
    "term_costs",
]
