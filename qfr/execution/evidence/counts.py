"""Whether the backend's output shows that the circuits worked.

A value can be near its reference by luck: a flat clock histogram gives a plausible determinant,
repair turns any bits into a good independent set, and a shortcut needs no backend at all. So a
check also compares counts with the distribution that the circuit should give, and has the backend
run a true piece of each shortcut. That only ever withholds a pass; no value depends on it.

A backend is *dead* if its counts owe nothing to the circuit: they are uniform, arbitrary, stuck on
one outcome, or the zeros of a backend that applies no gates. `objection_to` is the entry point.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit.providers import BackendV2

from qfr.checks import Objection
from qfr.errors import InputError
from qfr.execution.aer import simulator
from qfr.execution.aer.shortcuts.base import DRAWN
from qfr.execution.aer.wide import TRUNCATED
from qfr.execution.backends import ideal_aer
from qfr.execution.evidence.local_means import (
    MIN_CORRELATION,
    MIN_Z_SCORE,
    judge_locally,
    truncation_loss,
)
from qfr.execution.evidence.pieces import objection_to_pieces
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runs import CircuitRun, Finding

# The chance that one test rejects the counts of a working ideal simulator.
_FALSE_ALARM = 1e-9
# For the G-test, outcomes are pooled until each group expects this many counts, and into at most
# this many groups.
_MIN_EXPECTED_COUNTS, _MAX_GROUPS = 20, 32
# Judging a circuit costs a simulation, so only this many of one name are tried.
_MAX_SIMULATED_CIRCUITS = 6
# Tomography of one complex state takes this many circuits. Only of a longer run is the last circuit
# judged too, which spares a single solve a second simulation.
_CIRCUITS_PER_STATE = 3
# Under noise, a few broken circuits are let pass if over this many times as many are working.
_WORKING_PER_BROKEN = 3
# Where NumPy drew the shots, Aer takes this many of its own as a test, in a few milliseconds.
_AER_TEST_SHOTS = 1024
# Readout errors alone move this much of a circuit with no gates away from all zeros.
_READOUT_ERROR = 0.05
# The chance allowed that uniform noise would give some outcome as many counts as a sum's answer.
_MAX_BY_CHANCE = 1e-3
# An average keeps the noise that is mixed into it, so it needs twice as much signal as noise.
_MIN_SIGNAL = 2 / 3


def objection_to(runs: Sequence[CircuitRun], ideal_backend: BackendV2 | None) -> Objection | None:
    """Why these runs do not support a pass, if they do not. The backend is None if it is noisy."""
    if objection := _objection_to_truncation(runs):
        return objection
    if ideal_backend is None:
        return _objection_to_counts(runs, ideal=False)
    return objection_to_pieces(runs, ideal_backend) or _objection_to_counts(runs, ideal=True)


def mostly_noise(runs: Sequence[CircuitRun]) -> Objection | None:
    """Why an average over these runs' counts on a noisy backend must not pass, if it must not."""
    for name, group in _by_name(runs).items():
        _judge_group(group, ideal=False)  # fills in each run's finding and signal
        signals = [run.signal for run in group if run.finding is Finding.WORKING]
        if signals and (signal := np.median(signals)) < _MIN_SIGNAL:
            return Objection(
                "inconclusive",
                f"{1 - signal:.0%} of the counts of {name} are noise, so noise alone may have "
                "given this value; use a smaller problem or a quieter backend",
            )
    return None


def _objection_to_truncation(runs: Sequence[CircuitRun]) -> Objection | None:
    """Whether the last run that Aer simulated as a truncated matrix product state was spoiled."""
    truncated = [run for run in runs if any(one.name == TRUNCATED for one in run.shortcuts)]
    if truncated and (loss := truncation_loss(truncated[-1])):
        return Objection(
            "inconclusive",
            f"truncation has spoiled the simulation of {truncated[-1].name}, and moved its local "
            f"means by {loss:.0%}; lower depth or qubits. A real device has no such limit",
        )
    return None


def _by_name(runs: Sequence[CircuitRun]) -> dict[str, list[CircuitRun]]:
    """The runs that took shots, by their circuits' name."""
    groups: dict[str, list[CircuitRun]] = {}
    for run in runs:
        if run.shots:
            groups.setdefault(run.name, []).append(run)
    return groups


def _objection_to_counts(runs: Sequence[CircuitRun], ideal: bool) -> Objection | None:
    """No kind of circuit may be broken, and at least one must show that the backend works."""
    findings = {name: _judge_group(group, ideal) for name, group in _by_name(runs).items()}
    for name, finding in findings.items():
        if finding is Finding.BROKEN and ideal:
            return Objection("failed", f"the counts of {name} are not what that circuit gives")
        if finding is Finding.BROKEN:
            return Objection(
                "inconclusive",
                f"the counts of {name} do not clearly beat a dead backend's; "
                "use a smaller problem or a quieter backend",
            )
    if findings and Finding.WORKING not in findings.values():
        return Objection(
            "inconclusive",
            "a dead backend could have given the same counts; take more shots, or use an input "
            "whose outcomes are neither uniform nor all zero",
        )
    return None


def judge(counts: np.ndarray, exact: np.ndarray, ideal: bool) -> Finding:
    """Compare each outcome's count with its `exact` probability.

    An ideal simulator must fit that distribution. A noisy backend must clearly follow it.
    """
    shots = counts.sum()
    if counts.max() == shots and exact[counts.argmax()] ** shots < _FALSE_ALARM:
        return Finding.BROKEN  # the backend is stuck on one outcome
    if ideal:
        finding = _judge_ideal(counts, exact)
        no_gates_would_do = exact[0] ** shots >= _FALSE_ALARM
    else:
        finding = _judge_noisy(counts, exact)
        no_gates_would_do = _looks_like_no_gates(counts, exact)
    if finding is Finding.WORKING and no_gates_would_do:
        return Finding.UNINFORMATIVE
    return finding


def _judge_group(runs: list[CircuitRun], ideal: bool) -> Finding:
    """One finding for the runs of one name, from the first that is informative, and the last."""
    if runs[0].arithmetic:
        return _overall(_judge_arithmetic(run, ideal) for run in runs)
    for run in runs[:_MAX_SIMULATED_CIRCUITS]:
        if _judge_run(run, ideal) is not Finding.UNINFORMATIVE:
            break
    if len(runs) > _CIRCUITS_PER_STATE:
        # A backend can also die part of the way through a long run.
        _judge_run(runs[-1], ideal)
    findings = [run.finding for run in runs if run.finding]
    # Noise is expected to drown one circuit among many. The check of the value then decides.
    broken, working = findings.count(Finding.BROKEN), findings.count(Finding.WORKING)
    if not ideal and working > _WORKING_PER_BROKEN * broken:
        return Finding.WORKING
    return _overall(findings)


def _overall(findings: Iterable[Finding]) -> Finding:
    """Broken if any is, and otherwise working if any is."""
    found = set(findings)
    if Finding.BROKEN in found:
        return Finding.BROKEN
    return Finding.WORKING if Finding.WORKING in found else Finding.UNINFORMATIVE


def _judge_run(run: CircuitRun, ideal: bool) -> Finding:
    """The finding for one run. It is kept, as later stages' Results share the run."""
    if run.finding is not None:
        return run.finding
    assert run.measured_qubits is not None
    if len(run.measured_qubits) > MAX_LISTED_QUBITS:
        run.finding = judge_locally(run, ideal)
        return run.finding
    try:
        exact = np.maximum(simulator.probabilities(ideal_aer(), run.source, run.measured_qubits), 0)
    except InputError:  # too wide to simulate
        return Finding.UNINFORMATIVE
    counts = np.zeros(len(exact))
    counts[[int(outcome, 2) for outcome in run.raw]] = list(run.raw.values())
    run.finding = judge(counts, exact, ideal)
    if any(one.name == DRAWN for one in run.shortcuts) and not _aer_samples_correctly(exact):
        run.finding = Finding.BROKEN
    if run.finding is Finding.WORKING:
        # The linear cross-entropy fidelity, which takes noise to be uniform.
        contrast = exact - exact.mean()
        run.signal = float(counts @ contrast / counts.sum() / (exact @ contrast))
    return run.finding


def _aer_samples_correctly(exact: np.ndarray) -> bool:
    """Where NumPy drew the shots, whether Aer's own measurement of such a state agrees."""
    own = simulator.counts_of_state(ideal_aer(), np.sqrt(exact / exact.sum()), _AER_TEST_SHOTS)
    counts = np.bincount(list(own), list(own.values()), len(exact))
    return judge(counts, exact, ideal=True) is not Finding.BROKEN


def _judge_arithmetic(run: CircuitRun, ideal: bool) -> Finding:
    """An adder or multiplier has one right outcome, and the value's own check says which."""
    winner = max(run.raw, key=run.raw.get)
    votes, outcomes = run.raw[winner], 2.0 ** len(winner)
    # bdtrc is the binomial distribution's upper tail.
    by_chance = outcomes * scipy.special.bdtrc(votes - 1, run.shots, 1 / outcomes)
    if ideal and votes < run.shots:
        return Finding.BROKEN
    if not ideal and by_chance >= _MAX_BY_CHANCE:
        return Finding.BROKEN
    if int(winner, 2) == 0:
        return Finding.UNINFORMATIVE  # a backend that applies no gates gives zero too
    return Finding.WORKING


def _judge_ideal(counts: np.ndarray, exact: np.ndarray) -> Finding:
    """A G-test of goodness of fit, on groups of outcomes of about equal probability."""
    shots = counts.sum()
    likely = np.flatnonzero(exact >= 0.1 / len(exact))  # at least a tenth of the mean probability
    order = likely[np.argsort(-exact[likely], kind="stable")]
    group_probability = max(_MIN_EXPECTED_COUNTS / shots, 1 / _MAX_GROUPS)
    probability_before = np.cumsum(exact[order]) - exact[order]
    _, group = np.unique(probability_before // group_probability, return_inverse=True)

    def pooled(of_likely: np.ndarray) -> np.ndarray:
        # The unlikely outcomes, which a dead backend gives most often, share a last group. One
        # more count in each keeps a single rare event from deciding the test.
        sums = np.bincount(group, of_likely)
        return np.append(sums, max(shots - sums.sum(), 0)) + 1

    expected = pooled(shots * exact[order])

    def misfit(of_likely: np.ndarray) -> float:
        return 2 * scipy.special.rel_entr(pooled(of_likely), expected).sum()

    limit = scipy.special.chdtri(len(expected) - 1, _FALSE_ALARM)  # the chi-squared quantile
    if misfit(counts[order]) > limit:
        return Finding.BROKEN
    # A good fit shows nothing unless uniform counts would clearly have been rejected.
    uniform = np.full(len(order), shots / len(exact))
    return Finding.WORKING if misfit(uniform) > 2 * limit else Finding.UNINFORMATIVE


def _looks_like_no_gates(counts: np.ndarray, exact: np.ndarray) -> bool:
    """Whether a noisy backend that applies no gates explains the counts as well as the circuit."""
    shares = counts / counts.sum()
    # Total variation distances.
    from_zeros, from_exact = 1 - shares[0], np.abs(shares - exact).sum() / 2
    return bool(from_zeros < from_exact or exact[0] > 1 - _READOUT_ERROR)


def _judge_noisy(counts: np.ndarray, exact: np.ndarray) -> Finding:
    """The cross-entropy test against uniform counts, and a correlation against arbitrary ones."""
    shots, contrast = counts.sum(), exact - exact.mean()
    # The score is the shots' mean contrast. For uniform counts it is 0, with this standard error.
    stderr = np.sqrt(np.mean(contrast**2) / shots)
    is_uniform = stderr < 1e-12 / len(exact)  # but for rounding
    if is_uniform or exact @ contrast <= 2 * MIN_Z_SCORE * stderr:
        return Finding.UNINFORMATIVE  # even perfect counts would hardly stand out
    if counts @ contrast / shots < MIN_Z_SCORE * stderr:
        return Finding.BROKEN
    # Arbitrary counts over n outcomes correlate by about 1 / sqrt(n), so many outcomes need less.
    needed = min(MIN_CORRELATION, MIN_Z_SCORE / np.sqrt(len(exact)))
    return Finding.WORKING if np.corrcoef(counts, exact)[0, 1] >= needed else Finding.BROKEN
