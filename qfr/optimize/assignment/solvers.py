"""One interface to every assignment solver.

A classical solver works on the permutations themselves (`classical`). Any other gets the problem as
a QUBO (`qubo`). Either answer is then checked against a classical reference.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.limits import MAX_NODES
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_count, as_real_square
from qfr.errors import InputError, KeywordError
from qfr.execution.device import is_noisy
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from qfr.optimize.assignment.check import checked_assignment
from qfr.optimize.assignment.classical import CLASSICAL, solve_by, thorough_swaps
from qfr.optimize.assignment.problem import Assignment
from qfr.optimize.assignment.qubo import assignment_qubo
from qfr.optimize.solvers import as_solver, classical_result, solve_problem
from qfr.optimize.solvers.accounts import summary
from qfr.optimize.solvers.choice import KEYWORDS, given_keywords
from qfr.result import Result

#: The keywords that tune one solver or another. KBGMw takes them as `solver_options`.
SOLVER_KEYWORDS = ("swaps", "candidates", *KEYWORDS)


@resumable
def solve_qap(
    A: ArrayLike,
    B: ArrayLike,
    solver: Any = "tabu",
    *,
    swaps: int | None = None,
    candidates: float | ArrayLike | None = None,
    depth: int | None = None,
    mixer: str | None = None,
    cvar: float | None = None,
    effort: float | None = None,
    steps: int | None = None,
    qubits: int | None = None,
    rounds: int | None = None,
    reads: int | None = None,
    sweeps: int | None = None,
    time_limit: float | None = None,
    sampler_options: dict[str, Any] | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> Result:
    """Solve a quadratic assignment problem: minimise sum A[i, j] B[p[i], p[j]] over permutations p.

    A keyword that the chosen solver does not use is refused.

    Args:
        A: A real square matrix, such as the flows between facilities.
        B: Another of the same size, such as the distances between sites.
        solver: "tabu", "exact", "faq", "sm", "smac", "pgm", "ipfp", "rrwm", "ga" or "gnccp", which
            are classical; or any solver of `solve_qubo`, by name or as an object.
        swaps: The length of the tabu search. By default it takes up to about a second.
        candidates: For a QUBO solver, the assignments that get a variable: see `assignment_qubo`.
        depth: For QAOA; 8 by default on ideal Aer. `solve_qubo` describes this and the next ten.
        mixer: For QAOA.
        cvar: For QAOA; 0.4 by default.
        effort: For QAOA; 8 by default.
        steps: For the adiabatic sweep.
        qubits: The widest circuit.
        rounds: Neighbourhoods to revisit, in a problem that is wider than `qubits`.
        reads: For annealing.
        sweeps: For annealing.
        time_limit: For a QUBO solver that takes one.
        sampler_options: For a dimod sampler.
        backend: Where circuits run; ideal Aer by default.
        shots: Samples from each circuit.
        seed: Makes the run repeatable.
        check: Whether to compare the answer with an independent classical reference.
        progress: Called with a stage's name, the steps done and their total.

    Returns:
        A Result whose value is p, and whose `details` hold its `objective`, the `gap` to the
        reference and `proven_optimal`. It passes only within 1% of the reference and, on circuits,
        only if the raw samples show them working.

    Examples:
        >>> import qfr
        >>> flows, distances = [[0, 5, 2], [5, 0, 3], [2, 3, 0]], [[0, 8, 1], [8, 0, 4], [1, 4, 0]]
        >>> result = qfr.solve_qap(flows, distances)
        >>> result.value, result.details["objective"], result.details["proven_optimal"]
        (array([0, 2, 1]), 66.0, True)
    """
    tuning = given_keywords(locals(), SOLVER_KEYWORDS)
    first, second = as_real_square(A, "A", MAX_NODES), as_real_square(B, "B", MAX_NODES)
    if first.shape != second.shape or not len(first):
        raise InputError(
            f"A and B must have one size above 0, not {first.shape} and {second.shape}"
        )
    if swaps is None and isinstance(solver, str) and solver == "tabu":
        tuning["swaps"] = thorough_swaps(len(first))
    problem = Assignment(first[None], second[None], np.zeros_like(first))
    execution = {"backend": backend, "shots": shots, "seed": seed, "check": check}
    return solve_assignment(problem, solver, **tuning, **execution, progress=progress)


@resumable
def solve_assignment(
    problem: Assignment,
    solver: Any = "tabu",
    *,
    swaps: int | None = None,
    candidates: float | ArrayLike | None = None,
    depth: int | None = None,
    mixer: str | None = None,
    cvar: float | None = None,
    effort: float | None = None,
    steps: int | None = None,
    qubits: int | None = None,
    rounds: int | None = None,
    reads: int | None = None,
    sweeps: int | None = None,
    time_limit: float | None = None,
    sampler_options: dict[str, Any] | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> Result:
    """Solve an `Assignment`, which may have several terms and a linear part.

    The other arguments are those of `solve_qap`, but tabu search is shorter by default.

    Args:
        problem: What to minimise, for example from `KBGMw.problem`.

    Returns:
        A Result like that of `solve_qap`.

    Examples:
        >>> import numpy as np
        >>> nothing = np.zeros((1, 2, 2))
        >>> solve_assignment(Assignment(nothing, nothing, np.array([[3.0, 1], [1, 3]]))).value
        array([1, 0])
    """
    tuning = given_keywords(locals(), SOLVER_KEYWORDS)
    if not isinstance(problem, Assignment):
        raise InputError("problem must be an Assignment; for two matrices, use solve_qap")
    if isinstance(solver, str) and solver in CLASSICAL:
        result = _solve_classically(problem, solver, tuning, Runner(backend, shots, seed))
    else:
        # One permutation among many near ties takes a deeper circuit and more training than usual.
        defaults = {"cvar": 0.4, "effort": 8}
        if not is_noisy(backend):
            defaults["depth"] = 8
        tuning.pop("candidates", None)
        qubo_solver = as_solver(solver, tuning, defaults=defaults, others=CLASSICAL)
        execution = {"backend": backend, "shots": shots, "seed": seed, "progress": progress}
        result = _solve_as_qubo(problem, qubo_solver, candidates, execution)
    details = {**result.details, "objective": problem.cost(result.value)}
    result = replace(result, name="solve_qap", details=details)
    return checked_assignment(result, problem, swaps) if check else result


def _solve_classically(
    problem: Assignment, name: str, tuning: dict[str, Any], runner: Runner
) -> Result:
    """The unchecked Result of a classical solver, which refuses any keyword that it ignores."""
    swaps = tuning.pop("swaps", None) if name == "tabu" else None
    unused = list(tuning)
    if not runner.ideal:
        unused.append("backend")
    if runner.shots:
        unused.append("shots")
    if unused:
        valid = "swaps, seed, check and progress" if name == "tabu" else "seed, check and progress"
        raise KeywordError(
            f"the classical solver {name!r} has no use for {unused[0]}: it takes {valid}"
        )
    swaps = None if swaps is None else as_count(swaps, "swaps", 0)
    value, proven = solve_by(problem, name, runner.next_seed(), swaps)
    account = f"No circuit ran: the classical solver {name} found the answer."
    details = {"solver": name, "proven_optimal": proven, "summary": account}
    return classical_result(runner, name, value, [f"solve by {name}"], details)


def _solve_as_qubo(
    problem: Assignment, solver: Any, candidates: Any, execution: dict[str, Any]
) -> Result:
    """The unchecked Result of a QUBO solver, with its bits read as a permutation."""
    qubo = assignment_qubo(problem, candidates)
    result = solve_problem(qubo.problem, solver, check=False, **execution)
    variables, left_out = len(qubo.pairs), problem.size - int(result.value.sum())
    steps, lines = ["write the problem as a QUBO"], [summary(result.details, "QUBO energy")]
    if np.isscalar(candidates):
        steps.insert(0, "prune candidates with a relaxation")
        lines.insert(0, f"A relaxation kept {variables} of the {problem.size**2} assignments.")
    if left_out:
        steps.append("put the nodes that no sample placed in cheap free places")
        lines.append(f"{left_out} of the {problem.size} nodes were then placed classically.")
    details = {"variables": variables, "completed_nodes": left_out, "summary": "\n".join(lines)}
    # A proof for the QUBO is none for the assignment, as the candidates may lack the optimum.
    details = {**result.details, **details, "proven_optimal": False}
    return replace(result.after(*steps), value=qubo.decode(result.value), details=details)
