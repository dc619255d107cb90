"""Planning the search for eigenpairs: the clock, and how far it may zoom."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from qfr._util.validation import as_count
from qfr.circuits import Clock, Hamiltonian, Oracle
from qfr.execution.runner import ON_DEVICE, Readout
from qfr.linalg.accuracy import COARSE_TOL, DEFAULT_TOL
from qfr.linalg.options import Options

# The default from counts: about what 100,000 shots leave of an eigenvector.
COUNTS_TOL = 1e-3
# A bin is no wider than this share of a variance that is to be known to its own size.
_OWN_RESOLUTION = 0.01
# The share of the norm below which rounding hides eigenvalues.
_FINEST = 1e-12


@dataclass(frozen=True)
class SearchPlan:
    """How to search one matrix's spectrum. Everything on the clock is in the oracle's phases.

    Attributes:
        oracle: The powers of the matrix's unitary.
        clock: Holds the whole spectrum in one turn, round `centre`.
        centre: The middle of the spectrum.
        tol: The error wanted, relative to the norm.
        zooms: The most magnifications of one peak.
        usual_zooms: Those that a lone, large eigenvalue takes from counts.
        amplitudes: Whether the state at every clock value can be read at once.
        adaptive: Whether peaks are clean counts, whose shape can steer the zoom.
        resolution: From counts, the bin width at which zooming may stop; 0 if it may not.
        own_size: Whether small eigenvalues are to be known relative to themselves too.
    """

    oracle: Oracle
    clock: Clock
    centre: float
    tol: float
    zooms: int
    usual_zooms: int
    amplitudes: bool
    adaptive: bool
    resolution: float
    own_size: bool

    @property
    def patience(self) -> int:
        """The passes in a row that must show nothing larger. Counts can miss a faint peak."""
        return 3 if self.adaptive else 1

    def zoomed(self, clock: Clock, phase: float) -> Clock:
        """The next clock, for the peak at `phase`."""
        zoom = first = clock.zoom * magnification(clock, self.oracle)
        # A peak must stay an eighth of a turn from 0 and 1/2, where it would meet its mirror image.
        # One of any three zooms in a row does that.
        while self.oracle.mirrored and abs(2 * zoom * phase % 1 - 0.5) > 0.25 and zoom < first + 2:
            zoom += 1
        return replace(clock, zoom=zoom)

    def window(self, clock: Clock, centre: float) -> tuple[np.ndarray, np.ndarray]:
        """The bins to look at for phases round `centre`, and their positions, which rise."""
        middle = centre / clock.bin_width
        positions = clock.positions(middle)
        bins = np.argsort(positions)
        if self.oracle.mirrored:  # the other half turn holds the mirror images
            bins = bins[2 * positions[bins] // clock.bins == 2 * middle // clock.bins]
        return bins, positions[bins]

    def resolves(self, phase: float, clock: Clock) -> bool:
        """Whether the bins of `clock` are narrow enough for the eigenvalue at `phase`."""
        value, beside = self.oracle.eigenvalues(np.array([phase, phase + clock.bin_width]))
        own = _OWN_RESOLUTION * abs(value) if self.own_size else np.inf
        return bool(abs(beside - value) <= min(self.resolution, own))


def search_tol(readout: Readout, options: Options, *, unitary: bool = True) -> float:
    """The user's `tol`, or the default for this readout."""
    if options.tol is not None:
        return options.tol
    if not readout.ideal:
        return ON_DEVICE.tol
    if options.estimation.flat or not unitary:
        return COARSE_TOL
    return COUNTS_TOL if readout.shots else DEFAULT_TOL


def oracle_for_search(
    readout: Readout, options: Options, hamiltonian: Hamiltonian
) -> tuple[Oracle, float]:
    """The chosen oracle, accurate enough for the search, and a bound on the matrix's norm."""
    choice = options.estimation.choice(hamiltonian)
    if options.bounds:
        upper = options.bounds.upper
    elif choice.diagonal:
        upper = hamiltonian.norm_bound()  # from the eigenvalues, which this oracle finds anyway
    else:
        upper = hamiltonian.operator.norm_bound()
    # An approximate oracle gets a small share of the tolerance, and the search the rest.
    accuracy = search_tol(readout, options) * upper / 8
    return choice.of(hamiltonian, accuracy).loosened(), upper


def plan_search(
    readout: Readout,
    options: Options,
    oracle: Oracle,
    interval: tuple[float, float],
    zooms: int | None = None,
    *,
    own_size: bool = False,
) -> SearchPlan:
    """The plan for eigenvalues that all lie in `interval`."""
    estimation, tol = options.estimation, search_tol(readout, options, unitary=oracle.unitary)
    noiseless = oracle.unitary and readout.ideal
    sharp_peaks = noiseless and not estimation.flat
    amplitudes = sharp_peaks and not readout.shots
    coarse = not readout.ideal and tol >= ON_DEVICE.tol / 2
    # Amplitudes show every bin at once. Counts must fill the bins, and noise must leave them.
    if amplitudes:
        bits, taper = 8, 20.0
    elif noiseless:
        bits, taper = 6, 8.0
    else:
        bits, taper = (4 if coarse else 5), 8.0
    bits = estimation.clock_bits or bits + _mirror_bits(oracle)
    # A main lobe must leave most of the clock free.
    taper = 0.0 if estimation.flat else min(taper, 2 ** (bits - _mirror_bits(oracle)) / 4)
    low, high = oracle.phases(np.array(interval, float))
    clock = _holding(Clock(bits, 1.0, taper), oracle, float(high - low))

    def zooms_for(share: float) -> int:
        """The zooms that narrow a bin to this share of the largest eigenvalue."""
        finest = share * (high - low) * (interval[1] / (interval[1] - interval[0]))
        each = max(magnification(clock, oracle), 2)
        return max(0, math.ceil(math.log(clock.bin_width / finest, each)))

    resolution = 0.0
    if zooms is not None:
        zooms = usual_zooms = as_count(zooms, "zooms", 0, 12)
    elif estimation.clock_bits or coarse:
        zooms = usual_zooms = 0
    else:
        zooms = usual_zooms = zooms_for(tol)
        resolution = tol * interval[1]
        # Further zooms cost nothing until a peak needs them, and a diagonal oracle's add no gates.
        if (oracle.diagonal or oracle.mirrored) and sharp_peaks:
            zooms = zooms_for(_FINEST if own_size else max(tol**2, _FINEST))
    return SearchPlan(
        oracle,
        clock,
        centre=float(low + high) / 2,
        tol=tol,
        zooms=zooms,
        usual_zooms=usual_zooms,
        amplitudes=amplitudes,
        adaptive=sharp_peaks and not amplitudes,
        resolution=resolution,
        own_size=own_size,
    )


def magnification(clock: Clock, oracle: Oracle) -> int:
    """The zoom that spreads one main lobe over the clock, with room for the new lobes."""
    bins = clock.bins >> _mirror_bits(oracle)
    return max(1, int(bins / (2 * clock.reach + 1)) - 1)


def _mirror_bits(oracle: Oracle) -> int:
    """Where each peak has a mirror image, the spectrum gets only a quarter of the clock."""
    return 2 if oracle.mirrored else 0


def _holding(clock: Clock, oracle: Oracle, width: float) -> Clock:
    """`clock`, timed to hold `width` in one turn with room for the lobes at its ends."""
    filled = max(0.5, 1 - 2 * (clock.reach + 1) / clock.bins)
    return replace(clock, time=oracle.usable_time(filled / width, width))
