"""Polynomials of a block-encoded matrix, by the quantum singular value transformation."""

from qfr.circuits.qsvt.polynomials import Polynomial, approximate
from qfr.circuits.qsvt.transform import Transform

__all__ = ["Polynomial", "Transform", "approximate"]
