"""Whether the counts of a circuit that is too wide to list its outcomes show that it worked.

No outcome comes twice at that width. What can be compared with a prediction is the mean of Z on
each qubit, and of ZZ on each coupled pair. The *signal* is the vector of the predicted means.

Ideal Aer runs such a circuit as a matrix product state, whose bond dimension it truncates. The same
means show whether that truncation has spoiled the simulation.
"""

from typing import NamedTuple

import numpy as np

from qfr.circuits.qaoa.light_cones import Layers, elementary
from qfr.errors import InputError
from qfr.execution.aer import wide
from qfr.execution.runs import CircuitRun, Finding

# Counts must follow the prediction by this many standard deviations.
MIN_Z_SCORE = 4
# Arbitrary counts can beat uniform ones too, so they must also correlate with the prediction.
MIN_CORRELATION = 0.7
# The share of the signal that counts must keep, under noise and on an ideal simulator, and the most
# that they may show. The limits are wide, as the prediction and the simulation are approximate.
_MIN_NOISY_SIGNAL, _MIN_IDEAL_SIGNAL, _MAX_SIGNAL = 0.1, 0.5, 1.5
# Truncation that loses this much of the signal, beyond shot noise, has spoiled a simulation.
_MAX_TRUNCATION_LOSS = 0.03
# The shots of a reference simulation, whose means then have a standard error of at most 0.03.
_REFERENCE_SHOTS = 1024


class _Means(NamedTuple):
    """Of Z on each measured qubit, and of ZZ on each of the `edges` between them."""

    singles: np.ndarray
    pairs: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, bits: np.ndarray, edges: np.ndarray, counts: np.ndarray | None = None) -> "_Means":
        """From outcomes in the rows of `bits`, each seen `counts` times, or else once."""
        spins = 1 - 2 * bits.astype(np.int8)
        products = spins[:, edges].prod(axis=2, dtype=np.int8)
        return cls(np.average(spins, 0, counts), np.average(products, 0, counts), edges)

    @property
    def covariances(self) -> np.ndarray:
        return self.pairs - self.singles[self.edges].prod(axis=1)


def judge_locally(run: CircuitRun, ideal: bool) -> Finding:
    """Compare the means and the covariances of a run's bits with those that it should give."""
    try:
        expected, _ = _predicted(run)
    except InputError:  # too deep to predict, and too entangled to simulate
        return Finding.UNINFORMATIVE
    bits = np.array([[bit == "1" for bit in outcome[::-1]] for outcome in run.raw])
    counts = np.array(list(run.raw.values()))
    seen = _Means.of(bits, expected.edges, counts)
    error = 1 / np.sqrt(counts.sum())
    least = _MIN_IDEAL_SIGNAL if ideal else _MIN_NOISY_SIGNAL
    of_singles = _judge_means(seen.singles, expected.singles, error, least)
    of_pairs = _judge_means(seen.covariances, expected.covariances, error, least)
    if Finding.BROKEN in (of_singles, of_pairs):
        return Finding.BROKEN
    if of_pairs is Finding.WORKING:
        return Finding.WORKING
    # A backend that applies no gates leaves every Z near 1.
    if np.linalg.norm(seen.singles - 1) <= np.linalg.norm(seen.singles - expected.singles):
        return Finding.UNINFORMATIVE
    return of_singles


def truncation_loss(run: CircuitRun) -> float | None:
    """The share of the signal that truncation takes from a run's circuit, if that spoils it.

    A simulation without noise is compared with the exact prediction. Where there is none, it is
    compared with a coarser simulation, which shows whether it has converged.
    """
    predicted, exact = _predicted(run)
    simulated = _simulated(run, predicted.edges, wide.BOND)
    if exact:
        truer, coarser = predicted, simulated
    else:
        truer, coarser = simulated, _simulated(run, predicted.edges, wide.BOND // 2)
    signal = np.append(truer.singles, truer.pairs)
    kept = np.append(coarser.singles, coarser.pairs)
    strength = np.linalg.norm(signal)
    lost = abs(strength - kept @ signal / strength) if strength else 0.0
    shot_noise = 3 / _REFERENCE_SHOTS**0.5  # three standard errors
    if lost > _MAX_TRUNCATION_LOSS * strength + shot_noise:
        return float(lost / strength)
    return None


def _judge_means(seen: np.ndarray, expected: np.ndarray, error: float, least: float) -> Finding:
    """Whether means with this standard `error` hold a share `least` or more of those expected."""
    strength = np.linalg.norm(expected)
    if strength < 2 * MIN_Z_SCORE * error:
        return Finding.UNINFORMATIVE  # even perfect counts would hardly stand out
    along = seen @ expected / strength
    # Shots that repeat a few arbitrary outcomes are far from 0, but in no particular direction.
    needed = min(MIN_CORRELATION, MIN_Z_SCORE / len(seen) ** 0.5) * np.linalg.norm(seen)
    if max(MIN_Z_SCORE * error, needed, least * strength) <= along <= _MAX_SIGNAL * strength:
        return Finding.WORKING
    return Finding.BROKEN


def _predicted(run: CircuitRun) -> tuple[_Means, bool]:
    """The means that a run should give, and whether they are exact.

    Shallow QAOA layers have them from their light cones. Any other circuit is simulated.
    """
    circuit, read = run.source, np.array(run.measured_qubits)
    # Each qubit's index among those that were measured, or -1.
    place = np.full(run.num_qubits, -1)
    place[read] = np.arange(len(read))
    if layers := Layers.of(circuit):
        singles, pairs, exact = layers.moments()
        both_read = (place[layers.edges] >= 0).all(axis=1)
        return _Means(singles[read], pairs[both_read], place[layers.edges[both_read]]), exact
    gates = elementary(circuit, range(run.num_qubits))
    edges = np.array([place[qubits] for qubits, _ in gates if len(qubits) == 2])
    return _simulated(run, np.unique(edges[(edges >= 0).all(axis=1)], axis=0), wide.BOND), False


def _simulated(run: CircuitRun, edges: np.ndarray, bond: int) -> _Means:
    """The means of a matrix product state of this bond dimension."""
    assert run.measured_qubits is not None
    return _Means.of(
        wide.reference_bits(run.source, run.measured_qubits, _REFERENCE_SHOTS, bond), edges
    )
