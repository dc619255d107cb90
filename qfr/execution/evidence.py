"""Whether raw counts show that the circuits worked.

A value can be near its reference by luck: a flat clock histogram gives a plausible determinant,
and repair turns any bits into a good independent set. So a check also compares counts with the
distribution that the circuit should give. That only ever withholds a pass; no value depends on it.
"""

from collections.abc import Iterable, Sequence
from enum import Enum

import numpy as np
from scipy.special import bdtrc, chdtri, rel_entr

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
        if (finding := _judge_run(run, ideal)) is not Finding.MUTE:
            break
    # A backend can also die part of the way through a long run.
    return _overall([finding, *(_judge_run(run, ideal) for run in runs[_MOST_LOOKS:][-1:])])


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
    by_chance = outcomes * bdtrc(votes - 1, run.shots, 1 / outcomes)
    if not (votes == run.shots if ideal else by_chance < 1e-3):
        return Finding.BROKEN
    return Finding.WORKING if int(winner, 2) else Finding.MUTE


def _fits(counts: np.ndarray, exact: np.ndarray) -> Finding:
    """A G-test, on groups of outcomes of about equal probability."""
    shots, order = counts.sum(), np.argsort(-exact, kind="stable")
    step = max(_LEAST_EXPECTED / shots, 1 / _MOST_GROUPS)
    before = np.cumsum(exact[order]) - exact[order]
    # The unlikely outcomes, which a dead backend gives most often, share a last group.
    group = np.unique(np.minimum(before, 1 - 1e-6 * step) // step, return_inverse=True)[1]
    unlikely = exact[order] < 0.1 / len(exact)
    group[unlikely] = group[~unlikely].max() + 1
    # One more count keeps a single rare event from deciding the test.
    expected = np.bincount(group, shots * exact[order]) + 1
    limit = chdtri(max(len(expected) - 1, 1), _FALSE_ALARM)

    def misfit(observed: np.ndarray) -> float:
        return 2 * float(rel_entr(np.bincount(group, observed) + 1, expected).sum())

    if misfit(counts[order]) > limit:
        return Finding.BROKEN
    uniform = np.full(len(exact), shots / len(exact))
    return Finding.WORKING if misfit(uniform) > 2 * limit else Finding.MUTE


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
