"""The search on a simulator's amplitudes."""

import numpy as np

from qfr._util.numerics import times
from qfr.circuits import Clock, phase_estimation
from qfr.execution.runner import register
from qfr.linalg.eigensearch.base import Search, peaks_of, squared_norms


class AmplitudeSearch(Search):
    """Reads the state at every clock value from one run, and zooms only where a peak is mixed."""

    # A bin with less weight than this is never a peak.
    _DARK = 1e-10
    # A state is an eigenvector once its residual is this small beside its eigenvalue.
    _PURE = 1e-10

    def explore(self, state: np.ndarray, clock: Clock, centre: float, stray: float = 0.0) -> None:
        """`stray` is the weight in `state` of distant eigenvectors, which make false peaks."""
        positions, rows = self._scan(state, clock, centre)
        stray += _side_lobe(clock)
        left = squared_norms(rows)
        lit = left >= self._DARK
        found, deflated, bright = len(self.values), 0, rows[lit]
        untried = np.ones(len(positions), bool)
        used = self.runner.runs[-1].raw = {}
        while len(self.values) < self.size:
            left[lit] -= squared_norms(times(bright, self.vectors[deflated:].conj().T))
            deflated = len(self.values)
            untried &= (positions + 0.5) * clock.bin_width >= self.floor()
            weights = left * untried
            least = max(self._DARK, 30 * stray)
            if len(self.values) == found < self.wanted:
                least = min(least, weights.max())  # every pass must find something
            peaks = peaks_of(weights, least)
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
        amplitudes = self.runner.amplitudes(circuit, keep, self.clean_ancillas(circuit))
        order, positions = self.plan.window(clock, centre)
        return positions, amplitudes.reshape(clock.bins, -1)[order, : self.size]

    def _pure(self, near: np.ndarray, vector: np.ndarray, value: float, clock: Clock) -> bool:
        """An eigenvector is the same state in the bins on either side. A mixture is not."""
        turn = np.linalg.norm(near - np.outer(near @ vector.conj(), vector)) / np.linalg.norm(near)
        rounding = 1e-15 / clock.time
        return bool(turn * clock.bin_width <= max(self._PURE * abs(value), rounding))


def _side_lobe(clock: Clock) -> float:
    """The most weight that an eigenvalue leaves in a bin outside its main lobe."""
    distances = np.abs(np.fft.fftfreq(4 * clock.bins, 1 / clock.bins))
    return float(clock.response(4)[distances > clock.reach].max(initial=0))
