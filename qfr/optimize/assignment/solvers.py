"""One interface to every assignment solver."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import quadratic_assignment

from qfr._util.validation import as_count, as_real_square
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.device import is_noisy
from qfr.execution.runner import Runner
from qfr.optimize.assignment.bridge import assignment_qubo
from qfr.optimize.assignment.problem import MAX_NODES, Assignment, nearest_permutation
from qfr.optimize.assignment.relaxations import RELAXATIONS, graduated_assignment
from qfr.optimize.assignment.search import exact, tabu_search
from qfr.optimize.solvers import classical_result, gap_accounts, solve_problem, solver_name
from qfr.result import Result

CLASSICAL = ("tabu", "exact", "faq", *RELAXATIONS)
# Arithmetic for about a second. A count, unlike a time limit, gives the same answer on each run.
_EFFORT = 4e8
_PROVABLE = 9


@resumable
def solve_qap(A: ArrayLike, B: ArrayLike, solver: Any = "tabu", **options: Any) -> Result:
    """The permutation p that minimises sum A[i, j] B[p[i], p[j]].

    `solver` is "tabu" (a relaxation, then `swaps` steps of tabu search), "exact", "faq", "sm",
    "smac", "pgm", "ipfp", "rrwm", "ga" or "gnccp". Any solver of `solve_qubo` works too, with its
    options, on the QUBO over `candidates` (see `assignment_qubo`).
    """
    first, second = as_real_square(A, "A", MAX_NODES), as_real_square(B, "B", MAX_NODES)
    if first.shape != second.shape or not len(first):
        raise InputError(
            f"A and B must have one size above 0, not {first.shape} and {second.shape}"
        )
    size = len(first)
    options.setdefault("swaps", int(min(_EFFORT / (size**2 + 100), 10 * size**3)))
    return solve_assignment(Assignment(first[None], second[None], 0 * first), solver, **options)


@resumable
def solve_assignment(
    problem: Assignment,
    solver: Any = "tabu",
    *,
    swaps: int | None = None,
    candidates: float | ArrayLike | None = None,
    seed: int | None = None,
    check: bool = True,
    **options: Any,
) -> Result:
    """`passed` means that the value is a permutation and that its cost recomputes."""
    name = solver_name(solver, CLASSICAL)
    if name in CLASSICAL:
        runner = Runner(seed=seed)
        value = permutation_by(problem, name, runner.next_seed(), swaps)
        result = classical_result(runner, name, value, [f"solve by {name}"], {"solver": name})
    else:
        qubo = assignment_qubo(problem, candidates)
        defaults: dict[str, Any] = {"cvar": 0.4, "effort": 8}
        defaults |= {} if is_noisy(options.get("backend")) else {"depth": 8}
        result = solve_problem(qubo.problem, solver, seed=seed, check=check, **defaults | options)
        steps = ["prune candidates with a relaxation"] * np.isscalar(candidates)
        result = replace(
            result.after(*steps, "write the problem as a QUBO"),
            value=qubo.decode(result.value),
            details={
                **result.details,
                "variables": len(qubo.pairs),
                "completed_nodes": problem.size - int(result.value.sum()),
            },
        )
    cost = problem.cost(result.value)
    details = {**result.details, "objective": cost, "proven_optimal": name == "exact"}
    result = replace(result, name="solve_qap", details=details)
    return _checked(result, problem, swaps) if check else result


def permutation_by(
    problem: Assignment, solver: str, seed: int, swaps: int | None = None
) -> np.ndarray:
    """A classical solver's permutation, with no Result round it."""
    if solver in RELAXATIONS:
        return nearest_permutation(RELAXATIONS[solver](problem))
    if solver == "faq":
        if len(problem.first) > 1 or problem.linear.any():
            raise InputError("SciPy's FAQ takes one pair of matrices; use another solver")
        options = {"rng": np.random.default_rng(seed)}
        return quadratic_assignment(problem.first[0], problem.second[0], options=options).col_ind
    start = nearest_permutation(graduated_assignment(problem, steps=6, coldest=8, inertia=0))
    if solver == "exact":
        return exact(problem, start)
    # Larger graphs leave the relaxation less room to go wrong, and each swap costs more.
    usual = max(60, 40_000 // problem.size**2, problem.size)
    return tabu_search(
        problem, start, usual if swaps is None else as_count(swaps, "swaps", 0), seed
    )


def _checked(result: Result, problem: Assignment, swaps: int | None) -> Result:
    value, cost, name = result.value, result.details["objective"], result.details["solver"]
    proven = name == "exact" or problem.size <= _PROVABLE
    if name == "exact":
        reference = value
    elif name == "tabu" and not proven:
        plain = len(problem.first) == 1 and not problem.linear.any()
        reference = (
            permutation_by(problem, "faq", 0) if plain else permutation_by(problem, "tabu", 0, 0)
        )
    else:
        reference = permutation_by(problem, "exact" if proven else "tabu", 0, swaps)
    matrix = np.eye(problem.size)[value]
    recomputed = np.vdot(problem.gradient(matrix) + problem.linear, matrix) / 2
    size = np.linalg.norm(problem.first) * np.linalg.norm(problem.second)
    size += np.abs(problem.linear).sum()
    best = problem.cost(reference)
    details = {**result.details, "reference_objective": best}
    details |= gap_accounts(cost - best, 1e-12 * size, proven)
    feasible = len(set(value.tolist())) == problem.size
    error = abs(recomputed - cost) / (size or 1) if feasible else np.inf
    return replace(result, details=details).checked(reference, error)
