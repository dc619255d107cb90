"""Matching photographs through a conflict graph, and matching graphs with learned weights."""

from qfr.matching.images.conflicts import ConflictGraph, conflict_graph
from qfr.matching.images.descriptors import describe
from qfr.matching.images.labelled import LabelledGraph, labelled_graph
from qfr.matching.images.match import match_images
from qfr.matching.images.pairing import Candidates, candidates
from qfr.matching.images.points import InterestPoints, interest_points
from qfr.matching.images.retrieval import Hit, Hits, search
from qfr.matching.images.solving import ImageMatch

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
