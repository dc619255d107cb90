"""Choosing QAOA's angles, by minimising one of three estimates of what the circuit gives.

Those are an exact simulation with its gradient, the mean energy from light cones, and the outcomes
of the circuit itself. Training sees the matrix divided by its `energy_unit`, so good gammas are
near 1 at any scale and carry over from one problem to another.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import minimize, show_options

from qfr._util.numerics import norm
from qfr.circuits.qaoa.ansatz import as_angles
from qfr.circuits.qaoa.qubo import ising
from qfr.errors import InputError
from qfr.execution.runner import Runner
from qfr.optimize.qaoa.objectives import ConstrainedObjective, Objective

# The evaluations of a simulation, at an effort of 1: as many as touch this many amplitudes in all,
# but enough for L-BFGS to converge once, and no more than a small problem can use.
_AMPLITUDES, _MIN_EVALUATIONS, _MAX_EVALUATIONS = 3e6, 40, 600
# With this probability of the optimum, more starts would only take time.
_CERTAIN = 0.995
# On light cones, the best ramp alone sometimes ends a percent short at depth 3.
_LIGHT_CONE_STARTS = 2
# Without a gradient, each evaluation is a circuit, and on a device a wait in the queue.
_CIRCUITS_PER_ANGLE = 10
# This much of the mean keeps the value falling once the optimum holds the share `cvar`.
_MEAN_SHARE = 0.1
_NO_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_NEED_HESSIAN = ("dogleg", "trust-ncg", "trust-exact", "trust-krylov")

#: The energies that came out of a circuit, and the probability or frequency of each.
Distribution = tuple[np.ndarray, np.ndarray]


def ramp(depth: int, gamma: float, beta: float) -> np.ndarray:
    """A linear sweep from the mixer to the cost. The uniform state is the ground state of -X."""
    progress = (np.arange(depth) + 0.5) / depth
    return np.concatenate([gamma * progress, -beta * (1 - progress)])


def energy_unit(matrix: np.ndarray, constrained: bool = False) -> float:
    """The typical change of energy when a variable flips, in the state that the circuit starts in.

    That is the empty set for the constrained mixer, and otherwise a random state.
    """
    if constrained and (gain := np.abs(matrix.diagonal()).mean()):
        return float(gain)
    _, fields, couplings = ising(matrix)
    return float(2 * np.hypot(norm(fields), 2**0.5 * norm(couplings)) / len(matrix) ** 0.5) or 1.0


def require_optimizer(optimizer: Any) -> None:
    """Refuse anything but the name of one of SciPy's methods, or something to call."""
    if isinstance(optimizer, str):
        if optimizer.lower() in _NEED_HESSIAN:
            raise InputError(f"the optimizer {optimizer!r} needs a Hessian, which QAOA lacks")
        try:
            show_options("minimize", optimizer, disp=False)
        except ValueError:
            raise InputError(f"SciPy's minimize has no method {optimizer!r}") from None
    elif isinstance(optimizer, type) or not callable(getattr(optimizer, "minimize", optimizer)):
        raise InputError(
            "optimizer must be the name of a SciPy method, a function (fun, x0), or an object "
            f"with such a `minimize`, not {optimizer!r}"
        )


@dataclass(frozen=True)
class Trainer:
    """Finds angles for a matrix that was divided by its energy unit.

    The user's `start`, `optimizer` and `callback` deal in the matrix itself. For them, angles are
    divided by `units`, and energies are multiplied by the unit and get `offset` added.

    Attributes:
        units: The energy unit for each gamma, and then 1 for each beta.
    """

    units: np.ndarray
    offset: float = 0.0
    effort: float = 1.0
    start: Sequence[float] | None = None
    optimizer: Any = None
    callback: Callable[[np.ndarray, float], object] | None = None

    @property
    def depth(self) -> int:
        return len(self.units) // 2

    def on_objective(self, objective: Objective, rng: np.random.Generator) -> np.ndarray:
        """The best of many starts, refined on the simulation by L-BFGS or the user's optimizer."""
        least, spread = objective.energies.min(), objective.energies.std() or 1.0
        affordable = min(_AMPLITUDES / len(objective.energies), _MAX_EVALUATIONS)
        budget = max(int(self.effort * affordable), _MIN_EVALUATIONS)

        # A sloping objective goes on below the least energy, but the callback is told the CVaR.
        def value(angles: np.ndarray) -> float:
            found = objective.energy(angles)
            self._report(angles, max(found, least))
            return found

        def scaled_with_gradient(angles: np.ndarray) -> tuple[float, np.ndarray]:
            """About 1 for random states, and 0 where the optimum holds the share `cvar`."""
            found, gradient = objective(angles)
            self._report(angles, max(found, least))
            # Below that it is 1 - (the optimum's probability) / cvar, however small the gap is.
            scale = spread
            if found < least - 1e-9 * spread and objective.gap:
                scale = objective.gap
            return (found - least) / scale, gradient / scale

        starts = self._starts()
        if isinstance(objective, ConstrainedObjective) and self.start is None:
            # This landscape is rugged, and a start costs one cheap evaluation. Betas stay below
            # pi/2, which is the greedy algorithm and a trap: the gradient vanishes there.
            spans = np.repeat([2 * np.pi, 1.5], self.depth)
            starts += list(rng.uniform(0, 1, (budget // 4, 2 * self.depth)) * spans)
        starts.sort(key=objective.energy)
        if isinstance(self.optimizer, str) and self.optimizer.lower() not in _NO_GRADIENT:
            return minimize(scaled_with_gradient, starts[0], jac=True, method=self.optimizer).x
        if self.optimizer is not None:
            return self._by_optimizer(value, starts[0])
        ends = []
        for start in starts:
            # A loose tolerance leaves the budget for more starts.
            limits = {"maxfun": budget, "ftol": 1e-4}
            end = minimize(scaled_with_gradient, start, jac=True, method="L-BFGS-B", options=limits)
            ends.append(end)
            budget -= end.nfev
            # Stop once the optimum is all but certain, or another such run would not fit.
            if end.fun < 1 - _CERTAIN / objective.cvar or budget < end.nfev:
                break
        return min(ends, key=lambda end: end.fun).x

    def on_mean_energy(self, energy: Callable[[np.ndarray], float]) -> np.ndarray:
        """The best few starts, refined on a mean energy by L-BFGS or the user's optimizer."""

        def value(angles: np.ndarray) -> float:
            found = energy(angles)
            self._report(angles, found)
            return found

        starts = sorted(self._starts(), key=energy)
        if self.optimizer is not None:
            return self._by_optimizer(value, starts[0])
        starts = starts[: math.ceil(_LIGHT_CONE_STARTS * self.effort)]
        if self.start is None and self.depth > 1:
            # With penalties, a first layer that runs backwards often leads to a lower minimum.
            signs = np.ones(2 * self.depth)
            signs[[0, self.depth]] = -1
            starts += [signs * start for start in starts]
        limits = {"ftol": 1e-5}
        ends = [minimize(value, start, method="L-BFGS-B", options=limits) for start in starts]
        return min(ends, key=lambda end: end.fun).x

    def on_circuits(
        self, run: Callable[[np.ndarray], Distribution], cvar: float, runner: Runner
    ) -> np.ndarray:
        """The best of a few starts, refined on `run`'s output by COBYLA or the user's optimizer."""

        def value(angles: np.ndarray) -> float:
            energies, shares = run(angles)
            lowest = _lowest_mean(energies, shares, cvar)
            self._report(angles, lowest)
            return lowest + _MEAN_SHARE * (float(energies @ shares) - lowest)

        starts = self._starts()
        start = starts[0]
        if len(starts) > 1:
            start = starts[int(np.argmin(runner.each(value, starts)))]
        if self.optimizer is not None:
            return self._by_optimizer(value, start)
        # COBYLA needs a point for each angle, and two more. Its first steps are as long as the
        # ramps' betas are apart.
        steps = max(int(self.effort * _CIRCUITS_PER_ANGLE * len(start)), len(start) + 2)
        return minimize(value, start, method="COBYLA", options={"maxiter": steps, "rhobeg": 0.3}).x

    def _starts(self) -> list[np.ndarray]:
        """The user's angles, or else sweeps of several strengths."""
        if self.start is not None:
            return [np.array(self.start) * self.units]
        return [ramp(self.depth, *pair) for pair in product((0.5, 1, 2, 3), (0.4, 0.7, 1))]

    def _by_optimizer(self, value: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
        """Minimise by the user's optimizer, without a gradient."""
        if isinstance(self.optimizer, str):
            return minimize(value, start, method=self.optimizer).x

        def energy(angles: np.ndarray) -> float:
            return value(np.asarray(angles) * self.units) * self.units[0] + self.offset

        first = start / self.units if self.start is None else np.array(self.start)
        found = getattr(self.optimizer, "minimize", self.optimizer)(energy, first)
        angles = getattr(found, "x", found)
        if np.shape(angles) != start.shape:
            raise InputError(f"the optimizer must return {len(start)} angles, or have them as `x`")
        return as_angles(angles).ravel() * self.units

    def _report(self, angles: np.ndarray, value: float) -> None:
        if self.callback:
            self.callback(angles / self.units, float(value * self.units[0] + self.offset))


def _lowest_mean(energies: np.ndarray, shares: np.ndarray, cvar: float) -> float:
    """The mean energy of the lowest share `cvar` of a distribution."""
    order = np.argsort(energies, kind="stable")
    counted = np.diff(np.minimum(np.cumsum(shares[order]), cvar), prepend=0)
    return float(energies[order] @ counted / cvar)
