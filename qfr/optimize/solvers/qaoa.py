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
from qfr.circuits.qaoa.ansatz import MAX_DEPTH, layers
from qfr.circuits.qaoa.light_cones import MAX_LAYERS, neighbourhood_share
from qfr.errors import InputError
from qfr.execution import is_dry_run
from qfr.execution.cost.formulas import routed_gates
from qfr.execution.rounds import MAX_LISTED_QUBITS
from qfr.execution.runner import ON_DEVICE, Runner
from qfr.optimize.problem import Problem
from qfr.optimize.qaoa.objectives import amplitudes, is_normalised
from qfr.optimize.qaoa.training import Trainer, require_optimizer
from qfr.optimize.solvers.ansatz import Ansatz
from qfr.optimize.solvers.protocol import QuboSolver, Samples, check_counts, settings

# On ideal Aer: training takes a few seconds at this depth and width, and the better half of the
# samples gives the optimum more often than their mean does.
_DEPTH, _QUBITS, _CVAR = 3, 20, 0.5
# The constrained mixer needs a state vector, which takes 2 GiB at this width.
_MAX_CONSTRAINED_QUBITS = 26
# Good angles carry over between the parts of one problem, so only the first few train, and less.
_TRAINED_PARTS, _PART_EFFORT = 6, 0.2
_TRAINING_STEPS = {
    "simulation": "train the angles on a classical simulation of the ansatz",
    "light cones": "train the angles on the mean energy that light cones predict",
    "samples": "train the angles on the backend's samples",
}
_WITHOUT_A_STATE = (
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
        return _Run(self, problem, runner)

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


def goes_whole(problem: Problem, depth: int, runner: Runner) -> bool:
    """Whether a problem is sparse enough to be one circuit of this depth on the runner's device.

    The choice rests on no calibration, which could change before an interrupted run resumes.
    """
    size, room = problem.size, ON_DEVICE.qaoa_filling * (runner.device_qubits or 0)
    if not ON_DEVICE.qaoa_qubits < size <= room:
        return False
    edges = np.argwhere(np.triu(problem.qubo(), 1))
    near_a_pair = depth * routed_gates(size, len(edges)) * neighbourhood_share(edges, size)
    return near_a_pair <= ON_DEVICE.qaoa_local_gates


def part_qubits(runner: Runner) -> int:
    """The widest circuit by default, for a problem that does not go whole."""
    if runner.ideal:
        return _QUBITS
    return min(ON_DEVICE.qaoa_qubits, runner.device_qubits or ON_DEVICE.qaoa_qubits)


class _Run(QuboSolver):
    """A Qaoa at work on one problem, with its defaults settled and the angles found so far."""

    name = Qaoa.name

    def __init__(self, given: Qaoa, problem: Problem, runner: Runner) -> None:
        self.given, self.rounds, self.repair = given, given.rounds, given.repair
        self.depth, self.cvar = given.layers(runner.ideal), given.cvar or _CVAR
        own_mixer = not isinstance(given.mixer, str | None)
        # Light cones give only the standard mixer's mean energy, and only for a few layers.
        self._needs_state = own_mixer or given.mixer == "constrained" or self.depth > MAX_LAYERS
        if given.train is True and given.cvar not in (None, 1):
            self._needs_state = True
        self.qubits = given.qubits or part_qubits(runner)
        if not (given.qubits or self._needs_state):
            if goes_whole(problem, self.depth, runner):
                self.qubits = problem.size
            elif given.depth is None and given.angles is None and goes_whole(problem, 1, runner):
                self.qubits, self.depth = problem.size, 1
        self.effort = (given.effort or 1) * (1 if problem.size <= self.qubits else _PART_EFFORT)
        if (own_mixer or given.initial_state is not None) and problem.size > self.qubits:
            raise InputError(
                f"an initial_state or a mixer of your own needs all {problem.size} variables in "
                f"one circuit, and qubits is {self.qubits}"
            )
        width = min(problem.size, self.qubits)
        self.mixer = given.mixer
        if self.mixer is None:
            self.mixer = self._usual_mixer(problem, runner.ideal, width)
        if given.train is True and self._needs_state:
            require_qubits(width, _WITHOUT_A_STATE, copies=2)
        self.trained: list[np.ndarray] = []
        self.trained_on: str | None = None

    @property
    def classical_steps(self) -> tuple[str, ...]:
        return (_TRAINING_STEPS[self.trained_on],) if self.trained_on else ()

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        ansatz = Ansatz(problem, self.depth, self.mixer, self.cvar, self.given.initial_state)
        angles = self._angles(ansatz, runner) if self.given.train else np.array(self.given.angles)
        return ansatz.sample(
            angles, runner, mixer=ansatz.kind, depth=self.depth, trained_on=self.trained_on
        )

    def _usual_mixer(self, problem: Problem, ideal: bool, width: int) -> str:
        if not ideal:
            return ON_DEVICE.qaoa_mixer
        if not problem.constrained or width > _MAX_CONSTRAINED_QUBITS:
            return "standard"
        start = self.given.initial_state
        if start is None or is_normalised(amplitudes(start, problem.size)[problem.feasible]):
            return "constrained"
        return "standard"

    def _angles(self, ansatz: Ansatz, runner: Runner) -> np.ndarray:
        given = self.given
        wide = ansatz.problem.size > MAX_LISTED_QUBITS and ansatz.kind == "standard"
        if given.train == "samples":
            self.trained_on = "samples"
        elif wide and not self._needs_state:
            self.trained_on = "light cones"
        else:
            self.trained_on = "simulation"
        if len(self.trained) >= _TRAINED_PARTS:
            # Without a simulation there is nothing to choose by, short of more circuits.
            if self.trained_on == "samples":
                return self.trained[-1] / ansatz.units
            return min(self.trained, key=ansatz.objective.energy) / ansatz.units
        trainer = Trainer(
            units=ansatz.units,
            offset=math.fsum(ansatz.problem.constants),
            effort=self.effort,
            start=given.angles,
            optimizer=given.optimizer,
            callback=None if is_dry_run() else given.callback,
        )
        if self.trained_on == "samples":
            measured = partial(ansatz.measured, runner)
            found = trainer.on_circuits(measured, self.cvar, ansatz.kind == "constrained")
        elif self.trained_on == "light cones":
            found = trainer.on_energy(ansatz.light_cones.energy)
        elif ansatz.kind == "own":
            found = trainer.on_circuits(ansatz.simulated, self.cvar, constrained=False)
        else:
            found = trainer.on_objective(ansatz.objective, runner.rng)
        self.trained.append(found)
        return found / ansatz.units
