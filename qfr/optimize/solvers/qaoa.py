"""The quantum approximate optimisation algorithm, as a solver."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qfr._util.limits import require_qubits
from qfr._util.validation import as_choice, as_number
from qfr.circuits.qaoa import MAX_DEPTH, layers
from qfr.errors import InputError
from qfr.execution import is_dry_run
from qfr.execution.defaults import ON_DEVICE
from qfr.execution.runner import Runner
from qfr.optimize.objectives import amplitudes, is_normalised
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.ansatz import Ansatz
from qfr.optimize.solvers.protocol import QuboSolver, Samples, check_counts, settings
from qfr.optimize.training import Trainer, require_optimizer

_DEPTH, _QUBITS, _CVAR = 3, 20, 0.5
# Good angles carry over between the parts of one problem, so only the first few train, and less.
_TRAINED_PARTS, _PART_EFFORT = 6, 0.2


@settings
class Qaoa(QuboSolver):
    """QAOA: choose the angles of a layered circuit, then sample it on the backend.

    Attributes:
        depth: The layers: as many as `angles` has, or else 3, or 2 under noise.
        mixer: "standard" (sum X), "constrained" (never chooses a conflict), a `SparsePauliOp`, or a
            circuit whose one parameter is beta. By default "constrained" if there are conflicts
            and no noise, and otherwise "standard".
        angles: The gammas, then the betas: where training starts or, untrained, what runs.
        train: True trains on an exact simulation, "samples" on the backend's counts. False runs
            `angles` as they are.
        optimizer: The name of a method of SciPy's `minimize`; a function `(fun, x0)` that returns
            the angles, or a result with them as `x`; or an object with such a `minimize`. By
            default L-BFGS from many starts, or COBYLA where there is no gradient.
        initial_state: A warm start: a circuit, 2^n amplitudes, or for each variable the probability
            that it is 1, such as a known solution or a relaxed one.
        callback: Called with the angles and their value at each step of training.
        repair: Whether samples are rid of conflicts and improved by single flips.
        cvar: Training lowers the mean energy of this lowest share of the samples; by default 0.5.
        effort: Scales the starts and steps of the default optimizer.
        qubits: The widest circuit: 20, or 8 under noise. A larger problem is solved in parts.
        rounds: How many neighbourhoods of a larger problem to solve again; by default 40 + n / 3.

    Examples:
        >>> import qfr
        >>> from qfr.optimize import Qaoa
        >>> solver = Qaoa(depth=2, optimizer="COBYLA", repair=False)
        >>> qfr.solve_qubo([[-1, 3], [0, -2]], solver, seed=0).value.tolist()
        [0, 1]
    """

    depth: int | None = None
    mixer: str | SparsePauliOp | QuantumCircuit | None = None
    angles: Any = None
    train: bool | str = True
    optimizer: Any = None
    initial_state: ArrayLike | QuantumCircuit | None = None
    callback: Callable[[np.ndarray, float], object] | None = field(default=None, compare=False)
    repair: bool = True
    cvar: float | None = None
    effort: float | None = None
    qubits: int | None = None
    rounds: int | None = None

    name = "qaoa"

    def __post_init__(self) -> None:
        check_counts(self, depth=(1, MAX_DEPTH))
        if not isinstance(self.mixer, SparsePauliOp | QuantumCircuit):
            if not isinstance(self.mixer, str | None):
                raise InputError("mixer must be a name, a SparsePauliOp or a circuit")
            as_choice(self.mixer, "mixer", (None, "constrained", "standard"))
        if self.angles is not None:
            object.__setattr__(self, "angles", tuple(layers(self.angles).T.ravel().tolist()))
            if self.depth and len(self.angles) != 2 * self.depth:
                raise InputError(f"depth {self.depth} takes {2 * self.depth} angles")
        self._check_training()

    def layers(self, ideal: bool = True) -> int:
        """The depth that will run.

        Args:
            ideal: Whether the backend is free of noise.

        Returns:
            The number of layers.

        Examples:
            >>> from qfr.optimize import Qaoa
            >>> Qaoa().layers(), Qaoa(angles=[0.4, -0.3], train=False).layers()
            (3, 1)
        """
        if self.angles is not None:
            return len(self.angles) // 2
        return self.depth or (_DEPTH if ideal else ON_DEVICE.qaoa_depth)

    def prepare(self, problem: Problem, runner: Runner) -> QuboSolver:
        return _Run(self, problem, runner.ideal)

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        return self.prepare(problem, runner).sample(problem, runner)

    def _check_training(self) -> None:
        as_choice(self.train, "train", (True, False, "samples"))
        if self.cvar is not None:
            as_number(self.cvar, "cvar", 0, 1, above=True)
        if self.effort is not None:
            as_number(self.effort, "effort", above=True)
        if self.optimizer is not None:
            require_optimizer(self.optimizer)
            if self.effort is not None:
                raise InputError("effort is for the default optimizer; set your own one's limits")
        if not (self.callback is None or callable(self.callback)):
            raise InputError(f"callback must be a function (angles, value), not {self.callback!r}")
        if not self.train:
            if self.angles is None:
                raise InputError("train=False needs the angles to run")
            for name in ("optimizer", "callback", "cvar", "effort"):
                if getattr(self, name) is not None:
                    raise InputError(f"{name} is for training, and train=False")


def widest(qubits: int | None, problem: Problem, ideal: bool) -> int:
    """The qubits that a circuit may have. Those that it will have must fit in memory."""
    qubits = qubits or (_QUBITS if ideal else ON_DEVICE.qaoa_qubits)
    require_qubits(min(problem.size, qubits), "lower qubits", copies=2)
    return qubits


class _Run(QuboSolver):
    """A Qaoa at work on one problem, with its defaults settled and the angles found so far."""

    name = Qaoa.name

    def __init__(self, given: Qaoa, problem: Problem, ideal: bool) -> None:
        self.given, self.rounds, self.repair = given, given.rounds, given.repair
        self.qubits, self.depth = widest(given.qubits, problem, ideal), given.layers(ideal)
        self.cvar = given.cvar or _CVAR
        self.effort = (given.effort or 1) * (1 if problem.size <= self.qubits else _PART_EFFORT)
        tailored = not isinstance(given.mixer, str | None) or given.initial_state is not None
        if tailored and problem.size > self.qubits:
            raise InputError(
                f"an initial_state or a mixer of your own needs all {problem.size} variables in "
                f"one circuit, and qubits is {self.qubits}"
            )
        self.mixer = self._usual_mixer(problem, ideal) if given.mixer is None else given.mixer
        self.trained: list[np.ndarray] = []

    @property
    def classical_steps(self) -> tuple[str, ...]:
        if self.given.train == "samples":
            return ("train the angles on the backend's samples",)
        return ("train the angles on a classical simulation of the ansatz",) * bool(
            self.given.train
        )

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        ansatz = Ansatz(problem, self.depth, self.mixer, self.cvar, self.given.initial_state)
        angles = self._angles(ansatz, runner) if self.given.train else np.array(self.given.angles)
        trained_on = {True: "simulation", False: None, "samples": "samples"}[self.given.train]
        return ansatz.sample(
            angles, runner, mixer=ansatz.kind, depth=self.depth, trained_on=trained_on
        )

    def _usual_mixer(self, problem: Problem, ideal: bool) -> str:
        if not ideal:
            return ON_DEVICE.qaoa_mixer
        start, keeps = self.given.initial_state, problem.constrained
        if keeps and start is not None:
            keeps = is_normalised(amplitudes(start, problem.size)[problem.feasible])
        return "constrained" if keeps else "standard"

    def _angles(self, ansatz: Ansatz, runner: Runner) -> np.ndarray:
        given, on_samples = self.given, self.given.train == "samples"
        if len(self.trained) >= _TRAINED_PARTS:
            # Without a simulation there is nothing to choose by, short of more circuits.
            kept = (
                self.trained[-1] if on_samples else min(self.trained, key=ansatz.objective.energy)
            )
            return kept / ansatz.units
        trainer = Trainer(
            units=ansatz.units,
            offset=math.fsum(ansatz.problem.constants),
            rng=runner.rng,
            effort=self.effort,
            start=given.angles,
            optimizer=given.optimizer,
            callback=None if is_dry_run() else given.callback,
        )
        if on_samples or ansatz.kind == "own":
            run = partial(ansatz.measured, runner) if on_samples else ansatz.simulated
            self.trained.append(trainer.on_circuits(run, self.cvar, ansatz.kind == "constrained"))
        else:
            self.trained.append(trainer.on_objective(ansatz.objective))
        return self.trained[-1] / ansatz.units
