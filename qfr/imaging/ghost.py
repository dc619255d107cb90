"""Ghost imaging with entangled photon pairs, and its two rivals at the same dose.

One photon of a pair crosses the object and triggers the camera, which records where its partner
landed. A triggering photon's amplitude at a pixel is the root of the transmission there, so the
coincidence counts are Poisson draws around the picture itself.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.keywords import explicit
from qfr._util.validation import MAX_ENTRIES, as_array, as_choice, as_count, as_number, as_seed
from qfr.errors import InputError
from qfr.imaging.pictures import as_picture

#: The most photons in an exposure. Counts stay exact as floats only up to 9e15.
MAX_PHOTONS = 1e15
METHODS = ("ghost", "direct", "interaction-free")


@dataclass(frozen=True)
class GhostSetup:
    """One simulated acquisition. Give `photons` or `dose`; counts are totals over the picture.

    Args:
        photons: The expected counts from the object.
        dose: The photons that fall on the object, whose values must then be transmissions in
            [0, 1].
        efficiency: The chance that the camera sees its photon. It acts on `dose` only.
        background: The stray counts, spread evenly, that the camera would collect if always open.
        blur: The standard deviation, in pixels, of the pair's position correlation.
        trigger: The chance that the trigger's detector sees its photon. It acts on `dose` only.
        gate: The share of the time that triggering keeps the camera open.
        method: "ghost"; "direct", which has no trigger, gate or blur; or "interaction-free", which
            is ghost imaging with the object in one arm of a balanced interferometer, and needs
            `dose`.

    Examples:
        >>> setup = GhostSetup(dose=400, efficiency=0.5)
        >>> setup.signal([[0, 1], [0.5, 1]]).tolist()
        [[0.0, 50.0], [25.0, 50.0]]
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
        """The expected counts from the object, with no background.

        Args:
            image: The object.

        Returns:
            The mean count at each pixel.

        Examples:
            >>> GhostSetup(100).signal([[1, 3]]).round().tolist()
            [[25.0, 75.0]]
        """
        picture = as_picture(image, "the picture", lit=True)
        if self.dose is None:
            picture = picture / picture.max()
            return self._blurred(picture * (self.photons / picture.sum()))
        if picture.max() > 1:
            raise InputError("with dose, the picture must hold transmissions in [0, 1]")
        if self._two_ports:  # the ports measure the amplitude, so that is what is blurred
            return self._blurred(np.sqrt(picture)) ** 2 * self._full_count(picture.size)
        return self._blurred(picture * self._full_count(picture.size))

    def acquire(self, image: ArrayLike, seed: int | None = None) -> np.ndarray:
        """Take one exposure.

        Args:
            image: The object.
            seed: Makes the counts repeatable.

        Returns:
            Counts at each pixel. Interaction-free, they are the bright port's and the dark's.

        Examples:
            >>> GhostSetup(4000).acquire([[1, 3]], seed=0).round(-3).tolist()
            [[1000, 3000]]
        """
        return np.random.default_rng(as_seed(seed)).poisson(self._means(image))

    def frames(self, image: ArrayLike, count: int, seed: int | None = None) -> np.ndarray:
        """Take one exposure as a stack of camera frames.

        Args:
            image: The object.
            count: The number of frames that share the photons.
            seed: Makes the counts repeatable.

        Returns:
            Counts, with frames along the first axis.

        Examples:
            >>> GhostSetup(100).frames([[1, 3]], 50).shape
            (50, 1, 2)
        """
        means = self._means(image)
        count = as_count(count, "count", 1, max(1, MAX_ENTRIES // means.size))
        return np.random.default_rng(as_seed(seed)).poisson(means / count, (count, *means.shape))

    def estimate(self, counts: ArrayLike) -> np.ndarray:
        """Estimate `signal` without bias.

        Args:
            counts: What `acquire` gave.

        Returns:
            A picture, which can dip below zero.

        Examples:
            >>> GhostSetup(10, background=4).estimate([[1, 9]]).tolist()
            [[-1.0, 7.0]]
        """
        observed = as_array(counts, "the counts", real=True)
        ports = (2,) if self._two_ports else ()
        if observed.ndim < 2 or observed.shape[:-2] != ports:
            raise InputError(f"the counts have shape {observed.shape}, unlike those of acquire")
        if not self._two_ports:
            return observed - self._stray / observed.size
        # The ports' means differ by 2 d sqrt(T), for d = `_full_count` and a transmission T. Noise
        # adds its variance to the square of that difference, and their sum estimates the variance.
        bright, dark = observed
        return ((bright - dark) ** 2 - bright - dark) / (4 * self._full_count(bright.size))

    def picture(self, counts: np.ndarray) -> np.ndarray:
        """Turn an exposure into one picture, even if it has two ports.

        Args:
            counts: What `acquire` gave.

        Returns:
            Whole, non-negative counts.

        Examples:
            >>> GhostSetup(10).picture(np.array([[1, 9]])).tolist()
            [[1, 9]]
        """
        if not self._two_ports:
            return counts
        return np.rint(np.maximum(self.estimate(counts), 0)).astype(int)

    def predicted_snr(self, image: ArrayLike) -> float:
        """The signal-to-noise ratio that Poisson statistics predict.

        Args:
            image: The object.

        Returns:
            Root-mean-square signal over root-mean-square noise.

        Examples:
            >>> round(GhostSetup(200).predicted_snr([[1, 1]]), 6)
            10.0
        """
        signal, means = self.signal(image), self._means(image)
        if self._two_ports:
            bright, dark = means
            total, full = bright + dark, self._full_count(signal.size)
            # The variance of `estimate`, from the moments of the two ports' Poisson counts.
            variance = total * (2 * (bright - dark) ** 2 + total) / (8 * full**2)
        else:
            variance = means
        return float(np.linalg.norm(signal) / np.sqrt(variance.sum()))

    def measured_snr(self, image: ArrayLike, counts: ArrayLike) -> float:
        """The signal-to-noise ratio of one exposure.

        Args:
            image: The object.
            counts: What `acquire` gave.

        Returns:
            Root-mean-square signal over root-mean-square error.

        Examples:
            >>> round(GhostSetup(200).measured_snr([[1, 1]], [[90, 110]]), 6)
            10.0
        """
        signal, found = self.signal(image), self.estimate(counts)
        if found.shape != signal.shape:
            raise InputError(f"the counts have shape {found.shape}, and the picture {signal.shape}")
        noise = np.linalg.norm(found - signal)
        return float(np.linalg.norm(signal) / noise) if noise else np.inf

    @property
    def _two_ports(self) -> bool:
        """Whether an exposure is two pictures, from an interferometer's bright and dark ports."""
        return self.method == "interaction-free"

    @property
    def _stray(self) -> float:
        """The background counts that the gate lets in, over the whole picture."""
        return self.background * (1 if self.method == "direct" else self.gate)

    def _full_count(self, pixels: int) -> float:
        """The counts from a pixel that lets all its dose through."""
        seen = self.efficiency * (1 if self.method == "direct" else self.trigger)
        return (self.dose or 0) * seen / pixels

    def _blurred(self, values: np.ndarray) -> np.ndarray:
        if self.method == "direct" or not self.blur:
            return values
        from scipy.ndimage import gaussian_filter

        return gaussian_filter(values, self.blur)

    def _means(self, image: ArrayLike) -> np.ndarray:
        """The expected counts of an exposure, with its background."""
        signal = self.signal(image)
        if self._two_ports:
            # The empty arm carries as many photons as the object's, and they never meet it.
            picture, full = as_picture(image, "the picture"), self._full_count(signal.size)
            ports = [self._blurred((1 + sign * np.sqrt(picture)) ** 2) for sign in (1, -1)]
            return np.array(ports) * full / 2 + self._stray / signal.size
        return signal + self._stray / signal.size


@explicit
def ghost_image(
    image: ArrayLike,
    photons: float | None = None,
    *,
    dose: float | None = None,
    efficiency: float = 1.0,
    background: float = 0.0,
    blur: float = 0.0,
    trigger: float = 1.0,
    gate: float = 1.0,
    method: str = "ghost",
    seed: int | None = None,
) -> np.ndarray:
    """Simulate a ghost image: the photons that a triggered camera counts at each pixel.

    Args:
        image: The object, as a 2-D array of non-negative values.
        photons: The expected counts from the object, over the whole picture.
        dose: The photons that fall on the object, in place of `photons`.
        efficiency: The chance that the camera sees its photon.
        background: The stray counts that the camera would collect if it were always open.
        blur: The width of the pair's position correlation, in pixels.
        trigger: The chance that the trigger's detector sees its photon.
        gate: The share of the time that the camera is open.
        method: "ghost", "direct" or "interaction-free". `GhostSetup` explains these keywords.
        seed: Makes the counts repeatable.

    Returns:
        Whole counts, in the picture's shape.

    Examples:
        >>> counts = ghost_image([[0, 1], [1, 3]], photons=5000, seed=0)
        >>> counts.round(-3).tolist()
        [[0, 1000], [1000, 3000]]
    """
    acquisition = GhostSetup(photons, dose, efficiency, background, blur, trigger, gate, method)
    return acquisition.picture(acquisition.acquire(image, seed))


def ghost_images(images: Iterable[ArrayLike], photons: float, seed: int) -> list[np.ndarray]:
    """An independent ghost image of each picture. Refuses a dose that leaves one empty."""
    rng = np.random.default_rng(seed)
    ghosts = [ghost_image(image, photons, seed=int(rng.integers(2**31))) for image in images]
    if not all(ghost.any() for ghost in ghosts):
        raise InputError(f"a ghost image at {photons:g} photons caught none; use more")
    return ghosts
