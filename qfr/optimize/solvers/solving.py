"""Running any solver on a problem, from the samples to the checked Result."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.checks import Objection
from qfr.errors import InputError
from qfr.execution import is_dry_run
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.accounts import SampleLog, summary
from qfr.optimize.solvers.choice import as_solver
from qfr.optimize.solvers.controls import greedy_restarts, sampled_controls
from qfr.optimize.solvers.pipeline import Pipeline, Solution, reduced
from qfr.optimize.solvers.protocol import QuboSolver, Samples
from qfr.optimize.solvers.reference import TOLERANCE, ReferenceSolution, reference_for
from qfr.optimize.solvers.verdict import checked_optimum, evidence_of
from qfr.result import Result

_UNTESTED = "reductions settled every variable, so no circuit ran; a classical solver would do"
_ANYTHING_PASSES = (
    "the answer is short of the reference, and the energy's constant part is so large that any "
    "greedy answer would be within the tolerance; give a model with its offset"
)


def solve_problem(
    problem: Problem,
    solver: Any = "qaoa",
    *,
    name: str = "solve_qubo",
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> Result:
    """Solve a Problem, as `solve_qubo` describes. The Result has its evidence even if unchecked.

    The public function that calls this is the one to mark `@resumable`.
    """
    runner, given = Runner(backend, shots, seed), as_solver(solver)
    solver = given.prepare(problem, runner)
    log = SampleLog(solver, runner)
    # A dimod sampler may spend the user's quota, and has no circuits to count.
    skipped = is_dry_run() and not solver.uses_circuits
    if runner.shots and not (solver.uses_circuits or skipped):
        raise InputError(
            f"the solver {solver.name} runs no circuits, so it has no use for shots or a backend"
        )
    search_seed = runner.next_seed()
    settled, left = reduced(problem, solver)
    kernel = problem if len(left) == problem.size else problem.restrict(left)

    def whole(of_kernel: np.ndarray) -> np.ndarray:
        state = settled.copy()
        state[left] = of_kernel
        return state

    rng, sampler = np.random.default_rng(search_seed), _zeros if skipped else log
    pipeline = Pipeline(kernel, sampler, solver, rng, not runner.ideal, progress)
    solution = pipeline.solve()
    solution = replace(solution, state=whole(solution.state))
    result = replace(_result(problem, settled, solution, pipeline, log), name=name)
    if not check:
        return result
    controls = {}
    if runner.runs:
        controls = sampled_controls(
            pipeline, log.draws, search_seed, lambda state: problem.energy(whole(state))
        )
    return _checked(result, problem, given, controls, runner.next_seed())


def classical_result(
    runner: Runner, solver: str, value: np.ndarray, steps: list[str], details: dict[str, Any]
) -> Result:
    """A Result that no circuit had a part in, with the solver in place of the backend."""
    result = runner.result("solve_qubo", value, tolerance=TOLERANCE, classical_steps=steps)
    provenance = replace(result.provenance, backend=solver, readout="none")
    return replace(result, provenance=provenance, details=details)


def _result(
    problem: Problem, settled: np.ndarray, solution: Solution, pipeline: Pipeline, log: SampleLog
) -> Result:
    solver, runner, energy = log.solver, log.runner, problem.energy(solution.state)
    reductions, reduction_energy = problem.size - pipeline.problem.size, problem.energies(settled)
    details = {
        **log.accounts(),
        "solver": solver.name,
        "proven_optimal": pipeline.proven,
        "energy": energy,
        "energy_before_repair": None if reductions else pipeline.raw_energy,
        "sampled_energy": float(energy - reduction_energy + solution.repair_gain),
        "reduced_variables": reductions,
        "reduction_energy": float(reduction_energy),
        "repaired_subproblems": pipeline.repairs,
        "repair_gain": solution.repair_gain,
    }
    details["summary"] = summary(details)
    steps = []
    if reductions or pipeline.in_parts:
        steps.append("reduce the problem, and choose neighbourhoods that fit the qubits")
    if log.draws:
        steps += solver.classical_steps
        if pipeline.searches_on:
            steps.append("repair samples, go on from the best by tabu search, and keep the best")
        elif solver.repair:
            steps.append("repair samples, and keep the best")
        else:
            steps.append("keep the best sample")
    value = solution.state.astype(int)
    if runner.runs:
        result = runner.result("solve_qubo", value, tolerance=TOLERANCE, classical_steps=steps)
        return replace(result, details=details, evidence=evidence_of(result, runner, log.draws))
    result = classical_result(runner, solver.name, value, steps, details)
    # The same answer would have come from a dead backend. An empty problem asks nothing of any.
    if solver.uses_circuits and problem.size and not log.draws:
        return replace(result, evidence=partial(Objection, "inconclusive", _UNTESTED))
    return result


def _zeros(parts: list[tuple[Problem, np.ndarray]]) -> list[Samples]:
    return [Samples(np.zeros((1, part.size))) for part, _ in parts]


def _checked(
    result: Result, problem: Problem, solver: QuboSolver, controls: dict[str, float], seed: int
) -> Result:
    reference = reference_for(problem, solver, seed)
    greedy, (restarted, before_repair) = problem.greedy(), greedy_restarts(problem, seed)
    controls = {
        "greedy": problem.energy(greedy),
        "greedy_restarts": problem.energy(restarted),
        "greedy_restarts_before_repair": before_repair,
        **controls,
    }
    # Greedy search shares not even the reductions with the solver.
    rivals = [
        reference,
        ReferenceSolution(greedy, "greedy", disagreement=reference.disagreement),
        ReferenceSolution(restarted, "greedy restarts", disagreement=reference.disagreement),
    ]
    reference = rivals[problem.best(np.array([rival.state for rival in rivals]))[0]]
    best, feasible = problem.energy(reference.state), math.isfinite(result.details["energy"])
    paid = problem.terms.paid_by(result.value.astype(bool)), -problem.terms.paid_by(reference.state)
    details = {**result.details, "reference_energy": best, "controls": controls}
    details["summary"] = summary(details)
    gap = math.fsum(np.concatenate(paid)) if feasible else math.inf
    # Beside a large constant, such as a penalty's that was left out, anything is within tolerance.
    anything_passes = not problem.linear and before_repair - best <= TOLERANCE * abs(best)
    if anything_passes and gap > problem.resolution:
        result = replace(result, evidence=partial(Objection, "inconclusive", _ANYTHING_PASSES))
    return checked_optimum(
        replace(result, details=details),
        reference.state.astype(int),
        gap=gap,
        best=best,
        proven=reference.proven,
        method=reference.method,
        feasible=feasible,
        disagreement=reference.disagreement,
    )
