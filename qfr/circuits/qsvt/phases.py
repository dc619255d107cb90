"""Phase factors: the angles between queries that make a circuit apply a polynomial.

With r = [[x, s], [s, -x]] and s = sqrt(1 - x^2), phases p give the product
exp(i p[0] Z) r exp(i p[1] Z) ... r exp(i p[d] Z). The polynomial is the real part of its top left
entry (Gilyen, Su, Low and Wiebe).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from qfr.circuits.qsvt.polynomials import Polynomial


@dataclass(frozen=True, eq=False)
class ParityPart:
    """The even or the odd terms of a polynomial, scaled up, and its `weight` in their average."""

    coefficients: np.ndarray
    weight: float

    @cached_property
    def phases(self) -> np.ndarray:
        """The phase factors p[0], ..., p[d]."""
        if len(self.coefficients) == 1:
            return np.arccos(self.coefficients)
        # It imports Matplotlib, which takes a second.
        from nlft_qsp import ChebyshevTExpansion, QSVTPhaseFactors

        return np.array(QSVTPhaseFactors.solve(ChebyshevTExpansion(list(self.coefficients))).phi)

    @cached_property
    def series(self) -> np.ndarray:
        """The Chebyshev series that the phases give, worked out from them alone."""
        return _series_of(self.phases)


@lru_cache(maxsize=32)
def parity_parts(polynomial: Polynomial, peak: float) -> tuple[list[ParityPart], float]:
    """The even and odd parts that are not zero, longest first, each scaled up to reach `peak`.

    Phase factors can give only one parity. The parts' weighted average is the polynomial times a
    gain, which is returned too.
    """
    found = []
    for length in (polynomial.degree + 1, polynomial.degree):
        terms = polynomial.coefficients[:length].copy()
        terms[length % 2 :: 2] = 0  # which keeps the terms of the last one's parity
        if terms.any():
            _, values = Polynomial(terms, (-1, 1)).sampled()
            found.append((terms, np.abs(values).max()))
    total = sum(height for _, height in found)
    parts = [ParityPart(terms * peak / height, height / total) for terms, height in found]
    return parts, peak / total


def _series_of(phases: np.ndarray) -> np.ndarray:
    """The Chebyshev series of some phases, by multiplying the factors pairwise with FFTs."""
    degree = len(phases) - 1
    # With x = cos(a) and z = exp(ia), z r is a polynomial of degree 1 in z^2.
    signal = np.array([[[1, 1j], [1j, -1]], [[1, -1j], [-1j, -1]]]) / 2
    # Axes: the factor, the power of z^2, and the matrix's two. Identities fill a power of two.
    factors = np.zeros((1 << degree.bit_length(), 2, 2, 2), complex)
    factors[:, 0] = np.eye(2)
    factors[1 : degree + 1] = signal
    factors[: degree + 1] *= np.exp(1j * np.outer(phases, [1, -1]))[:, None, None, :]
    while len(factors) > 1:
        length = 2 * factors.shape[1] - 1
        values = np.fft.fft(factors, 2 * length - 2, axis=1)
        factors = np.fft.ifft(values[0::2] @ values[1::2], axis=1)[:, :length]
    # Without the factors of z, entry k goes with z^(2k - d), whose real part is T_|2k - d|(x).
    orders = np.abs(2 * np.arange(degree + 1) - degree)
    return np.bincount(orders, factors[0, : degree + 1, 0, 0].real)
