"""Running any solver on a problem, from the samples to the checked Result."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qfr._util.progress import Progress, silent
from qfr.circuits.qubo import bits_of
from qfr.errors import InputError
from qfr.execution import is_dry_run
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.accounts import Tally, summary
from qfr.optimize.solvers.choice import as_solver
from qfr.optimize.solvers.pipeline import Pipeline
from qfr.optimize.solvers.protocol import QuboSolver, Samples
from qfr.optimize.solvers.verdict import (
    TOLERANCE,
    checked_optimum,
    evidence_of,
    reference_for,
    withheld,
)
from qfr.result import Result

_UNTESTED = "reductions settled every variable, so no circuit ran; a classical solver would do"


@resumable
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
    """Solve a Problem, as `solve_qubo` describes. The Result has its evidence even if unchecked."""
    runner, given = Runner(backend, shots, seed), as_solver(solver)
    solver = given.prepare(problem, runner)
    tally = Tally(solver, runner)
    # A dimod sampler may spend the user's quota, and has no circuits to count.
    skipped = is_dry_run() and not solver.uses_circuits
    if runner.shots and not (solver.uses_circuits or skipped):
        raise InputError(
            f"the solver {solver.name} runs no circuits, so it has no use for shots or a backend"
        )
    search_seed = runner.next_seed()
    rng = np.random.default_rng(search_seed)
    pipeline = Pipeline(_zeros if skipped else tally, solver, rng, progress)
    state = pipeline.solve(problem)
    result = replace(_result(problem, state, pipeline, tally), name=name)
    if not check:
        return result
    controls = {"greedy": problem.greedy()}
    if runner.runs:
        controls["uniform"] = _uniform_control(problem, solver, tally.shots, search_seed)
    return _checked(result, problem, given, controls, runner.next_seed())


def classical_result(
    runner: Runner, solver: str, value: np.ndarray, steps: list[str], details: dict[str, Any]
) -> Result:
    """A Result that no circuit had a part in, with the solver in place of the backend."""
    result = runner.result("solve_qubo", value, tolerance=TOLERANCE, classical_steps=steps)
    provenance = replace(result.provenance, backend=solver, readout="none")
    return replace(result, provenance=provenance, details=details)


def _result(problem: Problem, state: np.ndarray, pipeline: Pipeline, tally: Tally) -> Result:
    solver, runner, energy = tally.solver, tally.runner, problem.energy(state)
    details = {
        **tally.accounts(),
        **pipeline.accounts(),
        "solver": solver.name,
        "proven_optimal": pipeline.proven,
        "energy": energy,
        "sampled_energy": energy - pipeline.reduction_energy + pipeline.repair_gain,
    }
    details["summary"] = summary(details)
    steps = list(solver.classical_steps) if tally.draws else []
    if problem.size > (solver.qubits or math.inf):
        steps.insert(0, "reduce the problem, and choose neighbourhoods that fit the qubits")
    if tally.draws:
        steps.append(
            "repair samples, and keep the best" if solver.repair else "keep the best sample"
        )
    value = state.astype(int)
    if runner.runs:
        result = runner.result("solve_qubo", value, tolerance=TOLERANCE, classical_steps=steps)
        return replace(result, details=details, evidence=evidence_of(result, runner))
    result = classical_result(runner, solver.name, value, steps, details)
    # The same answer would have come from a dead backend. An empty problem asks nothing of any.
    untested = solver.uses_circuits and problem.size and not tally.draws
    return replace(result, evidence=partial(withheld, _UNTESTED)) if untested else result


def _zeros(problem: Problem) -> Samples:
    return Samples(np.zeros((1, problem.size)))


def _uniform_control(problem: Problem, solver: QuboSolver, shots: int, seed: int) -> np.ndarray:
    """The same pipeline's answer from as many uniformly random bit strings as there were shots."""
    rng = np.random.default_rng(seed)
    bits = rng.spawn(1)[0]

    def sample(part: Problem) -> Samples:
        if part.size > 62:
            return Samples(bits.integers(2, size=(shots, part.size), dtype=bool))
        return Samples(bits_of(np.unique(bits.integers(2**part.size, size=shots)), part.size))

    return Pipeline(sample, solver, rng).solve(problem)


def _checked(
    result: Result, problem: Problem, solver: QuboSolver, controls: dict[str, np.ndarray], seed: int
) -> Result:
    state = result.value.astype(bool)
    reference, proven, method = reference_for(problem, solver, seed)
    # Greedy search shares not even the reductions with the solver.
    if problem.best(np.array([reference, controls["greedy"]]))[0]:
        reference, proven, method = controls["greedy"], False, "greedy"
    best, feasible = problem.energy(reference), math.isfinite(result.details["energy"])
    differences = np.append(problem.terms.paid_by(state), -problem.terms.paid_by(reference))
    details = {
        **result.details,
        "reference_energy": best,
        "controls": {name: problem.energy(found) for name, found in controls.items()},
    }
    return checked_optimum(
        replace(result, details=details),
        reference.astype(int),
        gap=math.fsum(differences) if feasible else math.inf,
        best=best,
        proven=proven,
        method=method,
        feasible=feasible,
    )
