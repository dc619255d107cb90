"""Whole Hadamard scans, which invert exactly: as +1/-1, as 0/1, or split into H+ and H-.

`single_pixel.reconstruct` calls `invert_with_patterns` if it has the patterns. If it has none,
`invert_scan` tells their form and their order from the signals.
"""

import numpy as np

from qfr._util.numerics import walsh
from qfr.errors import InputError

ORDERS = ("natural", "sequency", "dyadic", "sequency-1d")
# One order counts as smoother than another only beyond this many standard errors. Without this
# bar, a natural scan of a noisy picture would be refused or shuffled by chance.
_MIN_SIGMAS = 3.5
# Another order than the natural one is taken unasked only if all the rest are this much rougher.
# A wrong order nearly always makes a photograph rougher, but it can make a chessboard smoother.
_MIN_ROUGHNESS_RATIO = 1.5
# Once the user has said "sequency", only its two forms compete, and less is enough. With no margin,
# noise turns some scans along each axis into "sequency-1d".
_MIN_SEQUENCY_RATIO = 1.15
# The first pattern is all lit. Of its signal, the other 0/1 patterns pass a half on average, and
# +1/-1 patterns none. A mean above this share marks a 0/1 scan. Closer to a half, shot noise or
# too high a dark level hides such a scan. Closer to 0, a +1/-1 scan with an offset passes for one.
_MIN_MEAN_SHARE_OF_0_1_SCAN = 0.4
# Fewer pixels than this do not show a picture's range, so none of them can be called a spike.
_MIN_PIXELS_FOR_SPIKE = 16
# A spike lies further than this many ranges of the other pixels from their mean.
_MIN_SPIKE = 1.5
# A value this small beside the picture's scale is rounding error.
_ROUNDING = 1e-9


def invert_scan(
    signals: np.ndarray, shape: tuple[int, ...], order: str | None, *, table: bool = False
) -> tuple[np.ndarray, str | None]:
    """The picture from a whole scan that came without its patterns, and the scan's order.

    If no `order` is given and the signals show none, the picture is that of the natural order, and
    the order returned is None. Twice as many signals as pixels are a split scan. `table` says that
    the signals came as a table of the picture's shape, so that they are ordered along each axis.
    """
    coefficients = _as_signed_scan(signals, shape[0] * shape[1])

    def picture(order: str) -> np.ndarray:
        natural = np.empty(len(coefficients))
        natural[_sylvester_rows(order, shape)] = coefficients
        return _without_spike((walsh(natural) / len(natural)).reshape(shape), pixel=0)

    if order is None:
        order = _evident_order({name: _roughness(picture(name)) for name in ORDERS}, shape)
    elif order == "sequency" and not table:
        # Laboratories use this word for both forms.
        by_axis, flattened = _roughness(picture(order)), _roughness(picture("sequency-1d"))
        smoother_than_noise = _is_significant(1 - flattened, shape)
        if smoother_than_noise and by_axis > _MIN_SEQUENCY_RATIO * flattened:
            order = "sequency-1d"
    return picture(order or "natural"), order


def invert_with_patterns(
    rows: np.ndarray, signals: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray | None:
    """The picture, or None unless the patterns, as `rows`, are a whole Hadamard set.

    They may come in any order, and the set may be repeated.
    """
    count, pixels = rows.shape
    level = rows.max()  # the value of a lit pixel
    if count % pixels or level <= 0:
        return None
    # As +level/-level, the patterns are S = gain * rows - shift. That matrix is never formed.
    is_0_1 = rows.min() == 0
    gain, shift = (2, level) if is_0_1 else (1, 0)

    def inverse(values: np.ndarray) -> np.ndarray:
        """S^T values, scaled so that it undoes S if the columns of S are orthogonal."""
        return (gain * (values @ rows) - shift * values.sum()) / (count * level**2)

    # One random vector tells whether the columns are orthogonal, without their Gram matrix.
    probe = np.random.default_rng(0).normal(size=pixels)
    if not np.allclose(inverse(gain * (rows @ probe) - shift * np.sum(probe)), probe):
        return None
    # A constant that is added to every signal lands in one pixel. In a split scan it cancels.
    offset_picture = abs(inverse(np.full(count, level)))
    if offset_picture.max() < _ROUNDING:
        return inverse(gain * signals).reshape(shape)
    if is_0_1:
        # The signal of the pattern that is all lit turns the others into those of +1/-1 patterns.
        all_lit = rows.min(axis=1) == level
        if not all_lit.any():
            return None
        signals = 2 * signals - signals[all_lit].mean()
    return _without_spike(inverse(signals).reshape(shape), int(offset_picture.argmax()))


def _without_spike(picture: np.ndarray, pixel: int) -> np.ndarray:
    """The picture, with a spike at the `pixel` that every pattern lights replaced by a neighbour.

    A detector's offset lands there whole, and so does the noise of a 0/1 scan's total.
    """
    others = np.delete(picture, pixel)
    if others.size < _MIN_PIXELS_FOR_SPIKE:
        return picture
    spike = abs(picture.flat[pixel] - others.mean())
    threshold = _MIN_SPIKE * np.ptp(others)
    is_only_lit_pixel = threshold <= _ROUNDING * spike
    if spike > threshold and not is_only_lit_pixel:
        picture.flat[pixel] = others[min(pixel, len(others) - 1)]
    return picture


def _as_signed_scan(signals: np.ndarray, pixels: int) -> np.ndarray:
    """The signals that +1/-1 patterns would have given."""
    if len(signals) > pixels:
        # A pattern and its complement together always let the same light through. That tells
        # whether they alternate, or fill the scan's two halves.
        alternating, in_halves = signals.reshape(-1, 2).T, signals.reshape(2, -1)
        plus, minus = min(alternating, in_halves, key=lambda pair: pair.sum(axis=0).std())
        if (plus + minus).std() > (plus - minus).std():
            raise InputError(
                f"{len(signals)} signals make no square picture or split scan; give shape"
            )
        return plus - minus
    if signals.min() >= 0 and signals.mean() > _MIN_MEAN_SHARE_OF_0_1_SCAN * signals[0]:
        return 2 * signals - signals[0]
    return signals


def _sylvester_rows(order: str, shape: tuple[int, ...]) -> np.ndarray:
    """For each signal of a scan in this `order`, its pattern's row in Sylvester's matrix.

    The dyadic order reverses the bits of each axis's index, and sequency those of its Gray code.
    """
    if order == "natural":
        return np.arange(shape[0] * shape[1])
    rows = np.zeros(1, int)
    sides = [shape[0] * shape[1]] if order == "sequency-1d" else shape
    for side in sides:
        index, bits = np.arange(side), int(side).bit_length() - 1
        # With an axis for each bit, transposing reverses the bits.
        bit_reversed = index.reshape([2] * bits).T.ravel()
        gray_code = index ^ (index >> 1)
        along_axis = bit_reversed if order == "dyadic" else bit_reversed[gray_code]
        rows = (side * rows[:, None] + along_axis).ravel()
    return rows


def _roughness(picture: np.ndarray) -> float:
    """1 minus the correlation of neighbouring pixels: about 1 for noise, and 0 if smooth."""
    if not np.ptp(picture):
        return 0.0
    scaled = picture / np.ptp(picture)
    steps = np.concatenate([np.diff(scaled, axis=axis).ravel() for axis in (0, 1)])
    return float(np.mean(steps**2) / (2 * scaled.var()))


def _is_significant(difference: float, shape: tuple[int, ...]) -> bool:
    """Whether a `difference` in roughness is more than chance, about 1 / sqrt(pixels), explains."""
    return difference * (shape[0] * shape[1]) ** 0.5 > _MIN_SIGMAS


def _evident_order(roughness: dict[str, float], shape: tuple[int, ...]) -> str | None:
    """The order that gives clearly the smoothest picture, as a wrong one scrambles the pixels.

    None if the signals neither confirm the natural order nor speak against it. They are refused if
    they speak against it, and fit two other orders.
    """
    if not any(roughness.values()):  # a blank picture is the same in every order
        return "natural"
    best, second = sorted(roughness, key=roughness.__getitem__)[:2]
    if best == "natural" and _is_significant(roughness[second] - roughness[best], shape):
        return best
    if not _is_significant(roughness["natural"] - roughness[best], shape):
        return None
    if roughness[second] > _MIN_ROUGHNESS_RATIO * roughness[best]:
        return best
    raise InputError(
        f"the signals give a much smoother picture in {best} or {second} order than in the natural "
        f"one, and do not show which is right; give order (--order): {', '.join(ORDERS)}"
    )
