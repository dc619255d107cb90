"""How many photons made a probe, which is its *dose*, and how to tell that from its picture.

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
# Doses are rounded to this many steps in a factor of ten, as each needs its own rule for strangers.
_DOSES_PER_DECADE = 8
# A picture is taken for counts only up to this dose. A small photograph's texture can pass for
# the noise of a higher one.
_MAX_COUNTED_PHOTONS = 4e4
# How far from 1 the dispersion of a few hundred blocks strays.
_MIN_DISPERSION, _MAX_DISPERSION = 0.7, 1.4
# A face's own detail adds 1 to the dispersion for about this many photons.
_PHOTONS_PER_DISPERSION = 6e4
# A few edges in a dark photograph can lift its mean dispersion to 1, so each block's is capped.
_MAX_BLOCK_DISPERSION = 4
# White noise has the same dispersion between blocks as between pixels. A face's detail has more.
_MAX_COARSE_OVER_FINE = 1.5
# Fewer rows of blocks than this cannot show whether the noise is white.
_MIN_BLOCK_ROWS = 9
# A picture is taken to have the expected dose if it shows this share of that dose's noise.
_MIN_EXPECTED_NOISE = 1 / 3


@dataclass(frozen=True)
class Exposure:
    """The photons of one probe, infinite for a clean picture.

    With a `camera` they made a picture, which is then encoded. Without, they enter the circuits.
    """

    photons: float = math.inf
    camera: bool = True

    @classmethod
    def of(cls, photons: float | None, camera: bool = True) -> "Exposure":
        """The exposure at a rounded dose, which like probes share. None is a clean picture."""
        if photons is None or (camera and photons > _MAX_NOISY_PHOTONS):
            return cls()
        return cls(rounded(photons, _DOSES_PER_DECADE), camera)

    @property
    def noisy(self) -> bool:
        """Whether there is photon noise, in a picture or in the circuits' outcomes."""
        return self.photons < math.inf

    @property
    def noisy_picture(self) -> bool:
        """Whether the noise is in a camera's picture."""
        return self.noisy and self.camera


def amplitude_variance(photons: Any) -> Any:
    """The variance that photon noise gives each amplitude, at one dose or an array of doses."""
    # The root of a Poisson count has variance 1/4, whatever its mean.
    return 1 / (4 * photons)


def rounded(photons: float, steps: int) -> float:
    """The nearest dose on a logarithmic scale that has this many steps to a factor of ten."""
    return float(10 ** (round(steps * math.log10(photons)) / steps))


def counted_photons(picture: np.ndarray, expected: float | None) -> float | None:
    """The photons in a picture that shows their noise, and None for a clean one.

    `expected` is the dose that the user gave, if any. It is used only where the picture is noisy
    but does not show its own.
    """
    # If these are counts, the faintest lit pixel holds one photon.
    counts = picture / max(picture[picture > 0].min(), 1e-12 * picture.max())
    total = float(counts.sum())
    dispersions = _dispersions(counts)
    fine = float(dispersions.mean())

    # Plain counts are whole numbers, with a dispersion of about 1.
    few_enough = total <= _MAX_COUNTED_PHOTONS
    whole_numbers = few_enough and np.allclose(counts, np.rint(counts), rtol=0, atol=1e-3)
    noisy_enough = np.minimum(dispersions, _MAX_BLOCK_DISPERSION).mean() > _MIN_DISPERSION
    not_too_noisy = fine < _MAX_DISPERSION + total / _PHOTONS_PER_DISPERSION
    if whole_numbers and noisy_enough and not_too_noisy:
        return total

    # After a camera's gain, the dispersion is the size of one count. It is noise, and not a face's
    # own detail, if it is no stronger between blocks than between pixels.
    a, b, c, d = _block_corners(counts)
    blocks = a + b + c + d
    if len(blocks) >= _MIN_BLOCK_ROWS:
        white = _dispersions(blocks).mean() < _MAX_COARSE_OVER_FINE * fine
        if white and total < _MAX_COUNTED_PHOTONS * fine:
            return total / fine

    # At the expected dose, the dispersion would be total / expected.
    if expected and fine > _MIN_EXPECTED_NOISE * total / expected:
        return expected
    return None


def amplitudes_from_counts(intensities: np.ndarray, photons: float) -> np.ndarray:
    """Unit amplitude vectors whose photon noise is white, and does not bias them.

    The root of a small count is biased. So this takes one Newton step towards the root,
    (r + x / r) / 2, from the root r of the picture averaged over patches of about 25 photons.
    At 300 photons, the plain root names 57% of ORL where this names 75%.
    """
    # A Gaussian of width w covers the share 4 pi w^2 of the picture, and so of its photons. At the
    # lowest doses the width is capped, so that the outline of the face remains.
    level = smooth(intensities, min(1.4 / math.sqrt(photons), 0.15))
    # The floor keeps a stray photon in a dark patch from being divided by almost nothing.
    level = np.maximum(level, 0.02 * level.mean(axis=1, keepdims=True))
    return unit_rows(np.sqrt(level) + intensities / np.sqrt(level))


def _dispersions(counts: np.ndarray) -> np.ndarray:
    """For each 2 x 2 block that has light, an estimate of the variance over the mean."""
    a, b, c, d = _block_corners(counts)
    total = a + b + c + d
    lit = total > 0
    if not lit.any():
        return np.ones(1)
    # An even slope of light cancels in this difference. For counts, its variance is their total.
    return (a - b - c + d)[lit] ** 2 / total[lit]


def _block_corners(picture: np.ndarray) -> list[np.ndarray]:
    """The top left, top right, bottom left and bottom right pixels of every 2 x 2 block."""
    height, width = picture.shape
    even = picture[: height - height % 2, : width - width % 2]
    return [even[row::2, column::2] for row in (0, 1) for column in (0, 1)]
