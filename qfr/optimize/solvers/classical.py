"""The solvers that run no circuit: annealing, the exact solver, and dimod's samplers."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from qfr._util.keywords import require_known
from qfr._util.validation import as_number
from qfr.errors import BackendError, InputError
from qfr.execution.runner import Runner
from qfr.optimize.conversion import to_dimod
from qfr.optimize.problem import Problem
from qfr.optimize.proof import optimum
from qfr.optimize.solvers.protocol import QuboSolver, Samples, check_settings, settings

# Seconds for HiGHS, which can take for ever on a large problem.
_DEFAULT_TIME_LIMIT = 60.0
# As `Anneal` documents: the independent runs, and the sweeps over all variables in each.
_DEFAULT_READS, _DEFAULT_SWEEPS = 100, 1000
# A quick annealing run has this many sweeps.
_QUICK_SWEEPS = 30
# There are n^2 quick runs, until runs times variables reach this, which takes a few seconds.
_MAX_QUICK_VARIABLES = 6e6
# The inverse temperatures at which an independent-set problem ends, for vertices of weight 1. A
# quick run has no sweeps to spare for the coldest stage.
_SLOW_FINAL_BETA, _QUICK_FINAL_BETA = 12, 8


@settings
class Anneal(QuboSolver):
    """D-Wave's simulated annealer, on this computer.

    By default it makes 100 slow runs and many quick ones: an optimum that hides in a narrow basin
    is found by restarting, not by cooling gently. Either setting below turns the quick runs off.

    Attributes:
        reads: The number of slow runs; by default 100.
        sweeps: The passes over all variables in each; by default 1,000.
        repair: Whether samples are rid of conflicts and improved by single flips.

    Examples:
        >>> import qfr
        >>> from qfr.optimize import Anneal
        >>> qfr.solve_qubo([[-1, 3], [0, -2]], Anneal(reads=5), seed=0).value.tolist()
        [0, 1]
    """

    reads: int | None = None
    sweeps: int | None = None
    repair: bool = True

    name = "anneal"
    uses_circuits = False
    classical_steps = ("sample by simulated annealing",)

    def __post_init__(self) -> None:
        check_settings(self, reads=(1, math.inf), sweeps=(1, math.inf))

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        return Samples(anneal(problem, runner.next_seed(), self.reads, self.sweeps))


@settings
class Exact(QuboSolver):
    """Reductions, then enumeration up to 22 variables, or else SciPy's HiGHS.

    `details["proven_optimal"]` says whether the answer is proven, in exact arithmetic. It is not if
    time ran out, or if HiGHS's tolerances could hide a better state.

    Attributes:
        time_limit: Seconds for HiGHS; by default 60.

    Examples:
        >>> import qfr
        >>> from qfr.optimize import Exact
        >>> qfr.solve_qubo([[1e13, 0], [0, -2]], Exact()).details["proven_optimal"]
        True
    """

    time_limit: float | None = None

    name = "exact"
    uses_circuits = False
    classical_steps = ("reduce the problem, and solve it by enumeration or with HiGHS",)

    def __post_init__(self) -> None:
        if self.time_limit is not None:
            as_number(self.time_limit, "time_limit", above=True)

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        state, proven = optimum(problem, seconds=self.time_limit or _DEFAULT_TIME_LIMIT)
        return Samples([state], proven=proven)


@settings
class Dimod(QuboSolver):
    """A dimod sampler, such as D-Wave's quantum annealer, on the whole penalty QUBO.

    A sampler that is given as `solver` becomes one of these. `qfr.estimate` never calls it.

    Attributes:
        sampler: Anything with dimod's `sample(model, ...)`.
        sampler_options: Keywords for its `sample`. If it takes a seed, it gets one from the run's.
        repair: Whether samples are rid of conflicts and improved by single flips.

    Examples:
        >>> import dimod, qfr
        >>> from qfr.optimize import Dimod
        >>> solver = Dimod(sampler=dimod.ExactSolver(), repair=False)
        >>> qfr.solve_qubo([[-1, 3], [0, -2]], solver).value.tolist()
        [0, 1]
    """

    sampler: Any
    sampler_options: Mapping[str, Any] | None = None
    repair: bool = True

    uses_circuits = False

    def __post_init__(self) -> None:
        import dimod

        check_settings(self)
        if not is_sampler(self.sampler):
            raise InputError(f"sampler must be a dimod sampler, not {self.sampler!r}")
        if not isinstance(self.sampler_options, Mapping | None):
            raise InputError(f"sampler_options must be a dictionary, not {self.sampler_options!r}")
        # Most samplers only warn of a keyword that they do not know, or say nothing.
        if isinstance(self.sampler, dimod.Sampler):
            _model, *named = inspect.signature(self.sampler.sample).parameters.values()
            own = [one.name for one in named if one.kind is not one.VAR_KEYWORD]
            require_known(
                self.sampler_options or (), sorted({*self.sampler.parameters, *own}), self.name
            )

    @property
    def name(self) -> str:
        return type(self.sampler).__name__

    @property
    def classical_steps(self) -> tuple[str, ...]:
        return (f"sample with {self.name}",)

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        seeded = "seed" in getattr(self.sampler, "parameters", ())
        options = {"seed": runner.next_seed()} if seeded else {}
        return Samples(
            _draw(self.sampler, problem.qubo(), {**options, **(self.sampler_options or {})})
        )


def is_sampler(item: Any) -> bool:
    """Whether this can be used as a dimod sampler: an object, not a class, with `sample`."""
    return callable(getattr(item, "sample", None)) and not isinstance(item, type)


def anneal(problem: Problem, seed: int, reads: int | None, sweeps: int | None = None) -> np.ndarray:
    """Rows of states from simulated annealing, as `Anneal` describes it."""
    from dwave.samplers import SimulatedAnnealingSampler

    if not problem.matrix.any():
        return np.zeros((1, problem.size), bool)
    plans = [(reads or _DEFAULT_READS, sweeps or _DEFAULT_SWEEPS, _SLOW_FINAL_BETA)]
    if reads is None and sweeps is None:
        quick_runs = int(min(problem.size**2, _MAX_QUICK_VARIABLES / problem.size))
        plans.append((quick_runs, _QUICK_SWEEPS, _QUICK_FINAL_BETA))
    samples = []
    for count, length, final_beta in plans:
        options: dict[str, Any] = {"num_reads": count, "num_sweeps": length, "seed": seed}
        if problem.linear:
            # The default schedule starts hot enough to break every conflict, to no purpose.
            weight = np.abs(problem.matrix.diagonal()).mean()
            options["beta_range"] = 1 / weight, final_beta / weight
        samples.append(_draw(SimulatedAnnealingSampler(), problem.qubo(), options))
    return np.vstack(samples)


def _draw(sampler: Any, matrix: np.ndarray, options: Mapping[str, Any]) -> np.ndarray:
    """A dimod sampler's samples of the QUBO, as Boolean rows in the order of the variables."""
    samples = sampler.sample(to_dimod(matrix), **options)
    if not len(samples):
        raise BackendError(f"{type(sampler).__name__} returned no samples")
    columns = [samples.variables.index(variable) for variable in range(len(matrix))]
    return samples.record.sample[:, columns] > 0
