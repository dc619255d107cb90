"""Coarse bounds on a spectrum, and finding them from products with vectors.

Bounds are rounded outward to powers of 2^(1/4). Circuits are planned from them, so the rounding
keeps exact eigenvalues, which the circuits are meant to find, from being built into their angles.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from qfr._util.validation import as_choice, as_number
from qfr.circuits.operators.lanczos import WHOLE_LINE, Bracket, Interval, brackets, random_unit
from qfr.errors import InputError

#: `apply(vector, adjoint)`, which returns A, or with `adjoint` A^H, times the vector.
Product = Callable[[np.ndarray, bool], np.ndarray]
# Rounding to this grid widens a bound by at most 19%.
_STEPS_PER_OCTAVE = 4
# From 2^-60 to 2^30, for a matrix whose entries have been scaled to about 1.
_GRID = 2.0 ** np.arange(-60, 30, 1 / _STEPS_PER_OCTAVE)
# The Lanczos steps that are spent on looking for a flaw in the user's bounds. The reason to give
# bounds is to save the full search, and a flaw that gets past and matters still fails the check.
_MAX_TESTING_STEPS = 32


@dataclass(frozen=True)
class Bounds:
    """Limits on a matrix's singular values, which are its eigenvalues' sizes if it is Hermitian.

    Args:
        lower: No singular value is smaller.
        upper: None is larger.
        sign: 1 if the matrix is positive definite, -1 if negative definite, and 0 if it is
            neither or that is not known. A sign saves a clock qubit.

    Examples:
        >>> from qfr.circuits import Bounds
        >>> Bounds(0.5, 4, sign=1).condition
        8.0
    """

    lower: float
    upper: float
    sign: int = 0

    def __post_init__(self) -> None:
        lower = as_number(self.lower, "the lower bound", above=True)
        as_number(self.upper, "the upper bound", lower)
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
    """The error to raise for a singular matrix."""
    return InputError(f"{name} is singular: it has an eigenvalue of zero")


def rounded_outward(smallest: float, largest: float, sign: int) -> Bounds:
    """The nearest bounds on the grid that hold these singular values."""
    return Bounds(1 / round_up(1 / smallest), round_up(largest), sign)


def round_up(value: float) -> float:
    """The next power of 2^(1/4)."""
    if not 1e-300 < value < 1e300:
        raise InputError("the matrix's scale is outside 1e-300 to 1e300; rescale it")
    # The nudge keeps a value that sits on the grid from moving a whole step by rounding error.
    steps = math.ceil(math.log2(value) * _STEPS_PER_OCTAVE - 1e-12)
    return 2.0 ** (steps / _STEPS_PER_OCTAVE)


def norm_from_products(apply: Product, size: int) -> float:
    """The spectral norm, rounded up; 1 for the zero matrix."""
    if not (scale := _entry_scale(apply, size)):
        return 1.0
    for seen, certain, allowed_gap in brackets(_gram(apply, scale), size, _GRID**2):
        if certain[1] - seen[1] <= allowed_gap:
            break
    return round_up(scale * _GRID[certain[1]])


def bounds_from_products(
    apply: Product, size: int, hermitian: bool, name: str, enclosure: Interval = WHOLE_LINE
) -> Bounds:
    """Bounds from products with A if it is definite, and otherwise with A^H A.

    `enclosure` is known to hold a Hermitian A's eigenvalues. A tight one saves most products.
    """
    if not (scale := _entry_scale(apply, size)):
        raise singular(name)
    if hermitian:
        grid, known = np.append(-_GRID[::-1], _GRID), (enclosure[0] / scale, enclosure[1] / scale)
        steps = brackets(_scaled(apply, scale), size, grid, known)
        if (ends := _definite_ends(steps, grid, name)) is not None:
            sizes = scale * np.abs(ends)
            return rounded_outward(sizes.min(), sizes.max(), int(np.sign(ends[0])))
    steps = brackets(_gram(apply, scale), size, _GRID**2)
    ends = _definite_ends(steps, _GRID, name, squared=True)
    if ends is None:
        raise singular(name)
    return rounded_outward(scale * ends[0], scale * ends[1], 0)


def require_within(bounds: Bounds, apply: Product, size: int, hermitian: bool, name: str) -> None:
    """Refuse a matrix that a few products prove to lie more than 1% outside the user's bounds."""
    if not (scale := _entry_scale(apply, size)):
        raise singular(name)
    limits = np.array([0.99 * bounds.lower, 1.01 * bounds.upper]) / scale
    if bounds.sign and hermitian:
        multiply = _scaled(apply, bounds.sign * scale)
    else:
        multiply = _gram(apply, scale)
        limits = np.clip(limits, 0, 1e150) ** 2  # the squares must not overflow
        limits[0] -= 1e-12  # rounding can leave an eigenvalue just below zero
    # On this grid, a bracket with an infinite end reaches outside the limits.
    grid = np.array([-np.inf, *limits, np.inf])
    for seen, certain, _ in islice(brackets(multiply, size, grid), _MAX_TESTING_STEPS):
        if np.isinf(grid[seen]).any():
            side = "above" if np.isinf(grid[seen[1]]) else "below"
            raise InputError(f"{name}'s spectrum reaches {side} {bounds}; widen or drop the bounds")
        if np.isfinite(grid[certain]).all():
            return


def _definite_ends(
    steps: Iterable[Bracket], grid: np.ndarray, name: str, *, squared: bool = False
) -> np.ndarray | None:
    """The two points of `grid` around the spectrum, or None if the spectrum reaches or crosses 0.

    With `squared`, the brackets are those of A^H A on the squares of the grid's points.
    """
    for seen, certain, allowed_gap in steps:
        low, high = grid[seen] ** 2 if squared else grid[seen]
        zero = 1e-14 * max(abs(low), abs(high))  # anything smaller is rounding error
        if low < zero and high > -zero:
            return None
        if np.abs(seen - certain).max() <= allowed_gap:
            break
    # The steps ran out with the lower end still off the grid, or with zero not yet ruled out.
    if certain[0] == 0 or grid[certain].prod() < 0:
        sizes = np.abs(grid[seen])
        raise InputError(
            f"{name} is singular or badly conditioned: its condition number is over "
            f"{sizes.max() / sizes.min():.0e}, and a few products did not bound it; give bounds, "
            "or use a better conditioned matrix"
        )
    return grid[certain]


def _scaled(apply: Product, scale: float) -> Callable[[np.ndarray], np.ndarray]:
    """The product with A / scale."""
    return lambda vector: apply(vector, False) / scale


def _gram(apply: Product, scale: float) -> Callable[[np.ndarray], np.ndarray]:
    """The product with A^H A / scale^2."""
    return lambda vector: apply(apply(vector, False) / scale, True) / scale


def _entry_scale(apply: Product, size: int) -> float:
    """A power of two of about the size of the entries, which keeps squares from overflowing."""
    probe = random_unit(size)
    ratio = float(np.abs(apply(probe, False)).max() / np.abs(probe).max())
    if ratio == 0:
        return 0.0
    return 2.0 ** math.floor(math.log2(round_up(ratio)))
