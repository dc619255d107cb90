"""Running any QUBO solver on a problem, from the reductions to the checked Result.

`solve_problem` ties the package together: `pipeline` finds the answer from the solver's samples,
`accounts` says who found what, and `check` gives the verdict.
"""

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
from qfr.optimize.reduction import Reduction, reduce
from qfr.optimize.solvers.accounts import SampleLog, sampled_controls, summary
from qfr.optimize.solvers.check import checked_qubo, evidence_of
from qfr.optimize.solvers.choice import as_solver
from qfr.optimize.solvers.pipeline import Pipeline, part_size
from qfr.optimize.solvers.reference import TOLERANCE
from qfr.result import Result

_NO_CIRCUIT = "reductions settled every variable, so no circuit ran; a classical solver would do"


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
    """Solve a Problem, as `solve_qubo` describes. Its Result and its warnings go by `name`.

    Even with `check=False` the Result has its `evidence`, so that a caller can check it against a
    reference of its own. This is not `@resumable`, so the public function that calls it must be.
    """
    runner, given = Runner(backend, shots, seed), as_solver(solver)
    solver = given.prepare(problem, runner)
    if runner.shots and not solver.uses_circuits and not is_dry_run():
        raise InputError(
            f"the solver {solver.name} runs no circuits, so it has no use for shots or a backend"
        )
    reduction, kernel = Reduction.none(problem.size), problem
    if solver.qubits is not None and problem.size > solver.qubits:
        reduction = reduce(problem, part_size(solver))
    if len(reduction.undecided) < problem.size:
        kernel = problem.restrict(reduction.undecided)
    log, search_seed = SampleLog(solver, runner), runner.next_seed()
    rng = np.random.default_rng(search_seed)
    pipeline = Pipeline(kernel, log.sample, solver, runner, rng, progress)
    result = replace(_run_pipeline(problem, reduction, pipeline, log), name=name)
    if not check:
        return result
    if runner.runs:
        controls = sampled_controls(problem, reduction, pipeline, log.parts, search_seed)
        result = replace(result, details={**result.details, "controls": controls})
    return checked_qubo(result, problem, given, runner.next_seed())


def classical_result(
    runner: Runner, solver: str, value: np.ndarray, steps: list[str], details: dict[str, Any]
) -> Result:
    """A Result that no circuit had a part in, with the solver in place of the backend."""
    result = runner.result("solve_qubo", value, tolerance=TOLERANCE, classical_steps=steps)
    provenance = replace(result.provenance, backend=solver, readout="none")
    return replace(result, provenance=provenance, details=details)


def _run_pipeline(
    problem: Problem, reduction: Reduction, pipeline: Pipeline, log: SampleLog
) -> Result:
    """Run the pipeline on the kernel, and describe its answer to the whole problem."""
    solver, runner, found = log.solver, log.runner, pipeline.solve()
    state, reduced = reduction.extend(found.state), problem.size - len(reduction.undecided)
    energy, reduction_energy = problem.energy(state), float(problem.energies(reduction.chosen))
    details = {
        **log.details(),
        "solver": solver.name,
        "proven_optimal": pipeline.proven,
        "energy": energy,
        "energy_before_repair": None if reduced else pipeline.raw_energy,
        "sampled_energy": energy - reduction_energy + found.repair_gain,
        "reduced_variables": reduced,
        "reduction_energy": reduction_energy,
        "repaired_subproblems": pipeline.repairs,
        "repair_gain": found.repair_gain,
    }
    details["summary"] = summary(details)
    steps = []
    if reduced or pipeline.in_parts:
        steps.append("reduce the problem, and choose neighbourhoods that fit the qubits")
    if log.parts:
        steps += solver.classical_steps
        if pipeline.ends_with_tabu:
            steps.append("repair samples, go on from the best by tabu search, and keep the best")
        elif solver.repair:
            steps.append("repair samples, and keep the best")
        else:
            steps.append("keep the best sample")
    value = state.astype(int)
    if runner.runs:
        result = runner.result("solve_qubo", value, tolerance=TOLERANCE, classical_steps=steps)
        evidence = result.evidence if is_dry_run() else evidence_of(result, log)
        return replace(result, details=details, evidence=evidence)
    result = classical_result(runner, solver.name, value, steps, details)
    # If reductions left a quantum solver nothing to do, a dead backend would give this answer too.
    if solver.uses_circuits and problem.size and not log.parts:
        return replace(result, evidence=partial(Objection, "inconclusive", _NO_CIRCUIT))
    return result
