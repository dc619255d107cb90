"""Single-pixel imaging: a picture from known patterns and the bucket signal behind each.

The public calls check their input here. `hadamard` inverts a whole Hadamard scan, and `inversion`
fits a picture to any other patterns.
"""

from __future__ import annotations

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.keywords import explicit
from qfr._util.validation import as_array, as_choice, as_count, as_number, as_seed
from qfr.errors import InputError
from qfr.imaging.ghost import MAX_PHOTONS
from qfr.imaging.hadamard import ORDERS, invert_scan, invert_with_patterns
from qfr.imaging.pictures import as_picture

METHODS = ("hadamard", "compressive", "least-squares", "differential", "correlation")
#: The patterns have side^4 entries: 17 million here.
MAX_HADAMARD_SIDE = 64
# A picture is raised if, once blurred, its negative values add up to more than this share of its
# positive ones. Never raising it erases the dark half of a scan that has lost its mean level.
# Always raising it puts a veil over the black background of a noisy one.
_MAX_NEGATIVE_SHARE = 0.1
_ORDER_ASSUMED = (
    "the signals do not show the scan's order, as no order gives a clearly smoother picture than "
    f"the rest, so the natural one was assumed; give order (--order): {', '.join(ORDERS)}"
)


@explicit
def reconstruct(
    patterns: ArrayLike | None,
    buckets: ArrayLike,
    method: str | None = None,
    *,
    shape: tuple[int, int] | None = None,
    order: str | None = None,
    signed: bool = False,
) -> np.ndarray:
    """Rebuild a picture from known patterns and the light that each let through.

    Args:
        patterns: A stack of pictures, or one flattened pattern to a row. They may be 0/1, +1/-1,
            split into complementary pairs, or grey. None stands for a whole Hadamard scan, in
            any of the first three forms.
        buckets: One signal for each pattern. With no `patterns`, they may also be a square table
            such as `W @ picture @ W.T`, or two columns: the signals of H+ and of H-.
        method: "hadamard" inverts a whole Hadamard set exactly, and is the default for one.
            Otherwise the default is "compressive": of the non-negative pictures that fit the
            signals to within their noise, the one that varies least. "least-squares" is the
            smoothest that fits, and is linear. "correlation" is each pixel's covariance with the
            bucket, and "differential" (Ferri and others) first takes from the bucket what follows
            the pattern's total light.
        shape: The picture's height and width, if the patterns are flattened and it is not square.
        order: With no `patterns`, the scan's order: "natural" (Sylvester's), "sequency" (Walsh's)
            or "dyadic" (Paley's) along each axis, or "sequency-1d" along the flattened picture.
            By default it is the natural one. If the signals show that to be wrong, the order that
            they show is taken with a warning, or they are refused. If they show no order, a
            warning says that the natural one was assumed.
        signed: Leave negative values as they come. Otherwise they are set to zero or, if they are
            too many to be noise, the whole picture is raised.

    Returns:
        The picture, in units of bucket over pattern. The last two methods give it up to scale.

    Examples:
        >>> slit = np.pad(np.ones((10, 4)), ((3, 3), (6, 6)))
        >>> patterns = np.random.default_rng(0).integers(0, 2, (100, 16, 16))
        >>> found = reconstruct(patterns, bucket_signals(slit, patterns))
        >>> bool(abs(found - slit).max() < 0.01)
        True
    """
    picture, taken = reconstruct_in_order(patterns, buckets, method, shape, order, signed)
    if taken and taken != (order or "natural"):
        warnings.warn(f"took the scan to be in {taken} order, as its signals show", stacklevel=3)
    return picture


def reconstruct_in_order(
    patterns: ArrayLike | None,
    buckets: ArrayLike,
    method: str | None,
    shape: tuple[int, int] | None,
    order: str | None,
    signed: bool,
) -> tuple[np.ndarray, str | None]:
    """What `reconstruct` gives, and the order that was taken if there are no patterns."""
    signals = as_array(buckets, "buckets", real=True)
    as_choice(method, "method", (None, *METHODS))
    as_choice(order, "order", (None, *ORDERS))
    if patterns is None:
        if method not in (None, "hadamard") or signals.size.bit_count() != 1:
            raise InputError("give the patterns, unless these are a whole Hadamard set's signals")
        picture, order = _from_whole_scan(signals, shape, order)
        if order is None:
            order = "natural"
            warnings.warn(_ORDER_ASSUMED, stacklevel=4)
    elif order is not None:
        raise InputError("order is for a Hadamard scan that comes without its patterns")
    else:
        picture = _from_patterns(patterns, _as_vector(signals), method, shape)
    return (picture if signed else _non_negative(picture)), order


@explicit
def reconstruct_haar(coefficients: ArrayLike, levels: int, *, signed: bool = False) -> np.ndarray:
    """Rebuild a picture from a scan with Haar wavelets as its patterns.

    Args:
        coefficients: The signals as a square in Mallat's layout: the coarsest picture at the top
            left, and each level's three kinds of edge to its right, below it and beyond. Those
            that were not measured are 0.
        levels: How many times the picture was halved.
        signed: Leave negative values as they come.

    Returns:
        A picture of the same size.

    Examples:
        >>> reconstruct_haar([[4, 2], [0, 0]], 1).tolist()
        [[1.0, 3.0], [1.0, 3.0]]
    """
    table = as_array(coefficients, "coefficients", real=True)
    step = 2 ** as_count(levels, "levels", 1, 20)
    if table.ndim != 2 or table.shape[0] != table.shape[1] or len(table) % step:
        raise InputError(f"coefficients must be square, with a side that {step} divides")
    picture = table[: len(table) // step, : len(table) // step]
    flat, edge = [1, 1], [-1, 1]
    while (side := len(picture)) < len(table):
        low, high = slice(side), slice(side, 2 * side)
        picture = (
            np.kron(picture, np.outer(flat, flat))
            + np.kron(table[low, high], np.outer(flat, edge))
            + np.kron(table[high, low], np.outer(edge, flat))
            + np.kron(table[high, high], np.outer(edge, edge))
        ) / 2
    return picture if signed else _non_negative(picture)


@explicit
def hadamard_patterns(side: int, *, coarse_first: bool = False) -> np.ndarray:
    """The patterns of 0 and 1 that a mirror array shows for a Hadamard scan.

    Args:
        side: The picture's height and width: a power of two, up to 64.
        coarse_first: Sort them from the fewest stripes to the most, so that a scan can stop early
            and still cover the picture. Otherwise they are in Sylvester's order.

    Returns:
        side^2 patterns.

    Examples:
        >>> hadamard_patterns(2)[1].tolist()
        [[1, 0], [1, 0]]
    """
    side = as_count(side, "side", 2, MAX_HADAMARD_SIDE)
    if side.bit_count() != 1:
        raise InputError(f"side must be a power of two, not {side}")
    index = np.arange(side**2, dtype=np.uint16)
    # Sylvester's matrix is +1 where the row's and the column's numbers share an even count of bits.
    patterns = (1 - np.bitwise_count(index[:, None] & index) % 2).reshape(-1, side, side)
    if not coarse_first:
        return patterns
    top_rows, left_columns = patterns[:, 0], patterns[:, :, 0]
    stripes = np.count_nonzero(np.diff([top_rows, left_columns]), axis=(0, 2))
    return patterns[np.argsort(stripes, kind="stable")]


@explicit
def bucket_signals(
    image: ArrayLike, patterns: ArrayLike, photons: float | None = None, *, seed: int | None = None
) -> np.ndarray:
    """Simulate a bucket detector: all the light behind a picture, under each pattern.

    Args:
        image: The object's transmission.
        patterns: A stack of pictures of its shape, or one flattened pattern to a row.
        photons: The expected counts over the whole scan. None gives signals with no noise.
        seed: Makes the counts repeatable.

    Returns:
        One signal for each pattern.

    Examples:
        >>> bucket_signals([[1, 2], [3, 4]], hadamard_patterns(2)).tolist()
        [10.0, 4.0, 3.0, 5.0]
    """
    picture, stack = as_picture(image, "the picture", lit=True), as_array(patterns, "patterns")
    if stack.shape[1:] not in (picture.shape, (picture.size,)):
        raise InputError(f"the picture has shape {picture.shape}, and the patterns {stack.shape}")
    signals = stack.reshape(len(stack), -1) @ picture.ravel()
    if photons is None:
        return signals
    if stack.min() < 0 or not signals.any():
        raise InputError("photons need patterns of light, with no negative values")
    scale = as_number(photons, "photons", 0, MAX_PHOTONS, above=True) / signals.sum()
    return np.random.default_rng(as_seed(seed)).poisson(signals * scale)


def _as_vector(signals: np.ndarray) -> np.ndarray:
    if signals.size != max(signals.shape, default=0):
        raise InputError(f"buckets must be one signal for each pattern, not shape {signals.shape}")
    return signals.ravel()


def _from_whole_scan(
    signals: np.ndarray, shape: tuple[int, int] | None, order: str | None
) -> tuple[np.ndarray, str | None]:
    """What `invert_scan` gives, for signals as a square table, two columns or a vector."""
    if signals.ndim == 2:
        height, width = signals.shape
        if signals.shape == tuple(shape or (height, height)):
            return invert_scan(signals.ravel(), signals.shape, order, table=True)
        if width == 2 and height > 2:  # the signals of the patterns, and of their complements
            signals = signals[:, 0] - signals[:, 1]
    signals = _as_vector(signals)
    # A split scan has two signals for each pixel. With no `shape`, the picture is square.
    half = len(signals) // 2
    is_split = half > 0 and half == (math.prod(shape) if shape else math.isqrt(half) ** 2)
    return invert_scan(signals, _picture_shape(half if is_split else len(signals), shape), order)


def _from_patterns(
    patterns: ArrayLike, signals: np.ndarray, method: str | None, shape: tuple[int, int] | None
) -> np.ndarray:
    stack = as_array(patterns, "patterns", real=True)
    if stack.ndim == 3 and len(stack) != len(signals) and stack.shape[-1] == len(signals):
        # MATLAB stacks patterns along the last axis.
        stack = np.moveaxis(stack, -1, 0)
    if stack.ndim not in (2, 3) or len(stack) != len(signals):
        raise InputError(f"there are {len(signals)} buckets, and patterns of shape {stack.shape}")
    rows = stack.reshape(len(stack), -1)
    sides = _picture_shape(rows.shape[1], shape) if stack.ndim == 2 else stack.shape[1:]
    if shape is not None and tuple(shape) != sides:
        raise InputError(f"the patterns have shape {sides}, and not {tuple(shape)}")
    if method in (None, "hadamard"):
        if (picture := invert_with_patterns(rows, signals, sides)) is not None:
            return picture
        if method:
            raise InputError("the patterns are not a whole Hadamard set; use 'compressive'")
    if len(rows) < 3 or not (rows != rows[0]).any():
        raise InputError("reconstruction needs at least three patterns, and not all the same")
    if method == "differential":
        if rows.min() < 0:
            raise InputError("differential imaging needs patterns of light: no negative values")
        totals = rows.sum(axis=1)
        signals = signals - totals * signals.mean() / totals.mean()
    if method in ("correlation", "differential"):
        return ((signals - signals.mean()) @ rows / len(rows)).reshape(sides)
    from qfr.imaging.inversion import PatternSystem  # which imports much of SciPy

    system = PatternSystem(rows, signals, sides)
    return system.least_squares() if method == "least-squares" else system.total_variation()


def _non_negative(picture: np.ndarray) -> np.ndarray:
    """The picture with its negative values clipped, after raising it if they are not just noise.

    Broad negative parts mean that the scan lost the mean level, and clipping would erase them.
    """
    if picture.min() < -1e-9 * picture.max():  # more than rounding
        # Averaging neighbours four times along each axis is a Gaussian blur of about one pixel.
        # The transpose alternates the axes. SciPy's filter would be slow to import.
        blurred = np.pad(picture, 2, "symmetric")
        for _ in range(8):
            blurred = (blurred[1:] + blurred[:-1]).T / 2
        if -blurred[blurred < 0].sum() > _MAX_NEGATIVE_SHARE * blurred[blurred > 0].sum():
            picture = picture - blurred.min()
    return np.maximum(picture, 0)


def _picture_shape(pixels: int, given: tuple[int, int] | None) -> tuple[int, ...]:
    sides = (math.isqrt(pixels),) * 2 if given is None else tuple(given)
    if len(sides) != 2 or min(sides) < 1 or math.prod(sides) != pixels:
        raise InputError(f"{pixels} pixels do not make a picture of shape {sides}; give shape")
    return sides
