"""Ghost imaging with entangled photon pairs.

One photon of a pair crosses the object and triggers the camera, which records where its partner
landed. A triggering photon's amplitude at a pixel is the root of the transmission there, so the
coincidence counts are Poisson draws around the picture itself.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from qfr.errors import InputError
from qfr.imaging.pictures import as_picture
from qfr.validation import as_number, as_seed

MAX_PHOTONS = 1e15


@dataclass(frozen=True)
class GhostSetup:
    """One acquisition. Give `photons` or `dose`; counts are totals over the whole picture.

    photons: the expected coincidences from the object.
    dose: the photons that fall on the object, whose values must then be transmissions in [0, 1].
    efficiency: the chance that a transmitted pair is detected. It acts on `dose` only.
    background: the expected accidental coincidences, spread evenly.
    blur: the standard deviation, in pixels, of the pair's position correlation.
    """

    photons: float | None = None
    dose: float | None = None
    efficiency: float = 1.0
    background: float = 0.0
    blur: float = 0.0

    def __post_init__(self) -> None:
        if (self.photons is None) == (self.dose is None):
            raise InputError("give either photons or dose")
        name = "photons" if self.dose is None else "dose"
        as_number(getattr(self, name), name, 0, MAX_PHOTONS, above=True)
        as_number(self.efficiency, "efficiency", 0, 1, above=True)
        as_number(self.background, "background", 0, MAX_PHOTONS)
        as_number(self.blur, "blur", 0, 1000)

    def signal(self, image: ArrayLike) -> np.ndarray:
        """The expected coincidences from the object at each pixel."""
        picture = as_picture(image, "the picture", lit=True)
        if self.dose is None:
            picture = picture / picture.max()
            expected = picture * (self.photons / picture.sum())
        elif picture.max() > 1:
            raise InputError("with dose, the picture must hold transmissions in [0, 1]")
        else:
            expected = picture * (self.dose * self.efficiency / picture.size)
        return gaussian_filter(expected, self.blur) if self.blur else expected

    def acquire(self, image: ArrayLike, seed: int | None = None) -> np.ndarray:
        """Coincidence counts at each pixel."""
        signal = self.signal(image)
        return np.random.default_rng(as_seed(seed)).poisson(signal + self.background / signal.size)

    def predicted_snr(self, image: ArrayLike) -> float:
        """Root-mean-square signal over root-mean-square noise, as Poisson statistics predict."""
        signal = self.signal(image)
        return float(np.linalg.norm(signal) / np.sqrt(signal.sum() + self.background))

    def measured_snr(self, image: ArrayLike, counts: ArrayLike) -> float:
        """The same ratio for one acquisition of `image`, with the mean background taken off."""
        signal, observed = self.signal(image), as_picture(counts, "the counts")
        if observed.shape != signal.shape:
            raise InputError(
                f"the counts have shape {observed.shape}, and the picture {signal.shape}"
            )
        noise = np.linalg.norm(observed - signal - self.background / signal.size)
        return float(np.linalg.norm(signal) / noise) if noise else np.inf


def ghost_image(
    image: ArrayLike,
    photons: float | None = None,
    *,
    dose: float | None = None,
    efficiency: float = 1.0,
    background: float = 0.0,
    blur: float = 0.0,
    seed: int | None = None,
) -> np.ndarray:
    """Coincidence counts of a ghost image of `image`. `GhostSetup` describes the keywords."""
    return GhostSetup(photons, dose, efficiency, background, blur).acquire(image, seed)


def ghost_images(images: Iterable[ArrayLike], photons: float, seed: int) -> list[np.ndarray]:
    """An independent ghost image of each picture. Refuses a dose that leaves one empty."""
    rng = np.random.default_rng(seed)
    ghosts = [ghost_image(image, photons, seed=int(rng.integers(2**31))) for image in images]
    if not all(ghost.any() for ghost in ghosts):
        raise InputError(f"a ghost image at {photons:g} photons caught none; use more")
    return ghosts
