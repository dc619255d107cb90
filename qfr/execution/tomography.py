"""Signed and complex amplitudes from counts alone.

One circuit gives the magnitudes, and with them the norm. In one more (two for complex states) a
control qubit, the *pointer*, chooses between the state and a known reference. Measuring it in
another basis makes the two interfere, which gives an unbiased estimate of each amplitude.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import call

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.states.encoding import Reference
from qfr.execution.runner import Runner, register

#: Builds the circuit whose state is read: plain for None, and with a pointer for a Reference.
Builder = Callable[[Reference | None], QuantumCircuit]
# An amplitude's phase is clear once it is this many standard errors from zero. A smaller one may
# have the wrong sign, and a better magnitude would then only understate its standard error.
_MIN_Z_SCORE = 4
# A guess at the success probability. It sets only the variance, which depends on it weakly.
_TYPICAL_SUCCESS = 0.4


@dataclass(frozen=True)
class MeasuredState:
    """A post-selected state: its unit `direction`, and the `probability` of the selection.

    Each entry's variance has two parts in the complex plane: `along` the entry, which changes its
    magnitude, and `across` it, which changes its phase.
    """

    direction: np.ndarray
    along: np.ndarray
    across: np.ndarray
    probability: float
    probability_variance: float

    def scaled(self, size: float, size_variance: float) -> tuple[np.ndarray, np.ndarray]:
        """The state with norm `size`, and each entry's standard error."""
        spread = size**2 * (self.along + self.across) + np.abs(self.direction) ** 2 * size_variance
        return size * self.direction, np.sqrt(spread)


def noise_bound(entries: int, shots: int | None, amplitude: float = 1.0) -> float:
    """The relative error that a reading of `entries` real numbers all but never exceeds.

    `amplitude` is a lower bound on the root of the success probability.
    """
    if shots is None:
        return 0.0
    # One entry's standard error is about (1 + amplitude) / (2 amplitude sqrt(shots)). The noise's
    # norm averages sqrt(entries) of those, with a deviation below one, and four are allowed for.
    return float((np.sqrt(entries) + 4) * (1 + amplitude) / (2 * amplitude * np.sqrt(shots)))


def read_magnitudes(runner: Runner, circuit: QuantumCircuit, entries: int) -> MeasuredState:
    """The first `entries` amplitudes of a state that is known to be non-negative."""
    frequencies = runner.distribution(circuit, range(circuit.num_qubits), {})[:entries]
    # The root of a frequency has a variance of about 1 / (4 shots), whatever its size.
    variance = np.full(entries, _one_count(runner) / 4)
    return _normalised(np.sqrt(frequencies), variance, np.zeros(entries), frequencies.sum(), runner)


def read_state(
    runner: Runner,
    build: Builder,
    keep: Sequence[int],
    given: Mapping[int, int],
    support: np.ndarray,
    *,
    real: bool,
    frequencies: np.ndarray | None = None,
    pooled: np.ndarray | None = None,
) -> MeasuredState:
    """The amplitudes at the indices `support` of the qubits `keep`, after post-selection.

    `given` maps each post-selected qubit to its bit. If the plain circuit has been measured
    already, pass its `frequencies` at those indices. If other post-selections leave the same state,
    pass as `pooled` the frequencies summed over all of them, which give better magnitudes.
    """
    one_count = _one_count(runner)
    uniform = np.zeros(2 ** len(keep))
    uniform[support] = 1 / np.sqrt(len(support))

    def magnitudes() -> np.ndarray:
        return runner.distribution(build(None), keep, given)[support]

    def signs(success: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The pointer's probability of 1, and the frequencies that `interfere` then gives."""
        # This weight minimises the variance of the estimate below. It must stay short of 1.
        weight = 1 / (1 + np.sqrt(max(success, one_count, 1e-6)))
        return weight, *interfere(runner, build(Reference(uniform, weight)), keep, given, real=real)

    if frequencies is None and not runner.ideal:
        # A second wait in a device's queue costs more than guessing the success does.
        steps: list[Callable] = [magnitudes, lambda: signs(_TYPICAL_SUCCESS)]
        frequencies, (weight, zeros, ones) = runner.each(call, steps)
    else:
        if frequencies is None:
            frequencies = magnitudes()
        weight, zeros, ones = signs(frequencies.sum())
    probability = float(frequencies.sum())
    visibility = 2 * np.sqrt(weight * (1 - weight)) * uniform[support]
    estimate = (zeros - ones)[support] / visibility
    # The variance of that estimate, which is the same in every direction of the complex plane.
    across = (
        one_count * ((1 - weight) * uniform[support] ** 2 + weight * frequencies) / visibility**2
    )

    # Where the phase is clear, the plain circuit's counts measure the magnitude a second time.
    # They also decide where that is, since letting the noisier estimate decide would bias it.
    size = np.abs(estimate)
    if pooled is not None and probability:
        share = probability / pooled.sum()
        frequencies, one_count = share * pooled, share * one_count
    clear = (frequencies > _MIN_Z_SCORE**2 * across) & (across > 0)
    # The weight of this second measurement, whose variance is one_count / 4.
    gain = np.divide(across, across + one_count / 4, out=np.zeros(len(size)), where=clear)
    second_size = np.sqrt(frequencies + one_count / 4)  # the root alone is too small on average
    estimate = estimate + gain * (second_size - size) * np.sign(estimate)
    along = (1 - gain) * across
    if real:
        across = np.zeros_like(across)
    return _normalised(estimate, along, across, probability, runner)


def interfere(
    runner: Runner,
    circuit: QuantumCircuit,
    keep: Sequence[int],
    given: Mapping[int, int],
    *,
    real: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies of `keep` with the pointer at 0 and at 1.

    The pointer is measured along X for the real parts, and along Y for the imaginary parts.
    """
    pointer = register(circuit, "pointer")

    def measure(part: complex) -> np.ndarray:
        turned = circuit.copy()
        if part == 1j:
            turned.sdg(pointer)
        turned.h(pointer)
        return part * runner.distribution(turned, [*keep, *pointer], given)

    parts = (1,) if real else (1, 1j)
    zeros, ones = np.sum(runner.each(measure, parts), axis=0).reshape(2, -1)
    return zeros, ones


def _one_count(runner: Runner) -> float:
    """The frequency of one count, which sets every variance; zero for exact probabilities."""
    return 1 / runner.shots if runner.shots else 0.0


def _normalised(
    estimate: np.ndarray, along: np.ndarray, across: np.ndarray, probability: float, runner: Runner
) -> MeasuredState:
    """The MeasuredState of amplitudes that are not yet of unit length."""
    size = np.linalg.norm(estimate) or 1.0
    share = np.abs(estimate / size) ** 2
    # Normalising removes the part of the noise that lies along the state.
    along = np.maximum(along * (1 - 2 * share) + share * (share @ along), 0)
    one_count = _one_count(runner)
    # The binomial variance, kept above 0 where no shot succeeded or every shot did.
    variance = one_count * max(probability, one_count) * max(1 - probability, one_count)
    return MeasuredState(estimate / size, along / size**2, across / size**2, probability, variance)
