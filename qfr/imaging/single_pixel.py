"""Single-pixel imaging: a picture from known patterns and the bucket signal behind each."""

import math

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import as_array, as_choice, as_count, as_number, as_seed
from qfr._util.walsh import walsh
from qfr.errors import InputError
from qfr.imaging.ghost import MAX_PHOTONS
from qfr.imaging.pictures import as_picture

METHODS = ("correlation", "differential", "hadamard")
MAX_HADAMARD_SIDE = 64


def reconstruct(
    patterns: ArrayLike | None,
    buckets: ArrayLike,
    method: str | None = None,
    *,
    shape: tuple[int, int] | None = None,
) -> np.ndarray:
    """The picture, up to scale, from one bucket signal for each pattern.

    `patterns` is a stack of pictures, or one flattened pattern to a row, square unless `shape` is
    given. None stands for all the +1/-1 rows of Sylvester's Hadamard matrix, in order.

    "correlation" is the covariance of each pixel with the bucket. "differential" (Ferri and
    others) first takes from the bucket what follows the pattern's total light. "hadamard" inverts
    a whole Hadamard set, as +1/-1 or 0/1, in any order. The default is the last where it applies.
    """
    signals = as_array(buckets, "buckets", real=True)
    if signals.size != max(signals.shape, default=0):
        raise InputError(f"buckets must be one signal for each pattern, not shape {signals.shape}")
    signals = signals.ravel()
    as_choice(method, "method", (None, *METHODS))
    if patterns is None:
        if method not in (None, "hadamard") or len(signals).bit_count() != 1:
            raise InputError("give the patterns, unless these are a whole Hadamard set's signals")
        return (walsh(signals) / len(signals)).reshape(_shape(len(signals), shape))
    stack = as_array(patterns, "patterns", real=True)
    if stack.ndim not in (2, 3) or len(stack) != len(signals):
        raise InputError(f"there are {len(signals)} buckets, and patterns of shape {stack.shape}")
    rows = stack.reshape(len(stack), -1)
    sides = stack.shape[1:] if stack.ndim == 3 else _shape(rows.shape[1], shape)
    if method in (None, "hadamard"):
        if (picture := _hadamard_inverse(rows, signals)) is not None:
            return picture.reshape(sides)
        if method:
            raise InputError("the patterns are not a whole Hadamard set; use 'differential'")
    totals = rows.sum(axis=1)
    if method != "correlation" and rows.min() >= 0 and totals.any():
        signals = signals - totals * signals.mean() / totals.mean()
    elif method == "differential":
        raise InputError("differential imaging needs patterns of light, with no negative values")
    return ((signals - signals.mean()) @ rows / len(rows)).reshape(sides)


def reconstruct_haar(coefficients: ArrayLike, levels: int) -> np.ndarray:
    """The picture from a square of Haar-pattern signals in Mallat's layout, `levels` deep."""
    table = as_array(coefficients, "coefficients", real=True)
    step = 2 ** as_count(levels, "levels", 1, 20)
    if table.ndim != 2 or table.shape[0] != table.shape[1] or len(table) % step:
        raise InputError(f"coefficients must be square, with a side that {step} divides")
    picture = table[: len(table) // step, : len(table) // step]
    flat, edge = np.array([1, 1]), np.array([-1, 1])
    while (side := len(picture)) < len(table):
        low, high = slice(side), slice(side, 2 * side)
        parts = picture, table[low, high], table[high, low], table[high, high]
        blocks = (flat, flat), (flat, edge), (edge, flat), (edge, edge)
        waves = [np.kron(part, np.outer(*block)) for part, block in zip(parts, blocks, strict=True)]
        picture = np.sum(waves, axis=0) / 2
    return picture


def hadamard_patterns(side: int) -> np.ndarray:
    """The side^2 patterns of 0 and 1 that a mirror array shows for a Hadamard scan."""
    side = as_count(side, "side", 2, MAX_HADAMARD_SIDE)
    if side.bit_count() != 1:
        raise InputError(f"side must be a power of two, not {side}")
    index = np.arange(side**2, dtype=np.uint16)
    return (1 - np.bitwise_count(index[:, None] & index) % 2).reshape(-1, side, side)


def bucket_signals(
    image: ArrayLike, patterns: ArrayLike, photons: float | None = None, *, seed: int | None = None
) -> np.ndarray:
    """The light behind `image` under each pattern; with `photons` in all, as Poisson counts."""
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


def _hadamard_inverse(rows: np.ndarray, signals: np.ndarray) -> np.ndarray | None:
    """None unless the rows are mutually orthogonal signs, or 0/1 forms of such rows."""
    level, lit = rows.max(), (rows > 0).all(axis=1)
    if rows.shape[0] != rows.shape[1] or level <= 0:
        return None
    if rows.min() == 0 and lit.any():
        rows, signals = 2 * rows - level, 2 * signals - signals[lit][0]
    # One random vector tells whether the rows are orthogonal, without their Gram matrix.
    probe, scale = np.random.default_rng(0).normal(size=len(rows)), len(rows) * level**2
    orthogonal = np.allclose(rows @ (probe @ rows) / scale, probe)
    return signals @ rows / scale if orthogonal else None


def _shape(pixels: int, given: tuple[int, int] | None) -> tuple[int, ...]:
    sides = (math.isqrt(pixels),) * 2 if given is None else tuple(given)
    if len(sides) != 2 or min(sides) < 1 or math.prod(sides) != pixels:
        raise InputError(f"{pixels} pixels do not make a picture of shape {sides}; give shape")
    return sides
