"""Planning the search for eigenpairs: the clock, and how far it may zoom.

A *zoom* runs phase estimation again on one peak's state, with a longer evolution that magnifies the
spectrum around it. So a small clock can reach any resolution. A *phase* is what the oracle turns an
eigenvalue into, usually the eigenvalue itself. Phase x time x zoom is in turns of the clock, where
`clock.zoom` is the whole factor by which the evolution has been lengthened.

A `mirrored` oracle, the qubitised walk, has a time of 1 and two phases for each eigenvalue x, plus
and minus arccos(x / scale) / 2 pi. Its `loosened` form has a larger scale, which keeps each phase
between 1/8 and 3/8 in size, and so the two apart. A `diagonal` oracle is built from the matrix's
eigenvectors. One that is not `unitary` is density-matrix exponentiation, which QPCA makes itself.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from qfr._util.validation import as_count
from qfr.circuits import Clock, Hamiltonian, Oracle
from qfr.execution.runner import ON_DEVICE, Readout
from qfr.linalg.accuracy import COARSE_TOL, DEFAULT_TOL
from qfr.linalg.options import Options

# The default from counts. It is a little below an eigenvector's shot noise at 100,000 shots.
COUNTS_TOL = 1e-3
# For `relative_accuracy`, zooming goes on until a bin is no wider than this share of the value.
_OWN_RESOLUTION = 0.01
# The share of the norm below which rounding hides eigenvalues.
_FINEST = 1e-12


@dataclass(frozen=True)
class SearchPlan:
    """How to search one matrix's spectrum. Everything on the clock is in the oracle's phases.

    Attributes:
        oracle: The powers of the matrix's unitary.
        clock: Holds the whole spectrum in one turn, around `centre`.
        centre: The middle of the spectrum.
        tol: The error wanted, relative to the norm.
        zooms: The most magnifications of one peak.
        usual_zooms: How many a well-separated eigenvalue needs. Only estimates of cost use it.
        amplitudes: Whether the state at every clock value can be read at once.
        clean_counts: Whether counts show sharp, noiseless peaks, whose shape can steer the zoom.
        resolution: From counts, the bin width at which zooming may stop; 0 if it may not.
        relative_accuracy: Whether small eigenvalues are to be known relative to themselves too.
    """

    oracle: Oracle
    clock: Clock
    centre: float
    tol: float
    zooms: int
    usual_zooms: int
    amplitudes: bool
    clean_counts: bool
    resolution: float
    relative_accuracy: bool

    @property
    def patience(self) -> int:
        """How many random starts in a row must find no larger eigenvalue, for the search to end.

        Counts can miss a faint peak. Under noise each pass already tries several starts at once.
        """
        return 3 if self.clean_counts else 1

    def zoomed(self, clock: Clock, phase: float) -> Clock:
        """The next clock, for the peak at `phase`."""
        zoom = clock.zoom * magnification(clock, self.oracle)
        if self.oracle.mirrored:
            # A peak must stay an eighth of a turn from 0 and 1/2, where it would meet its mirror
            # image. Adding 1 to the factor moves it by 1/8 to 3/8 of a turn, so two steps suffice.
            for _ in range(2):
                within_half_turn = (zoom * phase) % 0.5
                if 1 / 8 <= within_half_turn <= 3 / 8:
                    break
                zoom += 1
        return replace(clock, zoom=zoom)

    def window(self, clock: Clock, centre: float) -> tuple[np.ndarray, np.ndarray]:
        """The bins for phases around `centre`, and their numbers unwrapped, in ascending order."""
        middle = centre / clock.bin_width
        positions = clock.positions(middle)
        bins = np.argsort(positions)
        if self.oracle.mirrored:
            # Keep the half turn that holds the centre. The other half holds the mirror images.
            half_turn = clock.bins // 2
            bins = bins[positions[bins] // half_turn == middle // half_turn]
        return bins, positions[bins]

    def resolves(self, phase: float, clock: Clock) -> bool:
        """Whether the bins of `clock` are narrow enough for the eigenvalue at `phase`."""
        value, beside = self.oracle.eigenvalues(np.array([phase, phase + clock.bin_width]))
        own = _OWN_RESOLUTION * abs(value) if self.relative_accuracy else np.inf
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
    relative_accuracy: bool = False,
) -> SearchPlan:
    """The plan for eigenvalues that all lie in `interval`, whose upper end bounds the norm."""
    estimation, tol = options.estimation, search_tol(readout, options, unitary=oracle.unitary)
    noiseless = oracle.unitary and readout.ideal
    sharp_peaks = noiseless and not estimation.flat
    amplitudes = sharp_peaks and not readout.shots
    # On a device, at about its default tolerance, one small clock with no zoom has to do.
    coarse = not readout.ideal and tol >= ON_DEVICE.tol / 2
    # The taper is the Kaiser window's beta. The textbook's `flat` clock has none.
    if amplitudes:
        bits, taper = 8, 20.0  # side lobes fall below rounding, so one run shows many peaks
    elif noiseless:
        bits, taper = 6, 8.0  # with fewer bins, each gets enough counts to be read
    elif coarse:
        bits, taper = 4, 8.0  # with fewer gates, noise leaves more of the peak
    else:
        bits, taper = 5, 8.0
    bits = estimation.clock_bits or (bits + _mirror_bits(oracle))
    if estimation.flat:
        taper = 0.0
    else:
        usable_bins = 2 ** (bits - _mirror_bits(oracle))
        taper = min(taper, usable_bins / 4)  # a main lobe must leave most of them free
    low, high = oracle.phases(np.array(interval, float))
    clock = _timed_to_hold(Clock(bits, 1.0, taper), oracle, float(high - low))

    def zooms_for(share: float) -> int:
        """The zooms that narrow a bin to this share of the largest eigenvalue."""
        phase_per_eigenvalue = (high - low) / (interval[1] - interval[0])
        finest = share * interval[1] * phase_per_eigenvalue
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
        # Further zooms run only where a peak needs them. With these oracles, a longer evolution is
        # exact and no slower to simulate. They may go well past tol, to split close eigenvalues.
        if (oracle.diagonal or oracle.mirrored) and sharp_peaks:
            zooms = zooms_for(_FINEST if relative_accuracy else max(tol**2, _FINEST))
    return SearchPlan(
        oracle,
        clock,
        centre=float(low + high) / 2,
        tol=tol,
        zooms=zooms,
        usual_zooms=usual_zooms,
        amplitudes=amplitudes,
        clean_counts=sharp_peaks and not amplitudes,
        resolution=resolution,
        relative_accuracy=relative_accuracy,
    )


def magnification(clock: Clock, oracle: Oracle) -> int:
    """The zoom that spreads one main lobe over the clock, with room for the new lobes."""
    bins = clock.bins // 2 ** _mirror_bits(oracle)
    # A main lobe reaches `clock.reach` bins to either side. Taking 1 off leaves that room.
    return max(1, int(bins / (2 * clock.reach + 1)) - 1)


def _mirror_bits(oracle: Oracle) -> int:
    """The extra clock qubits for a mirrored spectrum, which fills only a quarter of a turn."""
    return 2 if oracle.mirrored else 0


def _timed_to_hold(clock: Clock, oracle: Oracle, width: float) -> Clock:
    """`clock`, timed to hold `width` in one turn with room for the lobes at its ends."""
    filled = max(0.5, 1 - 2 * (clock.reach + 1) / clock.bins)
    return replace(clock, time=oracle.usable_time(filled / width, width))
