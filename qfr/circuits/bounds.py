"""Coarse bounds on a spectrum, and finding them from products with vectors.

Bounds are rounded outward to powers of 2^(1/4), so that no eigenvalue reaches a rotation table.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfr._util.validation import as_choice, as_number
from qfr.errors import InputError

#: A vector, and whether to use the adjoint, to the product.
Product = Callable[[np.ndarray, bool], np.ndarray]
_GRID_STEPS_PER_OCTAVE = 4
# Lanczos stops once an end of the spectrum is known to this share of its size.
_SETTLED = 0.02
_FIRST_STEPS, _MOST_STEPS = 32, 2**14
# Up to this size every Lanczos vector is kept, which makes the last step exact.
_KEPT = 512


@dataclass(frozen=True)
class Bounds:
    """Limits on a matrix's singular values, which are its eigenvalues' sizes if it is Hermitian.

    Args:
        lower: No singular value is smaller.
        upper: None is larger.
        sign: 1 if the matrix is positive definite, -1 if negative definite, and 0 if it is
            neither or that is not known. A sign saves a clock qubit.

    Example:
        >>> from qfr.circuits import Bounds
        >>> Bounds(0.5, 4, sign=1).condition
        8.0
    """

    lower: float
    upper: float
    sign: int = 0

    def __post_init__(self) -> None:
        as_number(
            self.upper, "the upper bound", as_number(self.lower, "the lower bound", above=True)
        )
        as_choice(self.sign, "the bounds' sign", (1, 0, -1))

    @property
    def condition(self) -> float:
        """The largest condition number that the bounds allow."""
        return self.upper / self.lower


def as_bounds(bounds: Any) -> Bounds | None:
    """The Bounds for a pair (smallest, largest)."""
    if bounds is None or isinstance(bounds, Bounds):
        return bounds
    if np.asarray(bounds, object).shape != (2,):
        raise InputError(f"bounds must be a pair (smallest, largest) or a Bounds, not {bounds!r}")
    return Bounds(*bounds)


def singular(name: str) -> InputError:
    return InputError(f"{name} is singular: it has an eigenvalue of zero")


def rounded_outward(smallest: float, largest: float, sign: int) -> Bounds:
    return Bounds(1 / round_up(1 / smallest), round_up(largest), sign)


def round_up(value: float) -> float:
    if not 1e-300 < value < 1e300:
        raise InputError("the matrix's scale is outside 1e-300 to 1e300; rescale it")
    # The nudge keeps a value that sits on the grid from moving a whole step by rounding error.
    steps = math.ceil(math.log2(value) * _GRID_STEPS_PER_OCTAVE - 1e-12)
    return 2.0 ** (steps / _GRID_STEPS_PER_OCTAVE)


def norm_from_products(apply: Product, size: int) -> float:
    """The spectral norm, rounded up; 1 for the zero matrix."""
    if not (scale := _scale(apply, size)):
        return 1.0
    for _, (top, doubt) in _ends(_gram(apply, scale), size):
        if doubt <= _SETTLED * top:
            break
    return round_up(scale * math.sqrt(top + doubt))


def bounds_from_products(apply: Product, size: int, hermitian: bool, name: str) -> Bounds:
    """Bounds from the Lanczos iteration on A if it is definite, and otherwise on A^H A."""
    if not (scale := _scale(apply, size)):
        raise singular(name)
    if hermitian and (ends := _definite_ends(lambda v: apply(v, False) / scale, size, name)):
        smallest, largest = sorted(scale * abs(end) for end in ends)
        return rounded_outward(smallest, largest, 1 if ends[0] > 0 else -1)
    if not (ends := _definite_ends(_gram(apply, scale), size, name)):
        raise singular(name)
    return rounded_outward(scale * math.sqrt(ends[0]), scale * math.sqrt(ends[1]), 0)


def _definite_ends(multiply: Callable, size: int, name: str) -> tuple[float, float] | None:
    """An interval to one side of zero that holds the spectrum, if there is one."""
    for (low, below), (high, above) in _ends(multiply, size):
        zero = 1e-14 * max(abs(low), abs(high))
        if low < zero and high > -zero:
            return None
        if below <= _SETTLED * abs(low) and above <= _SETTLED * abs(high):
            return low - below, high + above
    raise InputError(
        f"{_MOST_STEPS:,} products did not find the smallest singular value of {name}, which is "
        "singular or badly conditioned; give bounds"
    )


def _ends(multiply: Callable, size: int) -> Iterator[tuple[tuple[float, float], ...]]:
    """Ever better estimates of the lowest and highest eigenvalue, each with its residual."""
    from scipy.linalg import eigh_tridiagonal

    vector = _probe(size)
    basis, diagonal, beside = [0 * vector, vector], [], [0.0]
    for steps in range(1, _MOST_STEPS + 1):
        product = multiply(basis[-1]) - beside[-1] * basis[-2]
        diagonal.append(float(np.vdot(basis[-1], product).real))
        product = product - diagonal[-1] * basis[-1]
        if size <= _KEPT:
            kept = np.array(basis)
            product = product - (kept.conj() @ product) @ kept
        beside.append(float(np.linalg.norm(product)))
        whole = beside[-1] < 1e-13 * max(map(abs, diagonal[:1] + beside)) or steps == size <= _KEPT
        if whole or (size > _KEPT and steps >= _FIRST_STEPS and steps.bit_count() == 1):
            pairs = (
                eigh_tridiagonal(diagonal, beside[1:-1], select="i", select_range=(end, end))
                for end in (0, steps - 1)
            )
            doubt = 0.0 if whole else beside[-1]
            yield tuple((float(value[0]), doubt * abs(ritz[-1, 0])) for value, ritz in pairs)
        if whole:
            return
        basis = [*(basis if size <= _KEPT else basis[-1:]), product / beside[-1]]


def _gram(apply: Product, scale: float) -> Callable:
    return lambda vector: apply(apply(vector, False) / scale, True) / scale


def _scale(apply: Product, size: int) -> float:
    """About the size of the entries, which keeps squares from overflowing."""
    return float(np.abs(apply(_probe(size), False)).max())


def _probe(size: int) -> np.ndarray:
    vector = np.random.default_rng(0).normal(size=size)
    return vector / np.linalg.norm(vector)
