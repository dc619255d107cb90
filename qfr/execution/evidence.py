"""Whether raw counts show that the circuits worked.

A value can be near its reference by luck: a flat clock histogram gives a plausible determinant,
and repair turns any bits into a good independent set. So a check also compares counts with the
distribution that the circuit should give. That only ever withholds a pass; no value depends on it.
"""

from collections.abc import Iterable, Sequence
from enum import Enum

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short

from qfr.checks import Objection
from qfr.errors import InputError
from qfr.execution.aer import simulator
from qfr.execution.backends import ideal_aer
from qfr.execution.log import Run

# The chance that a working ideal simulator is accused.
_FALSE_ALARM = 1e-9
# Outcomes are pooled until each group expects this many counts, as the G-test needs.
_LEAST_EXPECTED, _MOST_GROUPS = 20, 32
# Under noise, counts must beat uniform ones by this many standard deviations.
_CLEAR = 4
_LEAST_CORRELATION = 0.7
# Each look costs a simulation, so only this many circuits of one kind are tried.
_MOST_LOOKS = 6
# The circuits that it takes to read one complex state.
_ONE_READING = 3


class Finding(Enum):
    """What one circuit's counts show."""

    WORKING = "only a working backend gives such counts"
    MUTE = "a dead backend could give the same"
    BROKEN = "they are not what this circuit gives"


def objection_to(runs: Sequence[Run], ideal: bool) -> Objection | None:
    """Why the counts of these runs do not support a pass, if they do not."""
    kinds: dict[str, list[Run]] = {}
    for run in runs:
        if run.shots:
            kinds.setdefault(run.name, []).append(run)
    findings = {name: _kind_finding(kind, ideal) for name, kind in kinds.items()}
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
        return Finding.BROKEN
    finding = _fits(counts, exact) if ideal else _follows(counts, exact)
    all_zero_would_pass = exact[0] ** shots >= _FALSE_ALARM
    return Finding.MUTE if finding is Finding.WORKING and all_zero_would_pass else finding


def _kind_finding(runs: list[Run], ideal: bool) -> Finding:
    if runs[0].arithmetic:
        return _overall(_judge_arithmetic(run, ideal) for run in runs)
    for run in runs[:_MOST_LOOKS]:
        if _judge_run(run, ideal) is not Finding.MUTE:
            break
    if len(runs) > _ONE_READING:
        # A backend can also die part of the way through a long run.
        _judge_run(runs[-1], ideal)
    findings = [run.finding for run in runs]
    # Under noise one drowned circuit among many is to be expected, and the value's check decides.
    drowned, working = findings.count(Finding.BROKEN), findings.count(Finding.WORKING)
    return Finding.WORKING if not ideal and working > 3 * drowned else _overall(findings)


def _overall(findings: Iterable[Finding]) -> Finding:
    found = set(findings)
    return next((f for f in (Finding.BROKEN, Finding.WORKING) if f in found), Finding.MUTE)


def _judge_run(run: Run, ideal: bool) -> Finding:
    # Later stages' Results share these runs, and should not simulate them again.
    if run.finding is None:
        assert run.measured_qubits is not None
        try:
            exact = simulator.probabilities(ideal_aer(), run.source, run.measured_qubits)
        except InputError:  # too wide to simulate
            return Finding.MUTE
        counts = np.zeros(len(exact))
        counts[[int(outcome, 2) for outcome in run.raw]] = list(run.raw.values())
        run.finding = judge(counts, np.maximum(exact, 0), ideal)
    return run.finding


def _judge_arithmetic(run: Run, ideal: bool) -> Finding:
    """An adder or multiplier has one right outcome, and the value's own check says which."""
    winner = max(run.raw, key=run.raw.get)
    votes, outcomes = run.raw[winner], 2.0 ** len(winner)
    by_chance = outcomes * scipy.special.bdtrc(votes - 1, run.shots, 1 / outcomes)
    if not (votes == run.shots if ideal else by_chance < 1e-3):
        return Finding.BROKEN
    return Finding.WORKING if int(winner, 2) else Finding.MUTE


def _fits(counts: np.ndarray, exact: np.ndarray) -> Finding:
    """A G-test, on groups of outcomes of about equal probability."""
    shots, likely = counts.sum(), np.flatnonzero(exact >= 0.1 / len(exact))
    order = likely[np.argsort(-exact[likely], kind="stable")]
    step = max(_LEAST_EXPECTED / shots, 1 / _MOST_GROUPS)
    group = np.unique((np.cumsum(exact[order]) - exact[order]) // step, return_inverse=True)[1]

    def pooled(of_likely: np.ndarray) -> np.ndarray:
        # The unlikely outcomes, which a dead backend gives most often, share a last group. One
        # more count in each keeps a single rare event from deciding the test.
        sums = np.bincount(group, of_likely)
        return np.append(sums, max(shots - sums.sum(), 0)) + 1

    expected = pooled(shots * exact[order])
    limit = scipy.special.chdtri(len(expected) - 1, _FALSE_ALARM)
    misfit, uniform_misfit = (
        2 * scipy.special.rel_entr(pooled(observed), expected).sum()
        for observed in (counts[order], np.full(len(order), shots / len(exact)))
    )
    if misfit > limit:
        return Finding.BROKEN
    return Finding.WORKING if uniform_misfit > 2 * limit else Finding.MUTE


def _follows(counts: np.ndarray, exact: np.ndarray) -> Finding:
    """The cross-entropy test against uniform counts, and a correlation against arbitrary ones."""
    shots, contrast = counts.sum(), exact - exact.mean()
    unit = np.sqrt(np.mean(contrast**2) / shots)
    if exact @ contrast <= 2 * _CLEAR * unit or unit < 1e-12 / len(exact):
        return Finding.MUTE
    if counts @ contrast / shots < _CLEAR * unit:
        return Finding.BROKEN
    needed = min(_LEAST_CORRELATION, _CLEAR / np.sqrt(len(exact)))
    return Finding.WORKING if np.corrcoef(counts, exact)[0, 1] >= needed else Finding.BROKEN
