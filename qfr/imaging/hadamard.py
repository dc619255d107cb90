"""Whole Hadamard scans, which invert exactly: as +1/-1, as 0/1, or split into H+ and H-."""

import numpy as np

from qfr._util.walsh import walsh
from qfr.errors import InputError


def invert_sylvester(signals: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The picture from signals in Sylvester's order. Twice as many as pixels are a split scan."""
    if len(signals) > shape[0] * shape[1]:
        # Each pattern and its complement together let the same light through.
        orders = signals.reshape(-1, 2).T, signals.reshape(2, -1)
        plus, minus = min(orders, key=lambda pair: pair.sum(axis=0).std())
        if (plus + minus).std() > (plus - minus).std():
            raise InputError(
                f"{len(signals)} signals make no square picture or split scan; give shape"
            )
        signals = plus - minus
    elif signals.min() >= 0 and signals.mean() > 0.4 * signals[0]:
        # 0/1 patterns pass about half of the light, and +1/-1 patterns about none.
        signals = 2 * signals - signals[0]
    return _mended((walsh(signals) / len(signals)).reshape(shape), 0)


def invert_hadamard(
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
    if shift:
        lit = rows.min(axis=1) == level
        if not lit.any():
            return None
        signals = 2 * signals - signals[lit].mean()
    return _mended(inverse(signals).reshape(shape), int(constant.argmax()))


def _mended(picture: np.ndarray, pixel: int) -> np.ndarray:
    """The picture, less any spike at the `pixel` that every pattern lights.

    A detector's offset lands there whole, and so does the noise of a 0/1 scan's total.
    """
    others = np.delete(picture, pixel)
    if others.size < 16:
        return picture
    spike, span = abs(picture.flat[pixel] - others.mean()), np.ptp(others)
    if spike > 1.5 * span > 1e-9 * spike:
        picture.flat[pixel] = others[min(pixel, len(others) - 1)]
    return picture
