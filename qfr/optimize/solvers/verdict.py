"""The check of an optimiser: its answer beside an independent one, and its circuits' counts."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from dwave.samplers import SimulatedAnnealingSampler
from qiskit import QuantumCircuit

from qfr.checks import Objection
from qfr.execution import is_dry_run
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem
from qfr.optimize.proof import ENUMERATED_VARIABLES, optimum
from qfr.optimize.reduction import reduce, tightened
from qfr.optimize.solvers.classical import Anneal, Exact, anneal, tabu
from qfr.optimize.solvers.pipeline import repair_best
from qfr.optimize.solvers.protocol import QuboSolver, judge_last
from qfr.result import Result

#: An optimiser passes within this share of its reference.
TOLERANCE = 0.01
# The reference proves optimality only where that is quick, and by a limit that is repeatable.
_PROVABLE, _NODES = 80, 200
_READS, _SWEEPS, _RIVALS = 30, 1000, 8
# Above this share of one outcome, counts look like those of a backend that is stuck.
_NEARLY_CONSTANT = 0.95
_WITNESS_QUBITS, _WITNESS_SHOTS = 8, 64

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
) -> Result:
    """An optimiser's Result, judged.

    Args:
        result: The unchecked Result.
        reference: What another method found, in the form of the value.
        gap: How much worse the value's objective is than the reference's.
        best: The reference's objective.
        proven: Whether the reference is proven optimal.
        method: The other method's name.
        feasible: Whether the value keeps the problem's constraints.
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
    # Beside a reference of 0, any miss counts as the whole of itself.
    error = gap / (abs(best) or gap) if feasible and gap > 0 else 0.0
    broken = None if feasible else Objection("failed", "the answer breaks a constraint")
    judged = replace(result, details=details, tolerance=TOLERANCE)
    return judged.checked(reference, error if feasible else np.inf, objection=broken)


def reference_for(problem: Problem, solver: QuboSolver, seed: int) -> tuple[np.ndarray, bool, str]:
    """A solution by a method other than the solver's, whether it is proven, and that method."""
    if isinstance(solver, Exact):
        # The reductions are part of that solver, so the annealer gets the whole problem.
        reads = int(np.clip(_READS * 100 // max(problem.size, 1), 1, _READS))
        states = repair_best(problem, anneal(problem, seed, reads, _SWEEPS))
        return states[problem.best(states)[0]], False, "anneal"
    tight = tightened(problem) if problem.size > ENUMERATED_VARIABLES else problem
    state, left = reduce(tight)
    kernel, found = tight.restrict(left), []
    if kernel.size <= (_PROVABLE if kernel.linear else ENUMERATED_VARIABLES):
        state[left], proven = optimum(kernel, nodes=_NODES)
        if proven:
            return state, True, "exact"
        found.append(state[left])
    sampler = getattr(solver, "sampler", solver)
    if isinstance(getattr(sampler, "child", sampler), Anneal | SimulatedAnnealingSampler):
        method, states = "tabu", tabu(kernel, seed)
    else:
        method, states = "anneal", anneal(kernel, seed, _READS, _SWEEPS)
    states = np.vstack([repair_best(kernel, states), *found])
    tried = len(states)
    states = np.vstack([states, *_rivals(kernel, states[kernel.best(states)[0]])])
    best = kernel.best(states)[0]
    state[left] = states[best]
    return state, False, method if best < tried else "greedy restarts"


def _rivals(problem: Problem, state: np.ndarray) -> np.ndarray:
    """Greedy solutions from variables that conflict with most of `state`.

    Where large sets exclude each other, annealing stays in whichever it meets first.
    """
    far = np.flatnonzero(2 * problem.conflicts[state].sum(axis=0) > state.sum())
    centres = far[np.argsort(problem.conflicts[far][:, far].sum(axis=1), kind="stable")[:_RIVALS]]
    starts = centres[:, None] == np.arange(problem.size)
    return problem.repair(starts) if len(starts) else starts


def evidence_of(result: Result, runner: Runner) -> Evidence:
    """The Result's evidence, made to tell a circuit with one outcome from a stuck backend.

    Well-trained QAOA can give the optimum on every shot, and so could a backend that always says
    the same. On ideal Aer one more circuit, which prepares the opposite bits, tells them apart.
    """
    tallies = [run.raw for run in runner.runs if run.shots]
    shares = [max(counts.values()) / sum(counts.values()) for counts in tallies]
    if is_dry_run() or min(shares, default=0) < (_NEARLY_CONSTANT if runner.ideal else 1):
        return result.evidence
    if not runner.ideal:
        stuck = "every shot gave the same outcome, as on a dead backend; take more shots"
        return partial(withheld, stuck)
    usual = max(tallies[0], key=tallies[0].get)[-_WITNESS_QUBITS:]
    witness = QuantumCircuit(len(usual), name="opposite_outcome")
    for qubit, bit in enumerate(reversed(usual)):
        witness.rx(np.pi * (bit == "0"), qubit)
    checker = runner.fork([result])
    checker.counts(witness, range(len(usual)), _WITNESS_SHOTS)
    judge_last(checker, 1.0 * (np.arange(2 ** len(usual))[::-1] == int(usual, 2)))
    return checker.result("", None, tolerance=0, classical_steps=()).evidence


def withheld(reason: str) -> Objection:
    return Objection("inconclusive", reason)
