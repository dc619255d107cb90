"""One interface to every solver."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr._util.limits import MAX_QUBITS, require_qubits
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_choice, as_count, as_number
from qfr.errors import InputError
from qfr.execution.calls import resumable
from qfr.execution.runner import Runner
from qfr.optimize import classical
from qfr.optimize.pipeline import Pipeline, Sampler
from qfr.optimize.problem import DEFAULT_PENALTY, Problem
from qfr.optimize.reduction import reduce
from qfr.optimize.samplers import AdiabaticSampler, QaoaSampler, UniformSampler
from qfr.result import Result

SOLVERS = ("qaoa", "adiabatic", "anneal", "exact")
DEFAULT_SHOTS = 1024
# The reference proves optimality only where that is quick, and by a limit that is repeatable.
_PROVABLE = 80
_RECOMPUTED = 1e-9
#: Defaults on a noisy backend. The constrained mixer's multi-controlled gates would drown in noise.
DEVICE_SETTINGS: dict[str, Any] = {"depth": 2, "mixer": "standard", "steps": 3, "qubits": 8}


@dataclass(frozen=True)
class Settings:
    """The keywords that choose how a solver works. Each solver reads those that concern it.

    depth, mixer, cvar: QAOA's layers; "constrained" (the default where there are conflicts) or
        "standard"; and the lowest share of the probability that training looks at.
    effort: scales the number of starts and steps in training.
    steps: Trotter steps of the adiabatic sweep.
    qubits: the widest circuit. rounds: neighbourhoods to revisit in a larger problem.
    reads, sweeps: for annealing. time_limit: seconds for the exact solver.
    sampler_options: keywords for a dimod sampler's `sample`.

    On a noisy backend the defaults are those of DEVICE_SETTINGS.
    """

    depth: int = 3
    mixer: str | None = None
    cvar: float = 0.5
    effort: float = 1.0
    steps: int = 30
    qubits: int = 20
    rounds: int | None = None
    reads: int | None = None
    sweeps: int | None = None
    time_limit: float = 60.0
    sampler_options: dict[str, Any] | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        for name in ("depth", "steps", "reads", "sweeps", "rounds"):
            if getattr(self, name) is not None:
                count = as_count(getattr(self, name), name, int(name != "rounds"))
                object.__setattr__(self, name, count)
        object.__setattr__(self, "qubits", as_count(self.qubits, "qubits", 2, MAX_QUBITS))
        as_choice(self.mixer, "mixer", (None, "constrained", "standard"))
        as_number(self.cvar, "cvar", 0, 1, above=True)
        as_number(self.effort, "effort", above=True)
        as_number(self.time_limit, "time_limit", above=True)


@resumable
def solve_qubo(
    Q: ArrayLike, solver: Any = "qaoa", *, conflicts: ArrayLike | None = None, **options: Any
) -> Result:
    """The 0/1 vector that minimises x^T Q x, choosing no two variables that are in `conflicts`.

    `solver` is "qaoa", "adiabatic", "anneal", "exact" or a dimod sampler. `options` are `backend`,
    `shots`, `seed`, `check` and the fields of `Settings`.
    """
    return solve_problem(Problem.from_qubo(Q, conflicts), solver, **options)


@resumable
def independent_set(
    adjacency: ArrayLike,
    solver: Any = "qaoa",
    *,
    weights: ArrayLike | None = None,
    penalty: float | str = DEFAULT_PENALTY,
    **options: Any,
) -> Result:
    """The sorted vertices of a largest, or heaviest, set in which no two are adjacent.

    `penalty` is the cost of an edge in the QUBO, in units of the largest weight, or "paper" for
    the number of vertices. The other arguments are those of `solve_qubo`.
    """
    result = solve_problem(Problem.from_graph(adjacency, weights, penalty), solver, **options)
    reference = None if result.reference is None else np.flatnonzero(result.reference)
    value = np.flatnonzero(result.value)
    return replace(result, name="independent_set", value=value, reference=reference)


@resumable
def solve_problem(
    problem: Problem,
    solver: Any = "qaoa",
    *,
    backend: Any = None,
    shots: int | None = None,
    seed: int | None = None,
    check: bool = True,
    **options: Any,
) -> Result:
    """Solve a Problem. `passed` means that the state is feasible and that its energy recomputes."""
    runner = Runner(backend, shots, seed)
    given = {name: value for name, value in options.items() if value is not None}
    settings = Settings(**given if runner.ideal else DEVICE_SETTINGS | given)
    name = solver_name(solver)
    details: dict[str, Any] = {"solver": name, "proven_optimal": False}
    if name in ("qaoa", "adiabatic"):
        state, steps = _on_circuits(problem, name, settings, runner, check, details)
    elif name == "exact" or not problem.size:
        state, details["proven_optimal"] = classical.exact(problem, time_limit=settings.time_limit)
        steps = ["reduce the problem, and solve it by enumeration or with HiGHS"]
    else:
        if name == "anneal":
            samples = classical.anneal(problem, runner.next_seed(), settings.reads, settings.sweeps)
        else:
            samples = classical.sample(problem, solver, **settings.sampler_options or {})
        state, steps = classical.best_of(problem, samples), [f"repair the samples from {name}"]
        details["energy_before_repair"] = float(problem.energies(samples).min())
    value, details["energy"] = state.astype(int), float(problem.energies(state))
    if name in ("qaoa", "adiabatic"):
        result = runner.result(
            "solve_qubo", value, tolerance=_RECOMPUTED, classical_steps=steps, **details
        )
    else:
        result = classical_result(runner, name, value, steps, details)
    return _checked(result, problem, runner) if check else result


def classical_result(
    runner: Runner, solver: str, value: np.ndarray, steps: list[str], details: dict[str, Any]
) -> Result:
    """A Result that no circuit had a part in, with the solver in place of the backend."""
    result = runner.result(
        "solve_qubo", value, tolerance=_RECOMPUTED, classical_steps=steps, **details
    )
    return replace(result, provenance=replace(result.provenance, backend=solver, readout="none"))


def solver_name(solver: Any, others: tuple[str, ...] = ()) -> str:
    """The name of a QUBO solver, or of one of the `others`."""
    if callable(getattr(solver, "sample", None)) and not isinstance(solver, type):
        return type(solver).__name__
    names = dict.fromkeys(others + SOLVERS)
    if not isinstance(solver, str) or solver not in names:
        raise InputError(f"solver must be {', '.join(names)} or a dimod sampler, not {solver!r}")
    return solver


def _on_circuits(
    problem: Problem, name: str, settings: Settings, runner: Runner, check: bool, details: dict
) -> tuple[np.ndarray, list[str]]:
    """Run the pipeline on circuits, and add its accounts and controls to `details`."""
    require_qubits(min(problem.size, settings.qubits), "lower qubits", copies=2)
    shots = runner.shots or DEFAULT_SHOTS
    steps = ["repair samples, and keep the best"]
    sampler: Sampler = AdiabaticSampler(runner, shots, settings.steps)
    if name == "qaoa":
        mixer = settings.mixer or ("constrained" if problem.constrained else "standard")
        effort = settings.effort * (1 if problem.size <= settings.qubits else 0.2)
        sampler = QaoaSampler(runner, shots, settings.depth, mixer, settings.cvar, effort)
        steps.insert(0, "train the angles on a classical simulation of the ansatz")
        details |= {"mixer": mixer, "depth": settings.depth}
    if problem.size > settings.qubits:
        steps.insert(0, "reduce the problem, and choose neighbourhoods that fit the qubits")
    plan, seed = (settings.qubits, settings.rounds), runner.next_seed()
    pipeline = Pipeline(sampler, *plan, np.random.default_rng(seed), settings.progress)
    state = pipeline.solve(problem)
    details |= pipeline.accounts()
    if check:
        rng = np.random.default_rng(seed)
        uniform = Pipeline(UniformSampler(rng.spawn(1)[0], shots), *plan, rng).solve(problem)
        controls = {"greedy": problem.greedy(), "uniform": uniform}
        details["controls"] = {key: float(problem.energies(x)) for key, x in controls.items()}
    return state, steps


def gap_accounts(gap: float, resolution: float, proven: bool) -> dict[str, Any]:
    """How an answer stands to a reference that may be `proven` optimal."""
    gap = gap if abs(gap) > resolution else 0.0
    return {"gap": gap, "reference_proven": proven, "proven_optimal": proven and gap <= 0}


def _checked(result: Result, problem: Problem, runner: Runner) -> Result:
    state, energy = result.value.astype(bool), result.details["energy"]
    reference, proven = state, result.details["proven_optimal"]
    if not proven:
        reference, proven = _reference(problem, runner.next_seed())
    best = float(problem.energies(reference))
    details = {**result.details, "reference_energy": best}
    details |= gap_accounts(energy - best, problem.resolution, proven)
    recomputed = problem.qubo()[np.ix_(state, state)].sum()
    error = abs(recomputed - energy) / (np.abs(problem.matrix).sum() or 1)
    return replace(result, details=details).checked(reference.astype(int), error)


def _reference(problem: Problem, seed: int) -> tuple[np.ndarray, bool]:
    """A classical solution, and whether it is proven optimal."""
    state, left = reduce(problem)
    if len(left) <= (_PROVABLE if problem.linear else classical.ENUMERATED_VARIABLES):
        found, proven = classical.exact(problem, node_limit=200)
        if proven:
            return found, True
    kernel = problem.restrict(left)
    state[left] = classical.best_of(kernel, classical.anneal(kernel, seed, 30, 1000))
    return state, False
