"""The search for eigenpairs from counts, or from probabilities where amplitudes cannot be read.

One pass finds one eigenpair. It takes the clock's histogram, picks a peak, reads the state at that
peak by tomography, and starts again from that state with a zoomed clock, until the bins are fine
enough. A zoomed clock shows eigenvalues only modulo one turn, so a distant one can fold into view
(it is *aliased*). Most of the cases below guard against taking such a peak for the largest.

A *scan* is the scan histogram of the clock (rows, by rising eigenvalue) and the system (columns).
"""

from itertools import takewhile
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits import Clock, Reference, phase_estimation
from qfr.execution.runner import Runner, register
from qfr.execution.tomography import MeasuredState, read_state
from qfr.linalg.eigensearch.base import Search, peaks_of
from qfr.linalg.eigensearch.plan import SearchPlan
from qfr.linalg.eigensearch.readings import VectorReading, orthonormalised

# Among this many orthogonal states, one all but surely has a fair share of any eigenvector.
_MAX_STARTS = 8
# A reading whose variances add up to more than this would fill a zoomed clock with false peaks.
_MAX_NOISE = 0.25
# A bin needs this many counts to be a peak, and as many for each entry of a state to be read.
_MIN_COUNTS = 20
# A peak is mixed if its variance passes one eigenvalue's by this many standard errors.
_MIXED_Z_SCORE = 5


class _Peak(NamedTuple):
    """A peak's centre and that centre's standard error, in bins, and what its shape shows."""

    mean: float
    stderr: float
    #: It is clearly wider than one eigenvalue's, so it holds several.
    mixed: bool
    #: After a zoom it holds less than half of the counts, so its state is read poorly.
    faint: bool


class _Origin(NamedTuple):
    """What is known of the state that a step starts from, which the step before has read."""

    #: The variance that tomography left in each of its entries.
    noise: np.ndarray
    #: That reading, to be averaged with the next. None if it was of a mixture.
    reading: VectorReading | None
    #: After some zoom a peak other than the tallest was followed, so the eigenvalue may be aliased.
    maybe_aliased: bool = False
    #: The vector is going through the zooms a second time, by the tallest peaks, to rule that out.
    confirming: bool = False


_RANDOM_START = _Origin(noise=np.zeros(1), reading=None)


class CountSearch(Search):
    """Follows one peak in each pass, and reads the state at it by tomography."""

    def __init__(self, runner: Runner, plan: SearchPlan, wanted: int) -> None:
        super().__init__(runner, plan, wanted)
        self._shots = runner.shots or np.inf  # exact probabilities count as endless shots
        #: Whether to hunt for the largest of a cluster. If all are wanted, any order will do.
        self._seeks_top = plan.clean_counts and wanted < self.size
        self._readings: list[VectorReading] = []

    def run(self) -> None:
        super().run()
        variances = np.array([reading.variances for reading in self._readings])
        if self.plan.clean_counts:
            self.vectors, variances = orthonormalised(self.vectors, self._readings)
        self.vector_errors = list(np.sqrt(variances))

    def one_pass(self) -> None:
        """Under noise, if only the largest are wanted, start from the best of several states.

        One random state can have too little of the top eigenvector for its peak to show. Clean
        counts show fainter peaks, and take more passes instead.
        """
        if self.wanted == self.size or self.plan.clean_counts:
            return super().one_pass()
        clock, centre = self.clock, self.plan.centre
        count = min(self.size - len(self.values), _MAX_STARTS)
        states = np.linalg.qr(np.transpose([self._random_state() for _ in range(count)]))[0].T
        scans = self.runner.each(lambda state: self._scan(state, clock, centre), states)
        histograms = [scan.sum(axis=1) for scan in scans]
        top_row = max(_top_peak(one, self._noise_floor(one, _RANDOM_START)) for one in histograms)
        best = int(np.argmax([histogram[top_row] for histogram in histograms]))
        self._follow_peak(states[best], scans[best], clock, centre, _RANDOM_START)

    def explore(
        self, state: np.ndarray, clock: Clock, centre: float, origin: _Origin = _RANDOM_START
    ) -> None:
        self._follow_peak(state, self._scan(state, clock, centre), clock, centre, origin)

    def _scan(self, state: np.ndarray, clock: Clock, centre: float) -> np.ndarray:
        """The frequency of each system state (columns) beside each bin, in rising order (rows)."""
        circuit = phase_estimation(self.oracle, state, clock)
        keep = register(circuit, "system") + register(circuit, "clock")
        scan = self.runner.distribution(circuit, keep, self.clean_ancillas(circuit))
        bins, _ = self.plan.window(clock, centre)
        return scan.reshape(clock.bins, -1)[bins, : self.size]

    def _follow_peak(
        self, state: np.ndarray, scan: np.ndarray, clock: Clock, centre: float, origin: _Origin
    ) -> None:
        """Read the state at one peak of a scan. Then accept it, or explore from it."""
        bins, positions = self.plan.window(clock, centre)
        histogram = scan.sum(axis=1)
        if not histogram.any():
            return
        row, peak = self._choose_row(histogram, positions, clock, origin)
        if (positions[row] + 1) * clock.bin_width < self.least_wanted():
            return
        # Once a zoom has left one eigenvalue, the bins beside its peak hold the same state.
        alone = self.plan.clean_counts and clock.zoom > 1 and not (peak.mixed or peak.faint)
        pooled = None
        if alone:
            pooled = scan[max(row - 1, 0) : row + 2].sum(axis=0)
        measured = self._read_bin(state, clock, int(bins[row]), scan[row], pooled)
        new_part = self.deflate(measured.direction)
        if not new_part.any():
            return
        noise = measured.along + measured.across
        if self._seeks_top and origin is _RANDOM_START and noise.sum() > _MAX_NOISE:
            # Too few counts to zoom on. But the reading holds more of the peak than the state did,
            # so scan that. Its origin is a new object, so that this happens only once.
            self.explore(new_part, clock, centre, _Origin(noise=np.zeros(1), reading=None))
            return

        reading = self._best_reading(measured, clock, origin)
        vector, phase = self.unit(measured.direction), peak.mean * clock.bin_width
        not_tallest = clock.zoom > 1 and row != histogram.argmax()
        maybe_aliased = origin.maybe_aliased or not_tallest or peak.faint
        resolved = self.plan.resolves(phase, clock) and not (peak.mixed or peak.faint)
        if clock.zoom < self.last_zoom and not resolved:
            # Zoom in. A bin gives each eigenvector its own phase, so `vector`, which was made real,
            # may have lost the top one.
            state = new_part if self._seeks_top else vector
            to_average = None if peak.mixed else reading
            onward = _Origin(noise, to_average, maybe_aliased, origin.confirming)
            centre = positions[row] * clock.bin_width
            self.explore(state, self.plan.zoomed(clock, centre), centre, onward)
        elif self._seeks_top and maybe_aliased and not origin.confirming:
            # The vector is pure by now, so the tallest peak at each zoom tells its true eigenvalue.
            again = _Origin(noise, reading, confirming=True)
            self.explore(vector, self.clock, self.plan.centre, again)
        else:
            if peak.mixed:
                self.unresolved.add(len(self.values))
            self.accept(phase, self.unit(reading.direction))
            self.value_errors.append(peak.stderr * clock.bin_width)
            self._readings.append(reading)

    def _choose_row(
        self, histogram: np.ndarray, positions: np.ndarray, clock: Clock, origin: _Origin
    ) -> tuple[int, _Peak]:
        """The row of a scan whose state is to be read, and the peak that it belongs to."""
        floor = self._noise_floor(histogram, origin)
        # After a zoom, a lesser peak may be aliased, and is only worth that risk to find the top.
        if origin.confirming or (clock.zoom > 1 and not self._seeks_top):
            row = int(histogram.argmax())
            return row, self._peak_at(row, histogram, positions, clock)
        row = _top_peak(histogram, floor)
        peak = self._peak_at(row, histogram, positions, clock)
        if peak.mixed and self._seeks_top and clock.zoom < self.last_zoom:
            # A larger eigenvalue on a cluster's shoulder makes no peak of its own. So go up the
            # shoulder for as long as its bins have counts enough to read.
            enough = max(floor, _MIN_COUNTS * self.size / self._shots)
            shoulder = histogram[row + 1 : row + 2 + int(clock.reach)]
            row += len(list(takewhile(lambda height: height >= enough, shoulder)))
        return row, peak

    def _noise_floor(self, histogram: np.ndarray, origin: _Origin) -> float:
        """The height below which a peak may be no eigenvalue's."""
        # Each eigenvector still to be found has about an equal share of the state. A peak of under
        # 1% of that share is taken for a side lobe.
        side_lobe = 0.01 / (self.size - len(self.values))
        # Tomography's noise adds other eigenvectors to the state, and aliasing can put them all in
        # one bin. Their weight is the noise's sum, plus what its largest entry may add by chance.
        stray = float(origin.noise.sum() + 5 * origin.noise.max())
        floor = max(_MIN_COUNTS / self._shots, side_lobe, stray)
        if not self.runner.ideal:
            # Gate errors lay an uneven floor under the histogram, whose bumps are no peaks.
            floor = max(floor, 0.7 * np.median(histogram) + 0.3 * histogram.max())
        return floor

    def _peak_at(
        self, row: int, histogram: np.ndarray, positions: np.ndarray, clock: Clock
    ) -> _Peak:
        """The peak around `row`, whose width is compared with that of a single eigenvalue's."""
        lobe = np.abs(positions - positions[row]) <= clock.reach + 1
        positions, heights = positions[lobe], histogram[lobe]
        mean, variance = _moments(positions, heights)
        counts = heights.sum() * self._shots
        of_one = clock.distributions(np.array([mean * clock.bin_width]))[0]
        _, variance_of_one = _moments(positions, of_one[positions.astype(int) % clock.bins])
        # A variance from n counts has a relative standard error of sqrt(2 / n).
        widest = variance_of_one * (1 + _MIXED_Z_SCORE * np.sqrt(2 / counts))
        mixed = self.plan.clean_counts and variance > widest
        excess = variance - variance_of_one if mixed else 0.0
        faint = clock.zoom > 1 and heights.sum() < histogram.sum() / 2
        return _Peak(mean, np.sqrt(variance / counts + excess), mixed, faint)

    def _read_bin(
        self,
        state: np.ndarray,
        clock: Clock,
        bin_: int,
        frequencies: np.ndarray,
        pooled: np.ndarray | None,
    ) -> MeasuredState:
        """Tomography of what phase estimation leaves of `state` where the clock shows `bin_`."""

        def build(reference: Reference | None) -> QuantumCircuit:
            return phase_estimation(
                self.oracle, state, clock, reference=reference, reference_bin=bin_
            )

        circuit = build(None)
        given = {qubit: (bin_ >> bit) & 1 for bit, qubit in enumerate(register(circuit, "clock"))}
        given |= self.clean_ancillas(circuit)
        system, rows = register(circuit, "system"), np.arange(self.size)
        return read_state(
            self.runner,
            build,
            system,
            given,
            rows,
            real=False,
            frequencies=frequencies,
            pooled=pooled,
        )

    def _best_reading(
        self, measured: MeasuredState, clock: Clock, origin: _Origin
    ) -> VectorReading:
        """The state that was just read, averaged with the earlier readings of it."""
        variances = measured.along if self.real else measured.along + measured.across
        direction = self.unphased(measured.direction)
        if not self.plan.clean_counts:
            return VectorReading(direction, variances)
        # The zoom spreads the starting state's noise over all bins, and so into this one.
        inherited = origin.noise / (clock.bins * measured.probability)
        return VectorReading(direction, variances + inherited).merged(origin.reading)


def _top_peak(histogram: np.ndarray, floor: float) -> int:
    """The row of the largest eigenvalue whose peak reaches `floor`, or else the tallest row."""
    peaks = peaks_of(histogram, floor)
    return peaks[0] if peaks else int(histogram.argmax())


def _moments(positions: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The weighted mean and variance."""
    mean = float(np.average(positions, weights=weights))
    return mean, float(np.average((positions - mean) ** 2, weights=weights))
