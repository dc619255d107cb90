"""Finding eigenpairs from the peaks of phase estimation.

A random state goes through phase estimation, and the state left at a peak is an eigenvector, or a
mixture of those whose eigenvalues the clock cannot tell apart. A mixture is prepared again and
run with a longer evolution, which magnifies its part of the spectrum. Each new random state is
orthogonal to the vectors found so far, so repeated and missed eigenvalues show up in later passes.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.products import times
from qfr.circuits import Clock, phase_estimation
from qfr.errors import BackendError
from qfr.execution.runner import Runner, register
from qfr.execution.tomography import Reading, read_state
from qfr.linalg.readings import Estimate, balanced
from qfr.linalg.search_plan import SearchPlan, magnification

# Among this many orthogonal states, one all but surely has a fair share of any eigenvector.
_MOST_STARTS = 8


class Search(ABC):
    """Collects at least the `wanted` largest eigenpairs, as `plan` says, in the oracle's phases."""

    def __init__(self, runner: Runner, plan: SearchPlan, wanted: int) -> None:
        self.runner = runner
        self.plan = plan
        self.oracle = plan.oracle
        self.clock = plan.clock
        self.wanted = wanted
        self.size = self.oracle.hamiltonian.size
        self.real = self.oracle.hamiltonian.real
        self.last_zoom = magnification(plan.clock, plan.oracle) ** plan.zooms
        self.values: list[float] = []
        self.value_errors: list[float] = []
        self.vector_errors: list[np.ndarray] = []
        #: The places in `values` of peaks that were still mixtures when the zooms ran out.
        self.unresolved: set[int] = set()
        self.vectors = np.zeros((0, self.size), float if self.real else complex)

    def run(self) -> None:
        idle = 0
        while len(self.values) < self.size and idle < self.plan.patience:
            before, floor = len(self.values), self.floor()
            self.start()
            best = max(self.values[before:], default=-np.inf)
            idle = idle + 1 if best <= floor + self.clock.bin_width * 1e-9 else 0
        if len(self.values) < self.wanted:
            raise BackendError("phase estimation showed no new eigenvector; add shots")

    def start(self) -> None:
        """One pass from a random state."""
        self.explore(self._fresh_state(), self.clock, self.plan.centre)

    @abstractmethod
    def explore(self, state: np.ndarray, clock: Clock, centre: float) -> None:
        """Estimate phases on `state`, with eigenvalues round `centre`, and follow its peaks."""

    def floor(self) -> float:
        """The eigenvalue below which nothing is wanted any more."""
        return sorted(self.values)[-self.wanted] if len(self.values) >= self.wanted else -np.inf

    def deflate(self, states: np.ndarray) -> np.ndarray:
        """The states (rows) without their parts along the vectors found."""
        return states - times(times(states, self.vectors.conj().T), self.vectors)

    def unit(self, state: np.ndarray) -> np.ndarray:
        """A state as a unit vector orthogonal to those found, and real if the matrix is."""
        state = self.deflate(self.deflate(self.unphased(state)))
        return state / np.linalg.norm(state)

    def unphased(self, state: np.ndarray) -> np.ndarray:
        """For a real matrix, the real vector that the state is nearest to a multiple of."""
        return (state * np.exp(-0.5j * np.angle(state @ state))).real if self.real else state

    def accept(self, value: float, vector: np.ndarray) -> None:
        self.values.append(value)
        self.vectors = np.vstack([self.vectors, vector])

    def settled(self, circuit: QuantumCircuit) -> dict[int, int]:
        """The oracle's ancillas, which an eigenvector is read beside only if they are 0 again."""
        return dict.fromkeys(register(circuit, "work") * self.oracle.unitary, 0)

    def _fresh_state(self) -> np.ndarray:
        real, imaginary = self.runner.rng.standard_normal((2, self.size))
        return self.unit(real if self.real else real + 1j * imaginary)


class AmplitudeSearch(Search):
    """Reads the state at every clock value from one run, and zooms only where a peak is mixed."""

    # Until enough is found, peaks this far below the strongest wait for a later pass.
    _FAINT = 1e-4
    # A bin with less weight than this is never a peak.
    _DARK = 1e-10
    # A state is an eigenvector once its residual is this small beside its eigenvalue.
    _PURE = 1e-10

    def explore(self, state: np.ndarray, clock: Clock, centre: float, stray: float = 0.0) -> None:
        """`stray` is the weight in `state` of distant eigenvectors, which make false peaks."""
        positions, rows = self._scan(state, clock, centre)
        stray += _side_lobe(clock)
        left = _weights(rows)
        strongest, lit = left.max(), left >= self._DARK
        found, deflated, bright = len(self.values), 0, rows[lit]
        untried = np.ones(len(positions), bool)
        used = self.runner.runs[-1].raw = {}
        while len(self.values) < self.size:
            left[lit] -= _weights(times(bright, self.vectors[deflated:].conj().T))
            deflated = len(self.values)
            untried &= (positions + 0.5) * clock.bin_width >= self.floor()
            weights = left * untried
            least = max(self._DARK, 30 * stray)
            if len(self.values) < self.wanted:
                least = max(least, self._FAINT * strongest)
                if len(self.values) == found:
                    least = min(least, weights.max())
            peaks = _peaks(weights, least)
            if not peaks:
                return
            peak = peaks[0]
            untried[max(peak - 1, 0) : peak + 2] = False
            used[int(positions[peak] % clock.bins)] = rows[peak].copy()
            first = max(peak - 1, 0)
            near = self.deflate(rows[first : peak + 2])
            vector = self.unit(near[peak - first])
            lobe = np.abs(positions - positions[peak]) <= clock.reach + 1
            profile = np.abs(rows[lobe] @ vector.conj()) ** 2
            value = profile @ positions[lobe] / profile.sum() * clock.bin_width
            if clock.zoom >= self.last_zoom or self._pure(near, vector, value, clock):
                self.accept(value, vector)
            else:
                nearby = positions[peak] * clock.bin_width
                self.explore(vector, self.plan.zoomed(clock, nearby), nearby, stray / weights[peak])

    def _scan(
        self, state: np.ndarray, clock: Clock, centre: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The bins' positions in rising order, and the system's amplitudes at each."""
        circuit = phase_estimation(self.oracle, state, clock)
        keep = register(circuit, "system") + register(circuit, "clock")
        amplitudes = self.runner.amplitudes(circuit, keep, self.settled(circuit))
        order, positions = self.plan.window(clock, centre)
        return positions, amplitudes.reshape(clock.bins, -1)[order, : self.size]

    def _pure(self, near: np.ndarray, vector: np.ndarray, value: float, clock: Clock) -> bool:
        """An eigenvector is the same state in the bins on either side. A mixture is not."""
        turn = np.linalg.norm(near - np.outer(near @ vector.conj(), vector)) / np.linalg.norm(near)
        rounding = 1e-15 / clock.time
        return bool(turn * clock.bin_width <= max(self._PURE * abs(value), rounding))


class _Lobe(NamedTuple):
    """One peak: its centre and that centre's standard error in bins, and what its shape shows."""

    mean: float
    stderr: float
    #: It is clearly wider than one eigenvalue's, so it holds several.
    mixed: bool
    #: After a zoom it holds less than half of the counts, so its state is read poorly.
    faint: bool


class _Source(NamedTuple):
    """The reading that a zoom starts from: its entries' variances, and itself unless mixed."""

    noise: np.ndarray
    estimate: Estimate | None


_FRESH = _Source(np.zeros(1), None)


class CountSearch(Search):
    """Follows one peak per pass, and reads the state at it by tomography."""

    def __init__(self, runner: Runner, plan: SearchPlan, wanted: int) -> None:
        super().__init__(runner, plan, wanted)
        self._readings: list[Estimate] = []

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
        count = min(self.size - len(self.values), _MOST_STARTS)
        states = np.linalg.qr(np.transpose([self._fresh_state() for _ in range(count)]))[0].T
        joints = self.runner.each(lambda state: self._scan(state, clock, centre), states)
        histograms = [joint.sum(axis=1) for joint in joints]
        top = max(self._candidates(one, clock, self._least(one, 0))[0] for one in histograms)
        best = int(np.argmax([one[top] for one in histograms]))
        self._read_peak(states[best], joints[best], clock, centre, _FRESH)

    def explore(
        self, state: np.ndarray, clock: Clock, centre: float, source: _Source = _FRESH
    ) -> None:
        self._read_peak(state, self._scan(state, clock, centre), clock, centre, source)

    def _scan(self, state: np.ndarray, clock: Clock, centre: float) -> np.ndarray:
        """The frequency of each system state (columns) beside each bin, in rising order (rows)."""
        circuit = phase_estimation(self.oracle, state, clock)
        keep = register(circuit, "system") + register(circuit, "clock")
        joint = self.runner.distribution(circuit, keep, self.settled(circuit))
        return joint.reshape(clock.bins, -1)[self.plan.window(clock, centre)[0], : self.size]

    def _read_peak(
        self, state: np.ndarray, joint: np.ndarray, clock: Clock, centre: float, source: _Source
    ) -> None:
        """Read the state at the highest peak of a scan that is not an eigenvector found before."""
        circuit = phase_estimation(self.oracle, state, clock)
        system, ticks = register(circuit, "system"), register(circuit, "clock")
        settled = self.settled(circuit)
        order, positions = self.plan.window(clock, centre)
        histogram = joint.sum(axis=1)
        if not histogram.any():
            return

        # All of the noise can land in one bin, as the eigenvalues of a cluster fold together.
        least = self._least(histogram, float(source.noise.sum() + 5 * source.noise.max()))
        for peak in self._candidates(histogram, clock, least):
            lobe = self._lobe(clock, positions, histogram, peak)
            read = self._upper_edge(histogram, peak, least) if lobe.mixed else peak
            read = read if self._seeks_top and clock.zoom < self.last_zoom else peak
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
                {qubit: bin_ >> place & 1 for place, qubit in enumerate(ticks)} | settled,
                np.arange(self.size),
                real=False,
                frequencies=joint[read],
                alike=joint[max(read - 1, 0) : read + 2].sum(axis=0) if alone else None,
            )
            # What a noisy earlier vector missed of its eigenvector makes a small peak again.
            if _weights(self.deflate(reading.direction)) > 0.5:
                break
        if self.deflate(reading.direction).any():
            self._follow(reading, clock, lobe, positions[read] * clock.bin_width, source)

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
        peaks = _peaks(histogram, least) if clock.zoom == 1 or self._seeks_top else []
        return [*peaks, int(histogram.argmax())]

    def _upper_edge(self, histogram: np.ndarray, peak: int, least: float) -> int:
        """The highest bin of a peak with counts enough to read. It favours the top of a mixture."""
        enough = max(least, 0.02 * histogram[peak], 20 * self.size / (self.runner.shots or np.inf))
        return peak + int(np.cumprod(histogram[peak + 1 : peak + 3] >= enough).sum())

    def _lobe(self, clock: Clock, positions: np.ndarray, histogram: np.ndarray, peak: int) -> _Lobe:
        near = np.abs(positions - positions[peak]) <= clock.reach + 1
        mean, variance = _moments(positions[near], histogram[near])
        counts = histogram[near].sum() * (self.runner.shots or np.inf)
        alone = clock.distributions(np.array([mean * clock.bin_width]))[0]
        width = _moments(positions[near], alone[positions[near].astype(int) % clock.bins])[1]
        mixed = self.plan.adaptive and variance > width * (1 + 5 * np.sqrt(2 / counts))
        faint = clock.zoom > 1 and histogram[near].sum() < histogram.sum() / 2
        return _Lobe(mean, np.sqrt(variance / counts + mixed * (variance - width)), mixed, faint)

    def _follow(
        self, reading: Reading, clock: Clock, lobe: _Lobe, nearby: float, source: _Source
    ) -> None:
        """Accept the state that was read, or magnify the spectrum round `nearby`."""
        vector, variances = self.unit(reading.direction), reading.along + reading.across
        own = reading.along if self.real else variances
        estimate = Estimate(self.unphased(reading.direction), own)
        if self.plan.adaptive:
            # The zoom folds the source's noise over all bins, and so into this one.
            folded = source.noise / (clock.bins * reading.probability)
            estimate = estimate._replace(variances=own + folded).merged(source.estimate)
        value = lobe.mean * clock.bin_width
        fine = self.plan.resolves(value, clock) and not (lobe.mixed or lobe.faint)
        if clock.zoom < self.last_zoom and not fine:
            # A bin turns each eigenvector by its own phase, so a real part could lose the top one.
            state = self.deflate(reading.direction) if self._seeks_top else vector
            source = _Source(variances, None if lobe.mixed else estimate)
            self.explore(state, self.plan.zoomed(clock, nearby), nearby, source)
            return
        if lobe.mixed:
            self.unresolved.add(len(self.values))
        self.accept(value, self.unit(estimate.direction))
        self.value_errors.append(lobe.stderr * clock.bin_width)
        self._readings.append(estimate)


def _moments(positions: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    mean = float(np.average(positions, weights=weights))
    return mean, float(np.average((positions - mean) ** 2, weights=weights))


def _weights(rows: np.ndarray) -> np.ndarray:
    return np.sum(np.abs(rows) ** 2, axis=-1)


def _peaks(weights: np.ndarray, least: float) -> list[int]:
    """The local maxima of at least `least`, from the top of the spectrum down."""
    padded = np.pad(weights, 1)
    summit = (weights >= padded[:-2]) & (weights > padded[2:]) & (weights >= least)
    return np.flatnonzero(summit)[::-1].tolist()


def _side_lobe(clock: Clock) -> float:
    """The most weight that an eigenvalue leaves in a bin outside its main lobe."""
    distances = np.abs(np.fft.fftfreq(4 * clock.bins, 1 / clock.bins))
    return float(clock.response(4)[distances > clock.reach].max(initial=0))
