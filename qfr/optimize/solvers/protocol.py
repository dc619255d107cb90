"""What a QUBO solver has to supply: samples for a problem. Users' solvers derive from this too.

The helpers at the end are for qfr's own solvers.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, dataclass_transform

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.keywords import explicit
from qfr._util.limits import MAX_VARIABLES
from qfr._util.validation import as_array, as_count
from qfr.circuits.gates.control import as_unitary
from qfr.circuits.qaoa.qubo import MAX_MASK_BITS, bits_of
from qfr.errors import InputError
from qfr.execution.evidence.counts import judge
from qfr.execution.runner import Runner
from qfr.optimize.problem import Problem

#: The shots of a circuit on ideal Aer, which are enough to meet an optimum of probability 0.5%.
DEFAULT_SHOTS = 1024
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Samples:
    """The states that a solver found, before any repair.

    Attributes:
        states: A row of zeros and ones for each state, with a column for each variable.
        counts: How often each came; by default, once.
        details: Facts for the Result's `details`, such as angles.
        proven: Whether the best of the states is proven optimal.

    Examples:
        >>> from qfr.optimize import Samples
        >>> Samples([[0, 1], [1, 1]]).counts.tolist()
        [1.0, 1.0]
    """

    states: Any
    counts: Any = None
    details: Mapping[str, Any] = field(default_factory=dict)
    proven: bool = False

    def __post_init__(self) -> None:
        states = np.asarray(self.states)
        if states.ndim != 2 or not len(states) or not ((states == 0) | (states == 1)).all():
            raise InputError("a solver's states must be one or more rows of zeros and ones")
        counts = np.ones(len(states)) if self.counts is None else as_array(self.counts, "counts")
        if counts.shape != (len(states),) or counts.min() <= 0:
            raise InputError(f"a solver's counts must be {len(states)} positive numbers")
        object.__setattr__(self, "states", states.astype(bool))
        object.__setattr__(self, "counts", counts)

    @classmethod
    def measure(
        cls,
        circuit: QuantumCircuit,
        runner: Runner,
        *,
        qubits: Sequence[int] | None = None,
        details: Mapping[str, Any] | None = None,
    ) -> Samples:
        """Run a circuit on the caller's backend, with the caller's shots or else 1,024.

        Args:
            circuit: A circuit without measurements.
            runner: The one that `sample` was given.
            qubits: The qubit of each variable; by default, all of them in order.
            details: Facts for the Result's `details`.

        Returns:
            The distinct outcomes and their counts.

        Examples:
            >>> from qiskit import QuantumCircuit
            >>> from qfr.execution.runner import Runner
            >>> from qfr.optimize import Samples
            >>> circuit = QuantumCircuit(2)
            >>> _ = circuit.x(1)
            >>> Samples.measure(circuit, Runner()).states.tolist()
            [[False, True]]
        """
        unitary = as_unitary(circuit, "a solver's circuit", from_zero=True)
        read = range(unitary.num_qubits) if qubits is None else qubits
        return sampled(unitary, read, runner, details or {})


def sampled(
    circuit: QuantumCircuit, qubits: Sequence[int], runner: Runner, details: Mapping[str, Any]
) -> Samples:
    """`Samples.measure`, for a circuit that is known to have only gates that backends take."""
    counts = runner.counts(circuit, qubits, runner.shots or DEFAULT_SHOTS)
    # Python's own integers hold an outcome of any width, but are slower than NumPy's.
    outcomes = np.array(sorted(counts), object if len(qubits) > MAX_MASK_BITS else int)
    states = bits_of(outcomes, len(qubits))
    return Samples(states, [counts[outcome] for outcome in outcomes.tolist()], details)


class QuboSolver(ABC):
    """The base of every solver. Write `sample`, and make the class a dataclass of its settings.

    qfr does the rest: it cuts up a problem that is too large, repairs the samples, keeps the best,
    and checks it. Circuits that go through the runner get shots, devices, estimates and the ledger.

    Attributes:
        qubits: The most variables that `sample` takes at once; None for any number.
        rounds: How many neighbourhoods of a larger problem to solve again; by default 40 + n / 3.
        repair: Whether samples are rid of conflicts and improved by single flips.
        uses_circuits: Make it False in a classical solver. That is then refused `shots` and noisy
            backends, and `qfr.estimate` never calls it.

    Examples:
        >>> import qfr
        >>> from qfr.optimize import QuboSolver, Samples
        >>> class Guess(QuboSolver):
        ...     uses_circuits = False
        ...     def sample(self, problem, runner):
        ...         return Samples(runner.rng.integers(2, size=(10, problem.size)))
        >>> qfr.solve_qubo([[-1, 3], [0, -2]], Guess(), seed=0).value.tolist()
        [0, 1]
    """

    qubits: int | None = None
    rounds: int | None = None
    repair: bool = True
    uses_circuits: bool = True

    @property
    def name(self) -> str:
        """What Results call it."""
        return type(self).__name__

    @property
    def classical_steps(self) -> tuple[str, ...]:
        """The classical work that `sample` does, for the Result's provenance."""
        return ()

    @abstractmethod
    def sample(self, problem: Problem, runner: Runner) -> Samples:
        """Look for states of low energy.

        Args:
            problem: The problem, or a part of it. `problem.qubo()` has its conflicts as penalties.
            runner: Runs circuits, as in `Samples.measure`. Draw random numbers from `runner.rng`,
                so that a seed repeats the run and an interrupted run on a device can resume.

        Returns:
            The states found. They need not be feasible.

        Examples:
            >>> from qfr.execution.runner import Runner
            >>> from qfr.optimize import Exact, Problem
            >>> Exact().sample(Problem.from_qubo([[-1, 3], [0, -2]]), Runner()).states.tolist()
            [[False, True]]
        """

    def prepare(self, problem: Problem, runner: Runner) -> QuboSolver:
        """Settle the defaults that depend on the whole problem or the backend. Called once a run.

        Args:
            problem: The whole problem.
            runner: `runner.ideal` says whether the backend is free of noise.

        Returns:
            The solver for this run, which may keep what it learns between parts; by default, self.

        Examples:
            >>> from qfr.execution.runner import Runner
            >>> from qfr.optimize import Problem, Qaoa
            >>> Qaoa().prepare(Problem.from_qubo([[-1]]), Runner()).qubits
            20
        """
        return self


def judge_last(runner: Runner, ideal: np.ndarray) -> None:
    """Compare the last circuit's counts with `ideal`, so that the check need not simulate it."""
    run, counts = runner.runs[-1], np.zeros(len(ideal))
    counts[[int(outcome, 2) for outcome in run.raw]] = list(run.raw.values())
    run.finding = judge(counts, np.maximum(ideal, 0), runner.ideal)


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def settings(solver: type[T]) -> type[T]:
    """Make a solver a frozen dataclass that lists its keywords when one is unknown."""
    built: Any = dataclass(frozen=True, kw_only=True)(solver)
    built.__init__ = explicit(built.__init__)
    return built


def check_settings(solver: QuboSolver, **spans: tuple[int, float]) -> None:
    """Check the settings that all solvers share, and those that `spans` names.

    Each of the latter must be None, or a whole number between the two limits of its span.
    """
    for name, span in {"qubits": (2, MAX_VARIABLES), "rounds": (0, np.inf), **spans}.items():
        if (given := getattr(solver, name)) is not None:
            object.__setattr__(solver, name, as_count(given, name, *span))
    if not isinstance(solver.repair, bool | np.bool_):
        raise InputError(f"repair must be True or False, not {solver.repair!r}")
