"""The search on counts."""

from typing import NamedTuple

import numpy as np

from qfr.circuits import Clock, phase_estimation
from qfr.execution.runner import Runner, register
from qfr.execution.tomography import MeasuredState, read_state
from qfr.linalg.eigensearch.base import Search, peaks_of, squared_norms
from qfr.linalg.eigensearch.plan import SearchPlan
from qfr.linalg.eigensearch.readings import VectorReading, balanced

# Among this many orthogonal states, one all but surely has a fair share of any eigenvector.
_MAX_STARTS = 8
# A reading with more of its weight in noise than this would fill a zoomed clock with false peaks.
_MAX_NOISE = 0.25


class _Lobe(NamedTuple):
    """One peak: its centre and that centre's standard error in bins, and what its shape shows."""

    mean: float
    stderr: float
    #: It is clearly wider than one eigenvalue's, so it holds several.
    mixed: bool
    #: After a zoom it holds less than half of the counts, so its state is read poorly.
    faint: bool


class _ZoomStart(NamedTuple):
    """The reading that a zoom starts from: its entries' variances, and itself unless mixed."""

    noise: np.ndarray
    estimate: VectorReading | None
    #: A lesser peak was followed after a zoom. It may be a distant eigenvalue's, folded into view.
    doubtful: bool = False
    #: Only the tallest peak is to be followed from here on.
    direct: bool = False
    #: The state is a doubtful peak's vector, on its second descent from the unzoomed clock.
    confirming: bool = False


_FRESH = _ZoomStart(np.zeros(1), None)


class CountSearch(Search):
    """Follows one peak per pass, and reads the state at it by tomography."""

    def __init__(self, runner: Runner, plan: SearchPlan, wanted: int) -> None:
        super().__init__(runner, plan, wanted)
        self._readings: list[VectorReading] = []

    def run(self) -> None:
        super().run()
        variances = np.array([reading.variances for reading in self._readings])
        if self.plan.adaptive:
            self.vectors, variances = balanced(self.vectors, self._readings)
        self.vector_errors = list(np.sqrt(variances))

    def start(self) -> None:
        """If only the largest are wanted, follow the highest peak of several orthogonal states.

        One random state can have too little of the top eigenvector for its peak to show. Clean
        counts show fainter peaks, and take more passes instead.
        """
        if self.wanted == self.size or self.plan.adaptive:
            return super().start()
        clock, centre = self.clock, self.plan.centre
        count = min(self.size - len(self.values), _MAX_STARTS)
        states = np.linalg.qr(np.transpose([self._fresh_state() for _ in range(count)]))[0].T
        joints = self.runner.each(lambda state: self._scan(state, clock, centre), states)
        histograms = [joint.sum(axis=1) for joint in joints]
        top = max(self._candidates(one, clock, self._least(one, 0))[0] for one in histograms)
        best = int(np.argmax([one[top] for one in histograms]))
        self._read_peak(states[best], joints[best], clock, centre, _FRESH)

    def explore(
        self, state: np.ndarray, clock: Clock, centre: float, source: _ZoomStart = _FRESH
    ) -> None:
        self._read_peak(state, self._scan(state, clock, centre), clock, centre, source)

    def _scan(self, state: np.ndarray, clock: Clock, centre: float) -> np.ndarray:
        """The frequency of each system state (columns) beside each bin, in rising order (rows)."""
        circuit = phase_estimation(self.oracle, state, clock)
        keep = register(circuit, "system") + register(circuit, "clock")
        joint = self.runner.distribution(circuit, keep, self.clean_ancillas(circuit))
        return joint.reshape(clock.bins, -1)[self.plan.window(clock, centre)[0], : self.size]

    def _read_peak(
        self, state: np.ndarray, joint: np.ndarray, clock: Clock, centre: float, source: _ZoomStart
    ) -> None:
        """Read the state at the highest peak of a scan that is not an eigenvector found before."""
        circuit = phase_estimation(self.oracle, state, clock)
        system, ticks = register(circuit, "system"), register(circuit, "clock")
        clean_ancillas = self.clean_ancillas(circuit)
        order, positions = self.plan.window(clock, centre)
        histogram = joint.sum(axis=1)
        if not histogram.any():
            return

        # All of the noise can land in one bin, as the eigenvalues of a cluster fold together.
        least = self._least(histogram, float(source.noise.sum() + 5 * source.noise.max()))
        for peak in self._candidates(histogram, clock, np.inf if source.direct else least):
            lobe = self._lobe(clock, positions, histogram, peak)
            read = peak
            if lobe.mixed and self._seeks_top and not source.direct and clock.zoom < self.last_zoom:
                read = self._upper_edge(histogram, peak, least, clock)
            if (positions[read] + 1) * clock.bin_width < self.floor():
                return
            bin_ = int(order[read])
            # Once a zoom has left one eigenvalue, the bins beside its peak hold the same state.
            alone = self.plan.adaptive and clock.zoom > 1 and not (lobe.mixed or lobe.faint)
            reading = read_state(
                self.runner,
                lambda reference, at=bin_: phase_estimation(  # type: ignore[misc]
                    self.oracle, state, clock, reference=reference, reference_bin=at
                ),
                system,
                {qubit: bin_ >> place & 1 for place, qubit in enumerate(ticks)} | clean_ancillas,
                np.arange(self.size),
                real=False,
                frequencies=joint[read],
                alike=joint[max(read - 1, 0) : read + 2].sum(axis=0) if alone else None,
            )
            # What a noisy earlier vector missed of its eigenvector makes a small peak again.
            if squared_norms(self.deflate(reading.direction)) > 0.5:
                break
        if not self.deflate(reading.direction).any():
            return
        nearby, tallest = positions[read] * clock.bin_width, int(histogram.argmax())
        noise = reading.along + reading.across
        if self._seeks_top and source is _FRESH and noise.sum() > _MAX_NOISE:
            # Too few counts to zoom on. The reading holds more of the peak than the state did.
            self.explore(
                self.deflate(reading.direction), clock, centre, _ZoomStart(0 * noise, None)
            )
            return
        detour = self._seeks_top and clock.zoom > 1 and read != tallest
        found = len(self.values)
        onward = source._replace(doubtful=source.doubtful or detour or lobe.faint)
        self._follow(reading, clock, lobe, nearby, onward)
        main = (positions[tallest] - 1) * clock.bin_width
        if detour and max(self.values[found:], default=-np.inf) < main:
            # The detour led to a smaller eigenvalue that had folded into view.
            self._read_peak(state, joint, clock, centre, source._replace(direct=True))

    @property
    def _seeks_top(self) -> bool:
        """Whether the largest of a cluster is wanted and the rest are not."""
        return self.plan.adaptive and self.wanted < self.size

    def _least(self, histogram: np.ndarray, stray: float) -> float:
        """The height below which a peak may be noise."""
        least = max(20 / (self.runner.shots or np.inf), 0.01 / (self.size - len(self.values)))
        if not self.runner.ideal:
            # Gate errors lay an uneven floor under the histogram, whose bumps are no peaks.
            least = max(least, 0.7 * np.median(histogram) + 0.3 * histogram.max())
        return max(least, stray)

    def _candidates(self, histogram: np.ndarray, clock: Clock, least: float) -> list[int]:
        """The peaks worth reading, from the top of the spectrum down, and then the tallest."""
        # After a zoom, lesser peaks may be tomography's noise, folded in from far away.
        peaks = peaks_of(histogram, least) if clock.zoom == 1 or self._seeks_top else []
        return [*peaks, int(histogram.argmax())]

    def _upper_edge(self, histogram: np.ndarray, peak: int, least: float, clock: Clock) -> int:
        """The highest bin of a mixed peak with counts enough to read.

        A larger eigenvalue on the shoulder of a cluster makes no peak of its own, but fills this.
        """
        enough = max(least, 20 * self.size / (self.runner.shots or np.inf))
        shoulder = histogram[peak + 1 : peak + 2 + int(clock.reach)]
        return peak + int(np.cumprod(shoulder >= enough).sum())

    def _lobe(self, clock: Clock, positions: np.ndarray, histogram: np.ndarray, peak: int) -> _Lobe:
        near = np.abs(positions - positions[peak]) <= clock.reach + 1
        mean, variance = _moments(positions[near], histogram[near])
        counts = histogram[near].sum() * (self.runner.shots or np.inf)
        alone = clock.distributions(np.array([mean * clock.bin_width]))[0]
        width = _moments(positions[near], alone[positions[near].astype(int) % clock.bins])[1]
        mixed = self.plan.adaptive and variance > width * (1 + 5 * np.sqrt(2 / counts))
        excess = variance - width if mixed else 0.0
        faint = clock.zoom > 1 and histogram[near].sum() < histogram.sum() / 2
        return _Lobe(mean, np.sqrt(variance / counts + excess), mixed, faint)

    def _follow(
        self, reading: MeasuredState, clock: Clock, lobe: _Lobe, nearby: float, source: _ZoomStart
    ) -> None:
        """Accept the state that was read, or magnify the spectrum round `nearby`."""
        vector, variances = self.unit(reading.direction), reading.along + reading.across
        own = reading.along if self.real else variances
        estimate = VectorReading(self.unphased(reading.direction), own)
        if self.plan.adaptive:
            # The zoom folds the source's noise over all bins, and so into this one.
            folded = source.noise / (clock.bins * reading.probability)
            estimate = estimate._replace(variances=own + folded).merged(source.estimate)
        value = lobe.mean * clock.bin_width
        fine = self.plan.resolves(value, clock) and not (lobe.mixed or lobe.faint)
        if clock.zoom < self.last_zoom and not fine:
            # A bin turns each eigenvector by its own phase, so a real part could lose the top one.
            state = self.deflate(reading.direction) if self._seeks_top else vector
            source = source._replace(noise=variances, estimate=None if lobe.mixed else estimate)
            self.explore(state, self.plan.zoomed(clock, nearby), nearby, source)
            return
        if self._seeks_top and source.doubtful and not source.confirming:
            # The vector is pure by now, so the tallest peak at each zoom tells its true eigenvalue.
            again = _ZoomStart(variances, estimate, direct=True, confirming=True)
            self.explore(vector, self.clock, self.plan.centre, again)
            return
        if lobe.mixed:
            self.unresolved.add(len(self.values))
        self.accept(value, self.unit(estimate.direction))
        self.value_errors.append(lobe.stderr * clock.bin_width)
        self._readings.append(estimate)


def _moments(positions: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    mean = float(np.average(positions, weights=weights))
    return mean, float(np.average((positions - mean) ** 2, weights=weights))
