"""How much light a probe had, and how to tell from its picture.

Photon counts are Poisson distributed, so their dispersion, the variance over the mean, is 1. It is
measured within blocks of 2 x 2 pixels, where a face's own detail adds little.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfr.faces.pictures.amplitudes import smooth, unit_rows

# Past this many photons, their noise is less than one person's pictures differ by.
_MAX_NOISY_PHOTONS = 1e6
# A picture is taken for counts only up to here: the texture of a small photograph mimics more.
_MAX_COUNTED_PHOTONS = 4e4
# How far from 1 the dispersion of a few hundred blocks strays.
_MIN_DISPERSION, _MAX_DISPERSION = 0.7, 1.4
# A face's own detail adds 1 to the dispersion for about this many photons.
_PHOTONS_PER_DISPERSION = 6e4
# In a dark photograph a few edges can make up the mean, so a block counts for at most this.
_MAX_BLOCK_DISPERSION = 4
# White noise has the same dispersion between blocks as between pixels. A face's detail has more.
_MAX_COARSE_OVER_FINE = 1.5


@dataclass(frozen=True)
class Exposure:
    """The photons of one probe, infinite for a clean picture.

    With a `camera` they made a picture, which is then encoded. Without, they enter the circuits.
    """

    photons: float = math.inf
    camera: bool = True

    @classmethod
    def of(cls, photons: float | None, camera: bool = True) -> "Exposure":
        """The nearest of eight doses to a decade, so that like probes share a threshold."""
        if photons is None or (camera and photons > _MAX_NOISY_PHOTONS):
            return cls()
        return cls(rounded(photons, 8), camera)

    @property
    def noisy(self) -> bool:
        return self.photons < math.inf

    @property
    def noisy_picture(self) -> bool:
        return self.noisy and self.camera


def amplitude_variance(photons: Any) -> Any:
    """What photon noise adds to each amplitude of a unit vector, or to each of several vectors."""
    # The root of a Poisson count has variance 1/4, whatever its mean.
    return 1 / (4 * photons)


def rounded(photons: float, steps: int) -> float:
    """The nearest dose on a ladder with this many steps to a factor of ten."""
    return float(10 ** (round(steps * math.log10(photons)) / steps))


def counted_photons(picture: np.ndarray, expected: float | None) -> float | None:
    """The photons in a picture that shows their noise, and None for a clean one.

    Counts are whole multiples of one step, and vary from pixel to pixel as Poisson's law says.
    After a camera's gain only the noise is left to go by, which unlike a face's own detail is no
    stronger between blocks than between pixels. The `expected` dose settles a doubt.
    """
    counts = picture / max(picture[picture > 0].min(), 1e-12 * picture.max())
    total = float(counts.sum())
    dispersions, blocks = _dispersions(counts)
    fine = float(dispersions.mean())
    whole_numbers = total <= _MAX_COUNTED_PHOTONS and np.allclose(counts, np.rint(counts), 0, 1e-3)
    noisy_enough = np.minimum(dispersions, _MAX_BLOCK_DISPERSION).mean() > _MIN_DISPERSION
    if whole_numbers and noisy_enough and fine < _MAX_DISPERSION + total / _PHOTONS_PER_DISPERSION:
        return total
    # After a gain, the dispersion is the size of one count. A few rows of blocks are too few to
    # tell whether the noise is white.
    white = len(blocks) > 8 and _dispersions(blocks)[0].mean() < _MAX_COARSE_OVER_FINE * fine
    if white and total < _MAX_COUNTED_PHOTONS * fine:
        return total / fine
    # It is at least a third as noisy as the expected dose would make it.
    if expected and total < 3 * expected * fine:
        return expected
    return None


def amplitudes_from_counts(intensities: np.ndarray, photons: float) -> np.ndarray:
    """Unit amplitude vectors whose photon noise is white, and does not bias them.

    The root of a small count is biased. So this takes one Newton step towards the root,
    (r + x / r) / 2, from the root r of the picture averaged over patches of about 25 photons.
    At 300 photons, the plain root names 57% of ORL where this names 75%.
    """
    # A Gaussian of width w covers the share 4 pi w^2 of the picture, and so of its photons.
    level = smooth(intensities, min(1.4 / math.sqrt(photons), 0.15))
    # The floor keeps a stray photon in a dark patch from being divided by almost nothing.
    level = np.maximum(level, 0.02 * level.mean(axis=1, keepdims=True))
    return unit_rows(np.sqrt(level) + intensities / np.sqrt(level))


def _dispersions(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In each lit block of four, the variance over the mean, about 1 for counts; and the sums."""
    even = counts[: len(counts) // 2 * 2, : counts.shape[1] // 2 * 2]
    a, b, c, d = (even[row::2, column::2] for row in (0, 1) for column in (0, 1))
    total = a + b + c + d
    lit = total > 0
    if not lit.any():
        return np.ones(1), total
    return (a - b - c + d)[lit] ** 2 / total[lit], total
