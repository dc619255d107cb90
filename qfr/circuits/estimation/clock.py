"""The clock register of phase estimation.

Before the inverse QFT it counts *ticks*, the applications of U. After it, each value is a *bin*.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from qfr.circuits.gates.blocks import Fourier
from qfr.circuits.states.encoding import Encoding

# HHL's rotation table has an entry and a CX for each bin, so this is a million of each.
MAX_CLOCK_BITS = 20


@dataclass(frozen=True)
class Clock:
    """A clock of `bits` qubits that estimates the phases of U = exp(2 pi i time A).

    An eigenvalue x shows as a peak at bin x * time * 2^bits, modulo 2^bits. The clock starts in a
    Kaiser window of shape `taper`, whose side lobes fall exponentially with `taper`; 0 gives the
    textbook flat clock. `zoom` applies U that many times per tick, which magnifies the spectrum.

    Examples:
        >>> from qfr.circuits import Clock
        >>> int(Clock(bits=3, time=1 / 8).distributions([5]).argmax())
        5
    """

    bits: int
    time: float
    taper: float = 0.0
    zoom: int = 1

    @property
    def bins(self) -> int:
        """The number of values that the clock can show."""
        return 2**self.bits

    @property
    def bin_width(self) -> float:
        """The eigenvalue difference that moves a peak by one bin."""
        return 1 / (self.time * self.zoom * self.bins)

    @property
    def reach(self) -> float:
        """Half the width of a peak's main lobe, in bins."""
        return float(np.hypot(1, self.taper / np.pi))

    def cx_count(self, pointer: bool = False) -> int:
        """The CX gates of its window and its inverse QFT; with `pointer`, under a control qubit."""
        cx = Fourier(self.bits).cx_count()
        if self.taper or pointer:  # otherwise Hadamard gates make the window
            cx += Encoding.most_cx(self.bits, pointer)
        return cx

    def window(self) -> np.ndarray:
        """The clock's starting amplitudes."""
        return _kaiser(self.bins, self.taper).copy()

    def response(self, oversampling: int) -> np.ndarray:
        """Entry i: the probability of a bin that lies i / oversampling bins from the eigenvalue."""
        half = np.abs(np.fft.rfft(self.window(), self.bins * oversampling)) ** 2 / self.bins
        return np.concatenate([half, half[-2:0:-1]])

    def distributions(self, eigenvalues: np.ndarray) -> np.ndarray:
        """Row j: the probability of each bin for eigenvalue j."""
        turns = self.time * self.zoom * np.outer(eigenvalues, np.arange(self.bins))
        return np.abs(np.fft.fft(np.exp(2j * np.pi * turns) * self.window())) ** 2 / self.bins

    def positions(self, centre: float) -> np.ndarray:
        """Each bin's index, moved by whole turns to lie as near as it can to `centre` (in bins)."""
        first = np.ceil(centre - self.bins / 2)
        return (np.arange(self.bins) - first) % self.bins + first


@lru_cache(maxsize=4)
def _kaiser(bins: int, taper: float) -> np.ndarray:
    # The window's two end points are nearly zero, and would waste bins.
    window = np.kaiser(bins + 2, taper)[1:-1]
    return window / np.linalg.norm(window)
