"""Whole Hadamard scans, which invert exactly: as +1/-1, as 0/1, or split into H+ and H-.

`single_pixel.reconstruct` calls `invert_with_patterns` if it has the patterns. If it has none,
`invert_scan` tells their form and their order from the signals.
"""

import numpy as np

from qfr._util.numerics import walsh
from qfr.errors import InputError

ORDERS = ("natural", "sequency", "dyadic", "sequency-1d")
# One order is smoother than another only beyond this many standard errors. With no such bar, a
# picture of noise would be refused or shuffled by chance.
_MIN_SIGMAS = 3.5
# An order is taken unasked only if every other is this much rougher. A wrong order folds a
# photograph, and seldom makes it smoother at all, but it can a chessboard.
_MIN_ROUGHNESS_RATIO = 1.5
# Once the user has said "sequency", only its two forms compete, and less is enough. With no margin,
# noise turns some scans along each axis into "sequency-1d".
_MIN_SEQUENCY_RATIO = 1.15


def invert_scan(
    signals: np.ndarray, shape: tuple[int, ...], order: str | None, *, table: bool = False
) -> tuple[np.ndarray, str]:
    """The picture from a whole scan that came without its patterns, and the order that was taken.

    Twice as many signals as pixels are a split scan. A `table` has the picture's own two axes.
    """
    coefficients = _signed(signals, shape[0] * shape[1])

    def picture(order: str) -> np.ndarray:
        natural = np.empty(len(coefficients))
        natural[_natural_places(order, shape)] = coefficients
        return _without_spike((walsh(natural) / len(natural)).reshape(shape), 0)

    if order is None:
        order = _evident_order({name: _roughness(picture(name)) for name in ORDERS}, shape)
    elif order == "sequency" and not table:
        by_axis, flat = _roughness(picture(order)), _roughness(picture("sequency-1d"))
        if by_axis > _MIN_SEQUENCY_RATIO * flat and _is_significant(1 - flat, shape):
            order = "sequency-1d"
    return picture(order), order


def invert_with_patterns(
    rows: np.ndarray, signals: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray | None:
    """The picture, or None unless the rows are a whole set, in any order and however often."""
    (count, pixels), level = rows.shape, rows.max()
    if count % pixels or level <= 0:
        return None
    # As signs, the rows are `gain * rows - shift`. That matrix is never formed.
    gain, shift = (2, level) if rows.min() == 0 else (1, 0)

    def inverse(values: np.ndarray) -> np.ndarray:
        return (gain * (values @ rows) - shift * values.sum()) / (count * level**2)

    # One random vector tells whether the columns are orthogonal, without their Gram matrix.
    probe = np.random.default_rng(0).normal(size=pixels)
    if not np.allclose(inverse(gain * (rows @ probe) - shift * np.sum(probe)), probe):
        return None
    # What a constant in the signals turns into. In a split scan that is nothing.
    constant = abs(inverse(np.full(count, level)))
    if constant.max() < 1e-9:
        return inverse(gain * signals).reshape(shape)
    if shift:  # 0/1 patterns: the signal of the one that is all lit turns the others into +1/-1
        lit = rows.min(axis=1) == level
        if not lit.any():
            return None
        signals = 2 * signals - signals[lit].mean()
    return _without_spike(inverse(signals).reshape(shape), int(constant.argmax()))


def _without_spike(picture: np.ndarray, pixel: int) -> np.ndarray:
    """The picture, less any spike at the `pixel` that every pattern lights.

    A detector's offset lands there whole, and so does the noise of a 0/1 scan's total.
    """
    others = np.delete(picture, pixel)
    if others.size < 16:  # too few to show the picture's range
        return picture
    spike, span = abs(picture.flat[pixel] - others.mean()), np.ptp(others)
    # It must stand out by more than the whole range of the others, unless they are blank.
    if spike > 1.5 * span > 1e-9 * spike:
        picture.flat[pixel] = others[min(pixel, len(others) - 1)]
    return picture


def _signed(signals: np.ndarray, pixels: int) -> np.ndarray:
    """The signals that +1/-1 patterns would have given. Every order starts with the flat one."""
    if len(signals) > pixels:
        # Each pattern and its complement together let the same light through.
        pairings = signals.reshape(-1, 2).T, signals.reshape(2, -1)
        plus, minus = min(pairings, key=lambda pair: pair.sum(axis=0).std())
        if (plus + minus).std() > (plus - minus).std():
            raise InputError(
                f"{len(signals)} signals make no square picture or split scan; give shape"
            )
        return plus - minus
    # 0/1 patterns pass about half of the light, and +1/-1 patterns about none.
    if signals.min() >= 0 and signals.mean() > 0.4 * signals[0]:
        return 2 * signals - signals[0]
    return signals


def _natural_places(order: str, shape: tuple[int, ...]) -> np.ndarray:
    """For each signal, its pattern's row in Sylvester's matrix.

    The dyadic order reverses the bits of each axis's index, and sequency those of its Gray code.
    """
    if order == "natural":
        return np.arange(shape[0] * shape[1])
    places = np.zeros(1, int)
    sides = [shape[0] * shape[1]] if order == "sequency-1d" else shape
    for side in sides:
        index = np.arange(side)
        bit_reversed = index.reshape([2] * (int(side).bit_length() - 1)).T.ravel()
        along = bit_reversed if order == "dyadic" else bit_reversed[index ^ (index >> 1)]
        places = (side * places[:, None] + along).ravel()
    return places


def _roughness(picture: np.ndarray) -> float:
    """One less the correlation of neighbouring pixels: about 1 for noise, and 0 if smooth."""
    if not np.ptp(picture):
        return 0.0
    scaled = picture / np.ptp(picture)
    steps = np.concatenate([np.diff(scaled, axis=axis).ravel() for axis in (0, 1)])
    return float(np.mean(steps**2) / (2 * scaled.var()))


def _is_significant(gain: float, shape: tuple[int, ...]) -> bool:
    """Shuffling n pixels changes the roughness by about 1 / sqrt(n)."""
    return gain * (shape[0] * shape[1]) ** 0.5 > _MIN_SIGMAS


def _evident_order(roughness: dict[str, float], shape: tuple[int, ...]) -> str:
    """The natural order, unless the signals speak against it. A wrong order shuffles the pixels."""
    best, second = sorted(roughness, key=roughness.__getitem__)[:2]
    if not _is_significant(roughness["natural"] - roughness[best], shape):
        return "natural"
    if roughness[second] > _MIN_ROUGHNESS_RATIO * roughness[best]:
        return best
    raise InputError(
        f"the signals give a much smoother picture in {best} or {second} order than in the natural "
        f"one, and do not show which is right; give order (--order): {', '.join(ORDERS)}"
    )
