"""Signed and complex amplitudes from counts alone.

One circuit gives the magnitudes, and with them the norm. One more (two for complex states) lets
the state interfere with a known reference, which gives an unbiased estimate of each amplitude.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import call

import numpy as np
from qiskit import QuantumCircuit

from qfr.circuits.states.encoding import Reference
from qfr.execution.runner import Runner, register

Builder = Callable[[Reference | None], QuantumCircuit]
# An amplitude this many standard errors from zero has a sign that its magnitude can be given.
_MIN_Z_SCORE = 4
# A guess at the success probability. It sets only the variance, which depends on it weakly.
_TYPICAL_SUCCESS = 0.4


@dataclass(frozen=True)
class MeasuredState:
    """A post-selected state: its unit `direction`, and the `probability` of the selection.

    Each entry's variance is split into the part along its own phase and the part across it.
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
    return float((np.sqrt(entries) + 4) * (1 + amplitude) / (2 * amplitude * np.sqrt(shots)))


def read_magnitudes(runner: Runner, circuit: QuantumCircuit, entries: int) -> MeasuredState:
    """The first `entries` amplitudes of a state that is known to be non-negative."""
    frequencies = runner.distribution(circuit, range(circuit.num_qubits), {})[:entries]
    variance = np.full(entries, _unit(runner) / 4)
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
    alike: np.ndarray | None = None,
) -> MeasuredState:
    """The amplitudes at the `support` indices of `keep`, with the other qubits as `given`.

    Pass the `frequencies` at those indices if the plain circuit has been measured already, and as
    `alike` their sum over all of its outcomes that leave the same state, if there are others.
    """
    unit = _unit(runner)
    state = np.zeros(2 ** len(keep))
    state[support] = 1 / np.sqrt(len(support))

    def magnitudes() -> np.ndarray:
        return runner.distribution(build(None), keep, given)[support]

    def signs(success: float) -> tuple[float, np.ndarray, np.ndarray]:
        # This share of the pointer minimises the variance of the estimate below.
        weight = 1 / (1 + np.sqrt(max(success, unit, 1e-6)))
        return weight, *interfere(runner, build(Reference(state, weight)), keep, given, real=real)

    if frequencies is None and not runner.ideal:
        # A second wait in a device's queue costs more than guessing the success does.
        steps: list[Callable] = [magnitudes, lambda: signs(_TYPICAL_SUCCESS)]
        frequencies, (weight, zeros, ones) = runner.each(call, steps)
    else:
        frequencies = magnitudes() if frequencies is None else frequencies
        weight, zeros, ones = signs(frequencies.sum())
    probability = float(frequencies.sum())
    contrast = 2 * np.sqrt(weight * (1 - weight)) * state[support]
    estimate = (zeros - ones)[support] / contrast
    across = unit * ((1 - weight) * state[support] ** 2 + weight * frequencies) / contrast**2

    # Where the phase is clear, the plain circuit's counts measure the magnitude a second time.
    # They also decide where that is, since letting the noisier estimate decide would bias it.
    size = np.abs(estimate)
    if alike is not None and probability:
        share = probability / alike.sum()
        frequencies, unit = share * alike, share * unit
    clear = (frequencies > _MIN_Z_SCORE**2 * across) & (across > 0)
    gain = np.divide(across, across + unit / 4, out=np.zeros(len(size)), where=clear)
    estimate = estimate + gain * (np.sqrt(frequencies + unit / 4) - size) * np.sign(estimate)
    along = (1 - gain) * across
    return _normalised(
        estimate, along, np.zeros_like(across) if real else across, probability, runner
    )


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

    zeros, ones = np.sum(runner.each(measure, (1,) if real else (1, 1j)), axis=0).reshape(2, -1)
    return zeros, ones


def _unit(runner: Runner) -> float:
    """The frequency of one count, which sets every variance; zero for exact probabilities."""
    return 1 / runner.shots if runner.shots else 0.0


def _normalised(
    estimate: np.ndarray, along: np.ndarray, across: np.ndarray, probability: float, runner: Runner
) -> MeasuredState:
    size = np.linalg.norm(estimate) or 1.0
    share = np.abs(estimate / size) ** 2
    # Normalising removes the part of the noise that lies along the state.
    along = np.maximum(along * (1 - 2 * share) + share * (share @ along), 0)
    unit = _unit(runner)
    variance = unit * max(probability, unit) * max(1 - probability, unit)
    return MeasuredState(estimate / size, along / size**2, across / size**2, probability, variance)
