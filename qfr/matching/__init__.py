"""Matching photographs through a conflict graph, and matching graphs with learned weights."""

from qfr.matching.conflicts import Candidates, ConflictGraph, candidates, conflict_graph
from qfr.matching.descriptors import LabelledGraph, describe, labelled_graph
from qfr.matching.images import ImageMatch, match_images
from qfr.matching.points import InterestPoints, interest_points

__all__ = [
    "Candidates",
    "ConflictGraph",
    "ImageMatch",
    "InterestPoints",
    "LabelledGraph",
    "candidates",
    "conflict_graph",
    "describe",
    "interest_points",
    "labelled_graph",
    "match_images",
]
