"""Coarse bounds on a spectrum, and finding them from products with vectors.

Bounds are rounded outward to powers of 2^(1/4), so that no eigenvalue reaches a rotation table.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from qfr._util.validation import as_choice, as_number
from qfr.circuits.operators.lanczos import EVERYWHERE, Interval, brackets, random_unit, settled
from qfr.errors import InputError

#: A vector, and whether to use the adjoint, to the product.
Product = Callable[[np.ndarray, bool], np.ndarray]
_GRID_STEPS_PER_OCTAVE = 4
_GRID = 2.0 ** (
    np.arange(-60 * _GRID_STEPS_PER_OCTAVE, 30 * _GRID_STEPS_PER_OCTAVE) / _GRID_STEPS_PER_OCTAVE
)
# The Lanczos steps that are spent on looking for a flaw in the user's bounds.
_LOOKS = 32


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
    for steps, seen, possible in brackets(_gram(apply, scale), size, _GRID**2):
        if settled(seen[1], possible[1], steps, size):
            break
    return round_up(scale * _GRID[possible[1]])


def bounds_from_products(
    apply: Product, size: int, hermitian: bool, name: str, enclosure: Interval = EVERYWHERE
) -> Bounds:
    """Bounds from products with A if it is definite, and otherwise with A^H A.

    `enclosure` is known to hold a Hermitian A's eigenvalues. A tight one saves most products.
    """
    if not (scale := _scale(apply, size)):
        raise singular(name)
    known = enclosure[0] / scale, enclosure[1] / scale
    signed = np.concatenate([-_GRID[::-1], _GRID])
    # Each is a product, a grid for its eigenvalues, A's values there, and a known interval.
    searches = [(_gram(apply, scale), _GRID**2, _GRID, EVERYWHERE)]
    if hermitian:
        searches.insert(0, (lambda v: apply(v, False) / scale, signed, signed, known))
    for multiply, grid, sizes, known in searches:
        for steps, seen, possible in brackets(multiply, size, grid, known):
            # Any nearer to zero than this, an eigenvalue is rounding error.
            zero = 1e-14 * np.abs(grid[seen]).max()
            crosses = grid[seen[0]] < zero and grid[seen[1]] > -zero
            if crosses or settled(seen, possible, steps, size):
                break
        if crosses:
            continue
        if possible[0] == 0 or grid[possible[0]] * grid[possible[1]] < 0:
            raise InputError(
                f"{name} is singular or badly conditioned: its condition number is over "
                f"{np.abs(sizes[seen]).max() / np.abs(sizes[seen]).min():.0e}, and a few products "
                "did not bound it; give bounds, or use a better conditioned matrix"
            )
        smallest, largest = np.sort(scale * np.abs(sizes[possible])).tolist()
        return rounded_outward(
            smallest, largest, 0 if sizes is _GRID else int(np.sign(grid[seen[0]]))
        )
    raise singular(name)


def require_within(bounds: Bounds, apply: Product, size: int, hermitian: bool, name: str) -> None:
    """Refuse a matrix that a few products prove to lie outside the user's bounds."""
    if not (scale := _scale(apply, size)):
        raise singular(name)
    limits = np.array([0.99 * bounds.lower, 1.01 * bounds.upper]) / scale
    multiply, grid = _gram(apply, scale), np.clip(limits, 0, 1e150) ** 2 - [1e-12, 0]
    if bounds.sign and hermitian:
        multiply, grid = (lambda v: apply(v, False) * (bounds.sign / scale)), limits
    points = np.concatenate([[-np.inf], grid, [np.inf]])
    for _, seen, possible in islice(brackets(multiply, size, points), _LOOKS):
        if seen[0] == 0 or seen[1] == 3:
            side = "above" if seen[1] == 3 else "below"
            raise InputError(f"{name}'s spectrum reaches {side} {bounds}; widen or drop the bounds")
        if possible.tolist() == [1, 2]:
            return


def _gram(apply: Product, scale: float) -> Callable:
    return lambda vector: apply(apply(vector, False) / scale, True) / scale


def _scale(apply: Product, size: int) -> float:
    """A power of two of about the size of the entries, which keeps squares from overflowing."""
    probe = random_unit(size)
    ratio = float(np.abs(apply(probe, False)).max() / np.abs(probe).max())
    return 2.0 ** math.floor(math.log2(round_up(ratio))) if ratio else 0.0
