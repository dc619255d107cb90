"""Matching photographs through a conflict graph, and matching graphs with learned weights."""

from qfr.matching.conflicts import ConflictGraph, conflict_graph
from qfr.matching.descriptors import describe
from qfr.matching.images import ImageMatch, match_images
from qfr.matching.labelled import LabelledGraph, labelled_graph
from qfr.matching.pairing import Candidates, candidates
from qfr.matching.points import InterestPoints, interest_points
from qfr.matching.retrieval import Hit, Hits, search

__all__ = [
    "Candidates",
    "ConflictGraph",
    "Hit",
    "Hits",
    "ImageMatch",
    "InterestPoints",
    "LabelledGraph",
    "candidates",
    "conflict_graph",
    "describe",
    "interest_points",
    "labelled_graph",
    "match_images",
    "search",
]
