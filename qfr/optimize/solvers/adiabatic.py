"""A Trotterised adiabatic sweep, as a solver."""

from __future__ import annotations

from dataclasses import replace

from qfr.circuits.qaoa.ansatz import MAX_DEPTH
from qfr.execution.runner import ON_DEVICE, Runner
from qfr.optimize.problem import Problem
from qfr.optimize.qaoa.training import ramp
from qfr.optimize.solvers.ansatz import Ansatz
from qfr.optimize.solvers.protocol import QuboSolver, Samples, check_counts, settings
from qfr.optimize.solvers.qaoa import goes_whole, part_qubits

_DEFAULT_STEPS = 30
# The largest gamma, in units of the energy of one flip, and the largest beta. Longer steps than
# these no longer follow the sweep.
_GAMMA, _BETA = 1.5, 0.5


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
        check_counts(self, steps=(1, MAX_DEPTH))

    def prepare(self, problem: Problem, runner: Runner) -> QuboSolver:
        if self.qubits:
            return self
        if goes_whole(problem, self._steps(runner), runner):
            return replace(self, qubits=problem.size)
        return replace(self, qubits=part_qubits(runner))

    def sample(self, problem: Problem, runner: Runner) -> Samples:
        steps = self._steps(runner)
        ansatz = Ansatz(problem, steps, "standard")
        return ansatz.sample(ramp(steps, _GAMMA, _BETA) / ansatz.units, runner)

    def _steps(self, runner: Runner) -> int:
        return self.steps or (_DEFAULT_STEPS if runner.ideal else ON_DEVICE.adiabatic_steps)
