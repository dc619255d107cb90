"""The search for eigenpairs on a simulator's amplitudes.

One run of phase estimation shows the system's state beside every bin of the clock, so one pass can
take many peaks. Where a peak holds several eigenvectors, its state runs again with a zoomed clock.
"""

import numpy as np

from qfr._util.numerics import times
from qfr.circuits import Clock, phase_estimation
from qfr.execution.runner import register
from qfr.linalg.eigensearch.base import Search, peaks_of

# A bin with less weight than this is never a peak. Fainter ones would only cost more zooms.
_MIN_WEIGHT = 1e-10
# A state is an eigenvector, and needs no more zooms, once its relative residual is this small.
_MAX_RESIDUAL = 1e-10
# A peak must be this many times higher than what distant eigenvectors can leave in a bin. A lower
# one's state is partly theirs, and stays so where the clock may not zoom.
_STRAY_MARGIN = 30


class AmplitudeSearch(Search):
    """Takes a run's peaks from the top down, and zooms only where a peak is a mixture."""

    def explore(self, state: np.ndarray, clock: Clock, centre: float, stray: float = 0.0) -> None:
        """`stray` is the weight in `state` of distant eigenvectors, which make false peaks."""
        positions, rows = self._scan(state, clock, centre)
        stray += _side_lobe(clock)  # they also leak into every bin
        # The weight in each bin that the vectors found so far do not explain.
        unexplained = _squared_norms(rows)
        occupied = unexplained >= _MIN_WEIGHT  # the other bins are left out, for speed
        occupied_rows = rows[occupied]
        found_before, subtracted = len(self.values), 0
        untried = np.ones(len(positions), bool)
        # The Result keeps only the rows that were used, as all of them would be large.
        used = self.runner.runs[-1].raw = {}
        while len(self.values) < self.size:
            new_vectors, subtracted = self.vectors[subtracted:], len(self.values)
            unexplained[occupied] -= _squared_norms(times(occupied_rows, new_vectors.conj().T))
            upper_edges = (positions + 0.5) * clock.bin_width
            untried &= upper_edges >= self.least_wanted()
            weights = unexplained * untried
            floor = max(_MIN_WEIGHT, _STRAY_MARGIN * stray)
            if len(self.values) == found_before and found_before < self.wanted:
                floor = min(floor, weights.max())  # every pass must find something
            peaks = peaks_of(weights, floor)
            if not peaks:
                return
            peak = peaks[0]
            beside = slice(max(peak - 1, 0), peak + 2)
            untried[beside] = False
            used[int(positions[peak] % clock.bins)] = rows[peak].copy()
            states = self.deflate(rows[beside])
            vector = self.unit(states[peak - beside.start])
            value = _eigenvalue(vector, rows, positions, peak, clock)
            if clock.zoom >= self.last_zoom or _is_pure(states, vector, value, clock):
                self.accept(value, vector)
            else:
                nearby = positions[peak] * clock.bin_width
                # Normalising the peak's state magnifies the stray weight in it.
                self.explore(vector, self.plan.zoomed(clock, nearby), nearby, stray / weights[peak])
                if len(self.values) >= self.wanted:
                    # The zoom has searched the peak's flank too. Unwanted eigenvalues keep it high,
                    # so it would pass for new peaks, and be zoomed into again at every level.
                    untried[_upper_flank(unexplained, peak)] = False

    def _scan(
        self, state: np.ndarray, clock: Clock, centre: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The bins' positions in rising order, and the system's amplitudes at each."""
        circuit = phase_estimation(self.oracle, state, clock)
        keep = register(circuit, "system") + register(circuit, "clock")
        amplitudes = self.runner.amplitudes(circuit, keep, self.clean_ancillas(circuit))
        order, positions = self.plan.window(clock, centre)
        return positions, amplitudes.reshape(clock.bins, -1)[order, : self.size]


def _eigenvalue(
    vector: np.ndarray, rows: np.ndarray, positions: np.ndarray, peak: int, clock: Clock
) -> float:
    """The centre of this vector's own share of the peak at row `peak`."""
    lobe = np.abs(positions - positions[peak]) <= clock.reach + 1
    profile = np.abs(rows[lobe] @ vector.conj()) ** 2
    return profile @ positions[lobe] / profile.sum() * clock.bin_width


def _upper_flank(weights: np.ndarray, peak: int) -> slice:
    """The rows from `peak` upwards, for as long as their weights fall."""
    end = peak + 1
    while end < len(weights) and weights[end] < weights[end - 1]:
        end += 1
    return slice(peak, end)


def _is_pure(states: np.ndarray, vector: np.ndarray, value: float, clock: Clock) -> bool:
    """An eigenvector is the same state in the bins on either side of its peak. A mixture is not."""
    others = states - np.outer(states @ vector.conj(), vector)
    residual = np.linalg.norm(others) / np.linalg.norm(states) * clock.bin_width
    rounding = 1e-15 / clock.time  # a phase is known only to about this share of a turn
    return bool(residual <= max(_MAX_RESIDUAL * abs(value), rounding))


def _squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.sum(np.abs(rows) ** 2, axis=-1)


def _side_lobe(clock: Clock) -> float:
    """The most weight that an eigenvalue leaves in a bin outside its main lobe."""
    distances = np.abs(np.fft.fftfreq(4 * clock.bins, 1 / clock.bins))
    return float(clock.response(4)[distances > clock.reach].max(initial=0))
