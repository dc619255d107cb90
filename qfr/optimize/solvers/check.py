"""The check of an optimiser: its answer beside a reference, and what its circuits' samples show.

`checked_optimum` gives the verdict for any optimiser, assignment solvers too. The rest is for
QUBOs: `checked_qubo` finds the figures for that verdict, and `evidence_of` judges the raw samples.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy  # its parts load on first use, which keeps start-up short
from qiskit import QuantumCircuit

from qfr._util.numerics import norm
from qfr.checks import Objection
from qfr.circuits.qaoa.qubo import ising
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.accounts import SampledPart, SampleLog, greedy_restarts, summary
from qfr.optimize.solvers.protocol import QuboSolver, judge_last
from qfr.optimize.solvers.reference import TOLERANCE, reference_for
from qfr.result import Result

# Above this share of one outcome, an ideal simulator's counts look like those of a stuck backend.
_NEARLY_CONSTANT = 0.95
# The circuit that shows that a backend is not stuck has one possible outcome, so it can be small.
_WITNESS_QUBITS, _WITNESS_SHOTS = 8, 64
# Samples must beat uniform bits by this many standard errors. At 2, one run of random bits in 30
# would do so.
_MIN_Z_SCORE = 4
# It is also enough to beat them by this share of the energy's standard deviation, or a working
# circuit with few shots could not pass. Random bits then pass too, one time in five at 64 shots.
_MIN_EFFECT = 0.1

_ANYTHING_PASSES = (
    "the answer is short of the reference, and the energy's constant part is so large that any "
    "greedy answer would be within the tolerance; give a model with its offset"
)
_RANDOM_BITS = (
    "the samples are no better than random bits, so the circuits did nothing for the answer; "
    "train the angles, or use other ones"
)
_ONE_OUTCOME = "every shot gave the same outcome, as on a dead backend; take more shots"

#: Gives what the raw counts have against a Result, or None if they support it.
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

    With no proof on either side, it is inconclusive if the methods behind the reference disagree,
    or if the value beats the reference by more than the tolerance: nobody then knows how good an
    answer there is. A miss that is larger than their disagreement has still failed.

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
    proven = proven and gap >= 0  # a reference that was beaten is not optimal after all
    # The solver may have proven its own answer.
    either_proven = proven or result.details.get("proven_optimal", False)
    details = {
        **result.details,
        "gap": gap,
        "reference_method": method,
        "reference_proven": proven or (either_proven and gap == 0),
        "proven_optimal": bool(either_proven and feasible and gap <= 0),
    }
    judged = replace(result, details=details, tolerance=TOLERANCE)
    if not feasible:
        broken = Objection("failed", "the answer breaks a constraint")
        return judged.checked(reference, np.inf, objection=broken)
    # The error is relative to the reference. If that is 0, any miss counts as an error of 100%.
    scale = abs(best)
    if scale == 0:
        scale = abs(gap) if gap else 1.0
    error = max(gap, 0) / scale
    if -gap > TOLERANCE * scale:
        disagreement = max(disagreement, -gap)
    if either_proven or not disagreement:
        return judged.checked(reference, error)
    unknown = (
        f"nothing is proven and independent methods end {disagreement:.6g} apart, so the optimum "
        "is unknown; try the exact solver, or smaller penalties"
    )
    noise, objection = disagreement / scale, Objection("inconclusive", unknown)
    return judged.checked(reference, error, noise=noise, advice=unknown, objection=objection)


def checked_qubo(result: Result, problem: Problem, solver: QuboSolver, seed: int) -> Result:
    """A QUBO solver's Result, judged, with the greedy controls added to any that it has."""
    reference = reference_for(problem, solver, seed)
    greedy = problem.greedy()
    restarted, greedy_mean = greedy_restarts(problem, seed)
    # Greedy search shares not even the reductions with the solver, so it can expose their faults.
    for method, state in (("greedy", greedy), ("greedy restarts", restarted)):
        is_better = 0 not in problem.best(np.array([reference.state, state]))
        if is_better:
            reference = reference._replace(state=state, method=method, proven=False)
    best = problem.energy(reference.state)
    controls = {
        "greedy": problem.energy(greedy),
        "greedy_restarts": problem.energy(restarted),
        "greedy_restarts_before_repair": greedy_mean,
        **result.details.get("controls", {}),
    }
    details = {**result.details, "reference_energy": best, "controls": controls}
    result = replace(result, details={**details, "summary": summary(details)})
    gap, feasible = math.inf, math.isfinite(details["energy"])
    if feasible:
        # The terms of both states are added in one exact sum, so that large ones cancel.
        paid = problem.terms.paid_by(result.value.astype(bool))
        gap = math.fsum([*paid, *-problem.terms.paid_by(reference.state)])
    # Beside a large constant, such as a penalty's that was left out, anything is within tolerance.
    anything_passes = not problem.linear and greedy_mean - best <= TOLERANCE * abs(best)
    if anything_passes and gap > problem.resolution:
        result = replace(result, evidence=partial(Objection, "inconclusive", _ANYTHING_PASSES))
    return checked_optimum(
        result,
        reference.state.astype(int),
        gap=gap,
        best=best,
        proven=reference.proven,
        method=reference.method,
        feasible=feasible,
        disagreement=reference.disagreement,
    )


def evidence_of(result: Result, log: SampleLog) -> Evidence:
    """The Result's evidence, with what only an optimiser has to show.

    Its samples must be better than random bits, which repair would have made a good answer of too.
    And well-trained QAOA can give the optimum on every shot, as could a backend that is stuck.
    """
    objection_to_counts = _evidence_unless_stuck(result, log.runner)

    def evidence() -> Objection | None:
        if objection := objection_to_counts():
            return objection
        if _lower_on_average(log.parts) or _more_often_optimal(log.parts):
            return None
        return Objection("inconclusive", _RANDOM_BITS)

    return evidence


def _lower_on_average(parts: list[SampledPart]) -> bool:
    """Whether the samples' mean energy is clearly below that of uniform bits."""
    # For each part, how far below it is, in standard deviations of the energy of uniform bits.
    effects = []
    for part in parts:
        # Over uniform bits, the Ising form's terms are uncorrelated and have a mean of 0.
        mean, fields, couplings = ising(part.problem.qubo())
        if deviation := math.hypot(norm(fields), norm(couplings)):
            gain = math.fsum([mean, *part.problem.constants, -part.details["mean_energy"]])
            effects.append(gain / deviation)
    needed = min(_MIN_EFFECT, _MIN_Z_SCORE / math.sqrt(sum(part.shots for part in parts)))
    return bool(effects and np.mean(effects) >= needed)


def _more_often_optimal(parts: list[SampledPart]) -> bool:
    """Whether clearly more samples are optimal than of uniform bits, by a Poisson test.

    This is needed too, as training on the lowest share of the samples can raise their mean.
    """
    listed = [part for part in parts if "optimum_frequency" in part.details]
    hits = round(sum(part.shots * part.details["optimum_frequency"] for part in listed))
    expected = sum(part.shots * len(part.problem.optima) / 2**part.problem.size for part in listed)
    if hits == 0:
        return False
    p_value = scipy.special.pdtrc(hits - 1, expected)  # the chance of at least this many
    return p_value < scipy.special.ndtr(-_MIN_Z_SCORE)


def _evidence_unless_stuck(result: Result, runner: Runner) -> Evidence:
    """The evidence of the counts, unless a backend stuck on one outcome could have given them.

    In that case ideal Aer runs a *witness*: one more circuit, which has the opposite outcome. A
    noisy backend that works never gives only one outcome, so there it is an objection.
    """
    tallies = [run.raw for run in runner.runs if run.shots]
    # The share of the commonest outcome, in the circuit where that is least.
    top_share = min((max(tally.values()) / sum(tally.values()) for tally in tallies), default=0)
    if top_share == 1 and not runner.ideal:
        return partial(Objection, "inconclusive", _ONE_OUTCOME)
    if top_share < _NEARLY_CONSTANT or not runner.ideal:
        return result.evidence
    usual = max(tallies[0], key=tallies[0].get)[-_WITNESS_QUBITS:]
    witness = QuantumCircuit(len(usual), name="opposite_outcome")
    for qubit, bit in enumerate(reversed(usual)):
        witness.rx(np.pi if bit == "0" else 0.0, qubit)
    checker = runner.fork([result])
    checker.counts(witness, range(len(usual)), _WITNESS_SHOTS)
    # Reversing the outcomes' order flips every bit.
    opposite = np.arange(2 ** len(usual))[::-1] == int(usual, 2)
    judge_last(checker, opposite.astype(float))
    # This Result is made only for its evidence, which covers the witness and the earlier counts.
    return checker.result("", None, tolerance=0, classical_steps=()).evidence
