"""The solvers that run layered circuits: QAOA, and the adiabatic sweep that it generalises.

This module has their settings and defaults. `ansatz` builds and samples the circuit for one part,
and `qfr.optimize.qaoa` chooses its angles.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qfr._util.limits import require_qubits
from qfr._util.validation import as_choice, as_number
from qfr.circuits.qaoa.ansatz import MAX_DEPTH, as_angles
from qfr.circuits.qaoa.light_cones import MAX_LAYERS, neighbourhood_share
from qfr.errors import InputError
from qfr.execution import is_dry_run
from qfr.execution.cost.formulas import routed_gates
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runner import ON_DEVICE, Runner
from qfr.optimize.problem import Problem
from qfr.optimize.qaoa.objectives import amplitudes, is_normalised
from qfr.optimize.qaoa.training import Trainer, ramp, require_optimizer
from qfr.optimize.solvers.ansatz import Ansatz
from qfr.optimize.solvers.protocol import QuboSolver, Samples, check_settings, settings

# The defaults on ideal Aer. Training takes a few seconds at this depth and width.
_DEPTH, _QUBITS = 3, 20
# Training on the better half of the samples gives the optimum more often than on their mean.
_CVAR = 0.5
# The constrained mixer needs a state vector, which takes 2 GiB at this width.
_MAX_CONSTRAINED_QUBITS = 26
# Good angles carry over between the parts of one problem. So only this many parts are trained, each
# with this share of the usual effort.
_TRAINED_PARTS, _PART_EFFORT = 6, 0.2
# The sweep's steps, its last gamma in units of the energy of one flip, and its first beta. Smaller
# angles make the sweep too quick, and with larger ones the Trotter steps no longer follow it.
_SWEEP_STEPS, _SWEEP_GAMMA, _SWEEP_BETA = 30, 1.5, 0.5
# For each kind of training, its entry among the classical steps of a Result's provenance.
_TRAINING_STEPS = {
    "simulation": "train the angles on a classical simulation of the ansatz",
    "light cones": "train the angles on the mean energy that light cones predict",
    "samples": "train the angles on the backend's samples",
}
_TOO_WIDE_ADVICE = (
    f"lower qubits, or train with no state vector: the standard mixer, no cvar, and a depth of at "
    f"most {MAX_LAYERS}"
)


@settings
class Qaoa(QuboSolver):
    """QAOA: choose the angles of a layered circuit, then sample it on the backend.

    Attributes:
        depth: The layers: as many as `angles` has, or else 3. Under noise it is 2, or 1 where only
            that lets the problem go to a device whole.
        mixer: "standard" (sum X), "constrained" (never chooses a conflict), a `SparsePauliOp`, or a
            circuit whose one parameter is beta. By default "constrained" if there are conflicts,
            no noise and at most 26 qubits, and otherwise "standard".
        angles: The gammas, then the betas: where training starts or, untrained, what runs.
        train: True trains on an exact simulation or, past 22 qubits, on light cones. "samples"
            trains on the backend's counts. False runs `angles` as they are.
        optimizer: The name of a method of SciPy's `minimize`; a function `(fun, x0)` that returns
            the angles, or a result with them as `x`; or an object with such a `minimize`. By
            default L-BFGS from many starts, or COBYLA where there is no gradient.
        initial_state: A warm start: a circuit, 2^n amplitudes, or for each variable the probability
            that it is 1, such as a known solution or a relaxed one.
        callback: Called with the angles and their value at each step of training.
        repair: Whether samples are rid of conflicts and improved by single flips.
        cvar: Training lowers the mean energy of this lowest share of the samples; by default 0.5.
            Light cones give only the plain mean, so any other share needs a state vector.
        effort: Scales the starts and steps of the default optimizer.
        qubits: The widest circuit. A larger problem is solved in parts. By default it is 20; under
            noise it is 8, except that a sparse problem that fits a device goes whole.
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
        check_settings(self, depth=(1, MAX_DEPTH))
        if not isinstance(self.mixer, SparsePauliOp | QuantumCircuit):
            if not isinstance(self.mixer, str | None):
                raise InputError("mixer must be a name, a SparsePauliOp or a circuit")
            as_choice(self.mixer, "mixer", (None, "constrained", "standard"))
        if self.angles is not None:
            object.__setattr__(self, "angles", tuple(as_angles(self.angles).ravel().tolist()))
            if self.depth and len(self.angles) != 2 * self.depth:
                raise InputError(f"depth {self.depth} takes {2 * self.depth} angles")
        self._check_training()

    def layers(self, ideal: bool = True) -> int:
        """The depth that will run, unless a device can take the problem whole only at depth 1.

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
        return _PreparedQaoa(self, problem, runner)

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


@settings
class Adiabatic(QuboSolver):
    """A linear sweep from -sum X to the QUBO, in Trotter steps. Nothing is trained.

    Attributes:
        steps: 30, or 3 under noise. More steps make a slower sweep, which ends nearer the optimum.
        qubits: As for `Qaoa`.
        rounds: As for `Qaoa`.
        repair: As for `Qaoa`.

    Examples:
        >>> import qfr
        >>> from qfr.optimize import Adiabatic
        >>> qfr.solve_qubo([[-1, 3], [0, -2]], Adiabatic(steps=10), seed=0).value.tolist()
        [0, 1]
    """

    steps: int | None = None
    qubits: int | None = None
    rounds: int | None = None
    repair: bool = True

    name = "adiabatic"

    def __post_init__(self) -> None:
        check_settings(self, steps=(1, MAX_DEPTH))

    def prepare(self, problem: Problem, runner: Runner) -> QuboSolver:
        if self.qubits is not None:
            return self
        return replace(self, qubits=_default_qubits(problem, self._steps(runner), runner))

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        steps = self._steps(runner)
        ansatz = Ansatz(problem, steps, "standard")
        return ansatz.sample(ramp(steps, _SWEEP_GAMMA, _SWEEP_BETA) / ansatz.angle_scale, runner)

    def _steps(self, runner: Runner) -> int:
        return self.steps or (_SWEEP_STEPS if runner.ideal else ON_DEVICE.adiabatic_steps)


def _default_qubits(problem: Problem, depth: int, runner: Runner) -> int:
    """The widest circuit by default. On a device, a problem that is sparse enough goes whole.

    The choice rests on no calibration, which could change before an interrupted run resumes.
    """
    device_qubits = runner.device_qubits or 0
    if ON_DEVICE.qaoa_qubits < problem.size <= ON_DEVICE.qaoa_filling * device_qubits:
        edges = np.argwhere(np.triu(problem.qubo(), 1))
        gates = depth * routed_gates(problem.size, len(edges))
        # Only the errors of the gates on a coupled pair and its neighbours spoil that pair's term.
        local_gates = gates * neighbourhood_share(edges, problem.size)
        if local_gates <= ON_DEVICE.qaoa_local_gates:
            return problem.size
    return _state_vector_qubits(runner)


def _state_vector_qubits(runner: Runner) -> int:
    """The default width of a circuit that is trained on a state vector."""
    if runner.ideal:
        return _QUBITS
    return min(ON_DEVICE.qaoa_qubits, runner.device_qubits or ON_DEVICE.qaoa_qubits)


class _PreparedQaoa(QuboSolver):
    """A Qaoa at work on one problem, with its defaults settled and the angles found so far."""

    name = Qaoa.name

    def __init__(self, given: Qaoa, problem: Problem, runner: Runner) -> None:
        self.given, self.rounds, self.repair = given, given.rounds, given.repair
        self.depth, self.cvar = given.layers(runner.ideal), given.cvar or _CVAR
        own_mixer = not isinstance(given.mixer, str | None)
        # Light cones give only the standard mixer's mean energy, and only for a few layers.
        self.needs_state_vector = (
            own_mixer
            or given.mixer == "constrained"
            or self.depth > MAX_LAYERS
            or (given.train is True and given.cvar not in (None, 1))
        )
        self.qubits: int = given.qubits or self._choose_qubits_and_depth(problem, runner)
        self.effort = given.effort or 1
        if problem.size > self.qubits:
            self.effort *= _PART_EFFORT
            if own_mixer or given.initial_state is not None:
                raise InputError(
                    f"an initial_state or a mixer of your own needs all {problem.size} variables "
                    f"in one circuit, and qubits is {self.qubits}"
                )
        if given.train is True and self.needs_state_vector:
            require_qubits(min(problem.size, self.qubits), _TOO_WIDE_ADVICE, copies=2)
        self.mixer = self._default_mixer(problem, runner) if given.mixer is None else given.mixer
        # The angles of the parts that were trained, each times its `Ansatz.angle_scale`.
        self.trained: list[np.ndarray] = []
        self.trained_on: str | None = None

    @property
    def classical_steps(self) -> tuple[str, ...]:
        return (_TRAINING_STEPS[self.trained_on],) if self.trained_on else ()

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        ansatz = Ansatz(problem, self.depth, self.mixer, self.cvar, self.given.initial_state)
        if not self.given.train:
            angles = np.array(self.given.angles)
        elif len(self.trained) < _TRAINED_PARTS:
            self.trained.append(self._train(ansatz, runner))
            angles = self.trained[-1] / ansatz.angle_scale
        elif self.trained_on == "samples":
            # Without a simulation there is nothing to choose by, short of more circuits.
            angles = self.trained[-1] / ansatz.angle_scale
        else:
            angles = min(self.trained, key=ansatz.objective.energy) / ansatz.angle_scale
        return ansatz.sample(
            angles, runner, mixer=ansatz.kind, depth=self.depth, trained_on=self.trained_on
        )

    def _choose_qubits_and_depth(self, problem: Problem, runner: Runner) -> int:
        """The default qubits. A default depth falls to 1 if only that keeps the problem whole."""
        if self.needs_state_vector:
            return _state_vector_qubits(runner)
        qubits = _default_qubits(problem, self.depth, runner)
        depth_is_open = self.given.depth is None and self.given.angles is None
        if depth_is_open and _default_qubits(problem, 1, runner) > qubits:
            qubits, self.depth = problem.size, 1
        return qubits

    def _default_mixer(self, problem: Problem, runner: Runner) -> str:
        if not runner.ideal:
            return ON_DEVICE.qaoa_mixer
        if not problem.constrained or min(problem.size, self.qubits) > _MAX_CONSTRAINED_QUBITS:
            return "standard"
        # The constrained mixer never removes a conflict, so the start must hold none.
        start = self.given.initial_state
        if start is None or is_normalised(amplitudes(start, problem.size)[problem.feasible]):
            return "constrained"
        return "standard"

    def _train(self, ansatz: Ansatz, runner: Runner) -> np.ndarray:
        """Good angles, times `ansatz.angle_scale`. Notes in `trained_on` how they were found."""
        trainer = Trainer(
            angle_scale=ansatz.angle_scale,
            constrained=ansatz.kind == "constrained",
            offset=math.fsum(ansatz.problem.constants),
            effort=self.effort,
            start=self.given.angles,
            optimizer=self.given.optimizer,
            callback=None if is_dry_run() else self.given.callback,
        )
        if self.given.train == "samples":
            self.trained_on = "samples"
            return trainer.on_circuits(partial(ansatz.measured, runner), self.cvar, runner)
        wide = ansatz.problem.size > MAX_LISTED_QUBITS
        if wide and ansatz.kind == "standard" and not self.needs_state_vector:
            self.trained_on = "light cones"
            return trainer.on_mean_energy(ansatz.light_cones.energy)
        self.trained_on = "simulation"
        if ansatz.kind == "own":
            return trainer.on_circuits(ansatz.simulated, self.cvar, runner)
        return trainer.on_objective(ansatz.objective, runner.rng)
