"""Linear algebra on circuits: build, run, decode, check."""

from qfr.linalg.determinants import det, logdet
from qfr.linalg.divergences import divergence
from qfr.linalg.eigen import eigh
from qfr.linalg.encoding import encode
from qfr.linalg.observables import expectation, overlap
from qfr.linalg.systems import inv, solve
from qfr.linalg.traces import trace

__all__ = [
    "det",
    "divergence",
    "eigh",
    "encode",
    "expectation",
    "inv",
    "logdet",
    "overlap",
    "solve",
    "trace",
]
