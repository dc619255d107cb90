"""The public functions: solving a QUBO, and finding an independent set.

Each turns the user's input into a `Problem` for `solve_problem`, and its answer back again.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.progress import Progress, silent
from qfr.execution.submissions import resumable
from qfr.optimize.problem import Problem
from qfr.optimize.solvers import as_solver, solve_problem
from qfr.optimize.solvers.choice import given_keywords
from qfr.result import Result


@resumable
def solve_qubo(
    Q: Any,
    solver: Any = "qaoa",
    *,
    conflicts: Any = None,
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
    sampler_options: Mapping[str, Any] | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> Result:
    """The 0/1 vector that minimises x^T Q x, choosing no two variables that are in `conflicts`.

    The keywords from `depth` to `sampler_options` are shorthand for the solver's own settings. One
    that the solver does not have is refused.

    Args:
        Q: A square matrix, a dimod binary quadratic model, or a `SparsePauliOp` of Z and ZZ terms.
        solver: "qaoa", "adiabatic", "anneal" or "exact"; a `Qaoa` or any other `QuboSolver`; or a
            dimod sampler.
        conflicts: An adjacency matrix or a networkx graph, of pairs that exclude each other.
        depth: QAOA's layers.
        mixer: QAOA's mixer: "standard" or "constrained".
        cvar: The lowest share of the samples that QAOA's training looks at.
        effort: Scales QAOA's training.
        steps: The Trotter steps of the adiabatic sweep.
        qubits: The widest circuit. A larger problem is solved in parts.
        rounds: How many neighbourhoods of a larger problem to solve again.
        reads: The annealer's runs.
        sweeps: The length of each.
        time_limit: Seconds for the exact solver.
        sampler_options: Keywords for a dimod sampler's `sample`.
        backend: Where circuits run; by default, ideal Aer.
        shots: For each circuit: 1,024, or 4,096 under noise.
        seed: Makes the run repeatable.
        check: Whether to compare the answer with an independent classical one.
        progress: Called with a stage's name, the items done and the items in all.

    Returns:
        A Result whose value is x. For an operator, x[j] is the bit of qubit j. For a dimod model,
        `details["sample"]` also has it by label, as spins if the model's variables are. It passes
        if x is feasible and within 1% of a reference that is proven or that two methods agree on,
        and the samples show the circuits working and beat random bits.

    Examples:
        >>> import qfr
        >>> result = qfr.solve_qubo([[-1, 3], [0, -2]], seed=0)
        >>> result.value.tolist(), result.details["energy"], result.status
        ([0, 1], -2.0, 'passed')
    """
    solver = as_solver(solver, given_keywords(locals()))
    problem = Problem.from_qubo(Q, conflicts)
    result = solve_problem(
        problem, solver, backend=backend, shots=shots, seed=seed, check=check, progress=progress
    )
    if not hasattr(Q, "vartype"):  # not a dimod model
        return result
    # The lower value of a dimod variable is 0, or -1 if it is a spin.
    values = np.where(result.value, 1, min(Q.vartype.value)).tolist()
    sample = dict(zip(problem.labels or range(problem.size), values, strict=True))
    return replace(result, details={**result.details, "sample": sample})


@resumable
def independent_set(
    adjacency: Any,
    solver: Any = "qaoa",
    *,
    weights: ArrayLike | Mapping[Any, float] | str | None = None,
    penalty: float | str | None = None,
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
    sampler_options: Mapping[str, Any] | None = None,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    progress: Progress = silent,
) -> Result:
    """A largest, or heaviest, set of vertices in which no two are adjacent.

    `solver` and the keywords from `depth` on are those of `solve_qubo`.

    Args:
        adjacency: An adjacency matrix or a networkx graph. An edge in one direction counts in
            both, and a vertex with a loop is never chosen.
        weights: A number of 0 or more for each vertex, in order or in a dictionary; or the name of
            the node attribute that has them. By default, all are 1.
        penalty: The cost of an edge in the QUBO, in units of the largest weight: by default 1.5,
            and for "paper" the number of vertices. Giving one makes QAOA's mixer the standard one,
            as the constrained mixer and the exact solver have no use for it.

    Returns:
        A Result whose value is the vertices, in order. Those of a networkx graph are its nodes.

    Examples:
        >>> import networkx, qfr
        >>> qfr.independent_set(networkx.path_graph("abc"), seed=0).value
        ['a', 'c']
    """
    solver = as_solver(solver, given_keywords(locals()), penalised=penalty is not None)
    problem = Problem.from_graph(adjacency, weights, penalty)
    run: dict[str, Any] = {"backend": backend, "shots": shots, "seed": seed, "check": check}
    result = solve_problem(problem, solver, name="independent_set", progress=progress, **run)
    value = _vertices(result.value, problem.labels)
    reference = None if result.reference is None else _vertices(result.reference, problem.labels)
    return replace(result, value=value, reference=reference)


def _vertices(state: np.ndarray, labels: Sequence[Hashable] | None) -> Any:
    chosen = np.flatnonzero(state)
    return chosen if labels is None else [labels[vertex] for vertex in chosen.tolist()]
