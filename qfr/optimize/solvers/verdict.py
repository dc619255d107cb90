"""The check of an optimiser: its answer beside an independent one, and its circuits' samples."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr.checks import Objection
from qfr.circuits.qaoa.qubo import ising
from qfr.execution import is_dry_run
from qfr.execution.runner import Runner
from qfr.optimize.solvers.accounts import Draw
from qfr.optimize.solvers.protocol import judge_last
from qfr.optimize.solvers.reference import TOLERANCE
from qfr.result import Result

# Above this share of one outcome, counts look like those of a backend that is stuck.
_NEARLY_CONSTANT = 0.95
# A circuit with one possible outcome needs few qubits and shots to show that the backend moves.
_WITNESS_QUBITS, _WITNESS_SHOTS = 8, 64
# Samples must beat uniform bits by this many standard errors or, where a solver returns too few
# for that, by this share of the standard deviation of the energy.
_MIN_Z_SCORE, _MIN_EFFECT = 4, 0.1

Evidence = Callable[[], Objection | None]


def checked_optimum(
    result: Result,
    reference: Any,
    *,
    gap: float,
    best: float,
    proven: bool,
    method: str,
    feasible: bool = True,
    disagreement: float = 0.0,
) -> Result:
    """An optimiser's Result, judged.

    With no proof on either side, it is inconclusive if those methods disagree, or if the value
    beats the reference by more than the tolerance: nobody then knows how good an answer there is.
    A miss that is larger than their disagreement has still failed.

    Args:
        result: The unchecked Result.
        reference: What another method found, in the form of the value.
        gap: How much worse the value's objective is than the reference's.
        best: The reference's objective.
        proven: Whether the reference is proven optimal.
        method: The other method's name.
        feasible: Whether the value keeps the problem's constraints.
        disagreement: How far apart the methods behind the reference ended, if they disagree.
    """
    proven = proven and gap >= 0
    claimed = proven or result.details.get("proven_optimal", False)
    details = {
        **result.details,
        "gap": gap,
        "reference_method": method,
        "reference_proven": proven or (claimed and gap == 0),
        "proven_optimal": bool(claimed and feasible and gap <= 0),
    }
    judged = replace(result, details=details, tolerance=TOLERANCE)
    if not feasible:
        broken = Objection("failed", "the answer breaks a constraint")
        return judged.checked(reference, np.inf, objection=broken)
    # Beside a reference of 0, any miss counts as the whole of itself.
    scale = abs(best) or abs(gap) or 1.0
    if -gap > TOLERANCE * scale:
        disagreement = max(disagreement, -gap)
    if claimed or not disagreement:
        return judged.checked(reference, max(gap, 0) / scale)
    unknown = (
        f"nothing is proven and independent methods end {disagreement:.6g} apart, so the optimum "
        "is unknown; try the exact solver, or smaller penalties"
    )
    return judged.checked(
        reference,
        max(gap, 0) / scale,
        noise=disagreement / scale,
        advice=unknown,
        objection=Objection("inconclusive", unknown),
    )


def evidence_of(result: Result, runner: Runner, draws: list[Draw]) -> Evidence:
    """The Result's evidence, with what only an optimiser has to show.

    Its samples must be better than random bits, which repair would have made a good answer of too.
    And well-trained QAOA can give the optimum on every shot, as could a backend that is stuck.
    """
    if is_dry_run():
        return result.evidence
    of_counts = _unless_stuck(result, runner)

    def evidence() -> Objection | None:
        if objection := of_counts():
            return objection
        if _lower_on_average(draws) or _more_often_optimal(draws):
            return None
        return Objection(
            "inconclusive",
            "the samples are no better than random bits, so the circuits did nothing for the "
            "answer; train the angles, or use other ones",
        )

    return evidence


def _lower_on_average(draws: list[Draw]) -> bool:
    effects = []
    for part, _, _, _, facts in draws:
        # Over uniform bits, the Ising form's terms are uncorrelated and have a mean of 0.
        mean, fields, couplings = ising(part.qubo())
        if deviation := math.hypot(norm(fields), norm(couplings)):
            effects.append(math.fsum([mean, *part.constants, -facts["mean_energy"]]) / deviation)
    needed = min(_MIN_EFFECT, _MIN_Z_SCORE / math.sqrt(sum(draw.shots for draw in draws)))
    return bool(effects and np.mean(effects) >= needed)


def _more_often_optimal(draws: list[Draw]) -> bool:
    """Training on the lowest share of the samples can raise the mean of the rest."""
    listed = [draw for draw in draws if "optimum_frequency" in draw.facts]
    hits = round(sum(draw.shots * draw.facts["optimum_frequency"] for draw in listed))
    by_chance = sum(draw.shots * len(draw.part.optima) / 2**draw.part.size for draw in listed)
    return bool(
        hits and scipy.special.pdtrc(hits - 1, by_chance) < scipy.special.ndtr(-_MIN_Z_SCORE)
    )


def _unless_stuck(result: Result, runner: Runner) -> Evidence:
    """On ideal Aer, one more circuit with the opposite outcome shows that the backend is alive."""
    tallies = [run.raw for run in runner.runs if run.shots]
    shares = [max(counts.values()) / sum(counts.values()) for counts in tallies]
    if min(shares, default=0) < (_NEARLY_CONSTANT if runner.ideal else 1):
        return result.evidence
    if not runner.ideal:
        stuck = "every shot gave the same outcome, as on a dead backend; take more shots"
        return lambda: Objection("inconclusive", stuck)
    usual = max(tallies[0], key=tallies[0].get)[-_WITNESS_QUBITS:]
    witness = QuantumCircuit(len(usual), name="opposite_outcome")
    for qubit, bit in enumerate(reversed(usual)):
        witness.rx(np.pi if bit == "0" else 0.0, qubit)
    checker = runner.fork([result])
    checker.counts(witness, range(len(usual)), _WITNESS_SHOTS)
    opposite = np.arange(2 ** len(usual))[::-1] == int(usual, 2)
    judge_last(checker, opposite.astype(float))
    return checker.result("", None, tolerance=0, classical_steps=()).evidence
