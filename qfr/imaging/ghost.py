"""Ghost imaging with entangled photon pairs, and its two rivals at the same dose.

One photon of a pair crosses the object and triggers the camera, which records where its partner
landed. A triggering photon's amplitude at a pixel is the root of the transmission there, so the
coincidence counts are Poisson draws around the picture itself.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.validation import MAX_ENTRIES, as_array, as_choice, as_count, as_number, as_seed
from qfr.errors import InputError
from qfr.imaging.pictures import as_picture

MAX_PHOTONS = 1e15
METHODS = ("ghost", "direct", "interaction-free")


@dataclass(frozen=True)
class GhostSetup:
    """One acquisition. Give `photons` or `dose`; counts are totals over the whole picture.

    photons: the expected counts from the object.
    dose: the photons that fall on the object, whose values must then be transmissions in [0, 1].
    efficiency, trigger: the chances that the camera and the trigger's detector see their photons.
        They act on `dose` only.
    background: the stray counts, spread evenly, that the camera would collect if always open.
    gate: the share of the time that triggering keeps the camera open.
    blur: the standard deviation, in pixels, of the pair's position correlation.
    method: "ghost"; "direct", which has no trigger, gate or blur; or "interaction-free", which is
        ghost imaging with the object in one arm of a balanced interferometer, and needs `dose`.
    """

    photons: float | None = None
    dose: float | None = None
    efficiency: float = 1.0
    background: float = 0.0
    blur: float = 0.0
    trigger: float = 1.0
    gate: float = 1.0
    method: str = "ghost"

    def __post_init__(self) -> None:
        if (self.photons is None) == (self.dose is None):
            raise InputError("give either photons or dose")
        name = "photons" if self.dose is None else "dose"
        as_number(getattr(self, name), name, 0, MAX_PHOTONS, above=True)
        for share in ("efficiency", "trigger", "gate"):
            as_number(getattr(self, share), share, 0, 1, above=True)
        as_number(self.background, "background", 0, MAX_PHOTONS)
        as_number(self.blur, "blur", 0, 1000)
        as_choice(self.method, "method", METHODS)
        if self._two_ports and self.dose is None:
            raise InputError("interaction-free imaging needs dose, not photons")

    def signal(self, image: ArrayLike) -> np.ndarray:
        """The expected counts from the object at each pixel."""
        picture = as_picture(image, "the picture", lit=True)
        if self.dose is None:
            picture = picture / picture.max()
            return self._blurred(picture * (self.photons / picture.sum()))
        if picture.max() > 1:
            raise InputError("with dose, the picture must hold transmissions in [0, 1]")
        if self._two_ports:
            return self._blurred(np.sqrt(picture)) ** 2 * self._clear(picture.size)
        return self._blurred(picture * self._clear(picture.size))

    def acquire(self, image: ArrayLike, seed: int | None = None) -> np.ndarray:
        """Counts at each pixel. Interaction-free, they are the bright port's and the dark's."""
        return np.random.default_rng(as_seed(seed)).poisson(self._means(image))

    def frames(self, image: ArrayLike, count: int, seed: int | None = None) -> np.ndarray:
        """The same exposure as a stack of `count` camera frames."""
        means = self._means(image)
        count = as_count(count, "count", 1, max(1, MAX_ENTRIES // means.size))
        return np.random.default_rng(as_seed(seed)).poisson(means / count, (count, *means.shape))

    def estimate(self, counts: ArrayLike) -> np.ndarray:
        """An unbiased estimate of `signal` from what `acquire` gave. It can dip below zero."""
        observed = as_array(counts, "the counts", real=True)
        if observed.ndim != 2 + self._two_ports or (self._two_ports and len(observed) != 2):
            raise InputError(f"the counts have shape {observed.shape}, unlike those of acquire")
        if not self._two_ports:
            return observed - self._stray / observed.size
        # The ports differ by the amplitude. Their sum is the part of its square that is noise.
        bright, dark = observed
        return ((bright - dark) ** 2 - bright - dark) / (4 * self._clear(bright.size))

    def picture(self, counts: np.ndarray) -> np.ndarray:
        """What `acquire` gave, as one picture of whole counts."""
        if not self._two_ports:
            return counts
        return np.rint(np.maximum(self.estimate(counts), 0)).astype(int)

    def predicted_snr(self, image: ArrayLike) -> float:
        """Root-mean-square signal over root-mean-square noise, as Poisson statistics predict."""
        signal, variance = self.signal(image), self._means(image)
        if self._two_ports:
            difference, total = variance[0] - variance[1], variance.sum(axis=0)
            variance = total * (2 * difference**2 + total) / (8 * self._clear(signal.size) ** 2)
        return float(np.linalg.norm(signal) / np.sqrt(variance.sum()))

    def measured_snr(self, image: ArrayLike, counts: ArrayLike) -> float:
        """The same ratio for one acquisition of `image`."""
        signal, found = self.signal(image), self.estimate(counts)
        if found.shape != signal.shape:
            raise InputError(f"the counts have shape {found.shape}, and the picture {signal.shape}")
        noise = np.linalg.norm(found - signal)
        return float(np.linalg.norm(signal) / noise) if noise else np.inf

    @property
    def _two_ports(self) -> bool:
        return self.method == "interaction-free"

    @property
    def _stray(self) -> float:
        return self.background * (1 if self.method == "direct" else self.gate)

    def _clear(self, pixels: int) -> float:
        """The counts from a pixel that lets all its dose through."""
        seen = self.efficiency * (1 if self.method == "direct" else self.trigger)
        return (self.dose or 0) * seen / pixels

    def _blurred(self, values: np.ndarray) -> np.ndarray:
        if self.method == "direct" or not self.blur:
            return values
        from scipy.ndimage import gaussian_filter

        return gaussian_filter(values, self.blur)

    def _means(self, image: ArrayLike) -> np.ndarray:
        signal = self.signal(image)
        if self._two_ports:
            # The empty arm carries as many photons as the object's, and they never meet it.
            picture, clear = as_picture(image, "the picture"), self._clear(signal.size)
            ports = [self._blurred((1 + sign * np.sqrt(picture)) ** 2) for sign in (1, -1)]
            return np.array(ports) * clear / 2 + self._stray / signal.size
        return signal + self._stray / signal.size


def ghost_image(
    image: ArrayLike, photons: float | None = None, *, seed: int | None = None, **setup: Any
) -> np.ndarray:
    """Coincidence counts of a ghost image of `image`. The other keywords are GhostSetup's."""
    acquisition = GhostSetup(photons, **setup)
    return acquisition.picture(acquisition.acquire(image, seed))


def ghost_images(images: Iterable[ArrayLike], photons: float, seed: int) -> list[np.ndarray]:
    """An independent ghost image of each picture. Refuses a dose that leaves one empty."""
    rng = np.random.default_rng(seed)
    ghosts = [ghost_image(image, photons, seed=int(rng.integers(2**31))) for image in images]
    if not all(ghost.any() for ghost in ghosts):
        raise InputError(f"a ghost image at {photons:g} photons caught none; use more")
    return ghosts
