"""Choosing QAOA's angles, by minimising one of three estimates of what the circuit gives.

Those are an exact simulation with its gradient, the mean energy from light cones, and the outcomes
of the circuit itself. Training sees the matrix divided by its `energy_unit`, so good gammas are
near 1 at any scale and carry over from one problem to another.

An interrupted run on a device is known by its circuits, and so by its angles. Any change here that
moves a trained angle, even to an equally good one, stops users' pending runs from resuming.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize, show_options

from qfr._util.numerics import norm
from qfr.circuits.qaoa.ansatz import as_angles
from qfr.circuits.qaoa.qubo import ising
from qfr.errors import InputError
from qfr.execution.runner import Runner
from qfr.optimize.qaoa.objectives import Objective

# At an effort of 1, training evaluates the simulation until it has touched this many amplitudes.
_AMPLITUDES = 3e6
# It gets enough evaluations for L-BFGS to converge once, and no more than a small problem can use.
_MIN_EVALUATIONS, _MAX_EVALUATIONS = 40, 600
# One start gets at most this many of them for each layer, so that others get their turn.
_EVALUATIONS_PER_LAYER = 25
# Once the optimum holds the share `cvar`, this many more starts try to give it this probability.
_SPARE_STARTS, _ENOUGH_PROBABILITY = 3, 0.995
# A scaled value below this counts as 0, where the optimum holds the share `cvar`.
_REACHED = 1e-6
# The standard mixer starts from a `ramp` for each pair of these. Gammas are in energy units.
_RAMP_GAMMAS, _RAMP_BETAS = (0.5, 1, 2, 3), (0.4, 0.7, 1)
# The constrained mixer starts from each pair of these, the same in every layer. Its betas stay
# below pi/2, which is the greedy algorithm and a trap: the gradient vanishes there.
_CONSTRAINED_GAMMAS, _CONSTRAINED_BETAS = (-2, -1, 1, 2), (0.4, 0.8, 1.2)
# On light cones, the best ramp alone sometimes ends a percent short at depth 3.
_LIGHT_CONE_STARTS = 2
# Without a gradient, each evaluation is a circuit, and on a device a wait in the queue.
_CIRCUITS_PER_ANGLE = 10
# The CVaR stops falling once the optimum holds the share `cvar`. Training on circuits mixes in this
# much of the mean energy, which goes on falling.
_MEAN_SHARE = 0.1
# The methods of SciPy's `minimize` that use no gradient, and those that need a Hessian.
_NO_GRADIENT = ("nelder-mead", "powell", "cobyla", "cobyqa")
_NEED_HESSIAN = ("dogleg", "trust-ncg", "trust-exact", "trust-krylov")

#: The energies that came out of a circuit, and the probability or frequency of each.
Distribution = tuple[np.ndarray, np.ndarray]


def ramp(depth: int, gamma: float, beta: float) -> np.ndarray:
    """The angles of a linear sweep from the mixer to the cost: gammas rise, and betas shrink.

    The betas are negative, because the uniform state is the ground state of -X.
    """
    progress = (np.arange(depth) + 0.5) / depth
    return np.concatenate([gamma * progress, -beta * (1 - progress)])


def energy_unit(matrix: np.ndarray, constrained: bool = False) -> float:
    """The typical change of energy when a variable flips, in the state that the circuit starts in.

    That is the empty set for the constrained mixer, and otherwise a random state.
    """
    if constrained and (gain := np.abs(matrix.diagonal()).mean()):
        return float(gain)
    _, fields, couplings = ising(matrix)
    # The root mean square over the variables. Each coupling counts for both of its two.
    unit = 2 * np.hypot(norm(fields), 2**0.5 * norm(couplings)) / len(matrix) ** 0.5
    return float(unit) if unit else 1.0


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
    divided by `angle_scale`, and energies are multiplied by the unit and get `offset` added.

    Attributes:
        angle_scale: The energy unit for each gamma, and then 1 for each beta.
        constrained: Whether the circuit has the constrained mixer.
        offset: The problem's constant term.
        effort: As for `Qaoa`, like `optimizer` and `callback`.
        start: The user's angles, from which training then starts.
    """

    angle_scale: np.ndarray
    constrained: bool = False
    offset: float = 0.0
    effort: float = 1.0
    start: Sequence[float] | None = None
    optimizer: Any = None
    callback: Callable[[np.ndarray, float], object] | None = None

    @property
    def depth(self) -> int:
        return len(self.angle_scale) // 2

    @property
    def unit(self) -> float:
        return self.angle_scale[0]

    def on_objective(self, objective: Objective, rng: np.random.Generator) -> np.ndarray:
        """The best of many starts, refined on the simulation by L-BFGS or the user's optimizer."""
        least, spread = objective.energies.min(), objective.energies.std() or 1.0
        affordable = self.effort * _AMPLITUDES / len(objective.energies)
        budget = max(int(min(affordable, self.effort * _MAX_EVALUATIONS)), _MIN_EVALUATIONS)

        # With `extend_slope` the value can fall below the least energy. The callback is told the
        # true CVaR, which cannot.
        def value(angles: np.ndarray) -> float:
            found = objective.energy(angles)
            self._report(angles, max(found, least))
            return found

        def scaled_with_gradient(angles: np.ndarray) -> tuple[float, np.ndarray]:
            """The value, on a scale that suits the optimizer's tolerances, and its gradient.

            It is of order 1 for random states, and 0 where the optimum holds the share `cvar`.
            Past that point it is 1 - (the optimum's probability) / cvar, however small the gap is.
            """
            found, gradient = objective(angles)
            self._report(angles, max(found, least))
            scale = spread
            if found < least - 1e-9 * spread and objective.gap:
                scale = objective.gap
            return (found - least) / scale, gradient / scale

        starts = self._starts()
        if self.constrained and self.start is None:
            # This landscape is rugged, and a start costs one cheap evaluation, so a quarter of the
            # budget's worth are drawn at random, with betas below pi/2 again.
            spans = np.repeat([2 * np.pi, 1.5], self.depth)
            starts += list(rng.uniform(0, 1, (budget // 4, 2 * self.depth)) * spans)
        starts.sort(key=objective.energy)
        if isinstance(self.optimizer, str) and self.optimizer.lower() not in _NO_GRADIENT:
            return minimize(scaled_with_gradient, starts[0], jac=True, method=self.optimizer).x
        if self.optimizer is not None:
            return self._by_optimizer(value, starts[0])
        return self._by_lbfgs(scaled_with_gradient, starts, budget, objective.cvar)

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
            # With penalties, negating the first layer's two angles often leads to a lower minimum.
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
            lowest = _cvar(energies, shares, cvar)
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
        limits = {"maxiter": steps, "rhobeg": 0.3, "tol": 1e-3}
        return minimize(value, start, method="COBYLA", options=limits).x

    def _starts(self) -> list[np.ndarray]:
        """The user's angles, or else a grid of them that suits the mixer."""
        if self.start is not None:
            return [np.array(self.start) * self.angle_scale]
        if self.constrained:
            pairs = product(_CONSTRAINED_GAMMAS, _CONSTRAINED_BETAS)
            return [np.repeat(pair, self.depth) for pair in pairs]
        return [ramp(self.depth, *pair) for pair in product(_RAMP_GAMMAS, _RAMP_BETAS)]

    def _by_lbfgs(
        self, scaled_with_gradient: Callable, starts: list[np.ndarray], budget: int, cvar: float
    ) -> np.ndarray:
        """The best that L-BFGS reaches from one start after another, in `budget` evaluations."""
        target = min(1 - _ENOUGH_PROBABILITY / cvar, _REACHED)

        def stop_at_target(intermediate_result: OptimizeResult) -> None:
            if intermediate_result.fun < target:
                raise StopIteration

        lbfgs = partial(minimize, jac=True, method="L-BFGS-B", callback=stop_at_target)
        per_start = _EVALUATIONS_PER_LAYER * self.depth if len(starts) > 1 else budget
        best, least, spare_starts = starts[0], np.inf, int(_SPARE_STARTS * self.effort)
        for start in starts:
            # A loose tolerance leaves the budget for more starts.
            limits = {"maxfun": min(budget, per_start), "ftol": 1e-4}
            end = lbfgs(scaled_with_gradient, start, options=limits)
            if end.fun < least:
                best, least = end.x, end.fun
            budget -= end.nfev
            if least < _REACHED:
                spare_starts -= 1
            # Under ten evaluations are too few for another start.
            if least < target or spare_starts < 0 or budget < 10:
                break
        return best

    def _by_optimizer(self, value: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
        """Minimise by the user's optimizer, without a gradient."""
        if isinstance(self.optimizer, str):
            return minimize(value, start, method=self.optimizer).x

        def energy(angles: np.ndarray) -> float:
            return value(np.asarray(angles) * self.angle_scale) * self.unit + self.offset

        first = start / self.angle_scale if self.start is None else np.array(self.start)
        found = getattr(self.optimizer, "minimize", self.optimizer)(energy, first)
        angles = getattr(found, "x", found)
        if np.shape(angles) != start.shape:
            raise InputError(f"the optimizer must return {len(start)} angles, or have them as `x`")
        return as_angles(angles).ravel() * self.angle_scale

    def _report(self, angles: np.ndarray, value: float) -> None:
        if self.callback:
            self.callback(angles / self.angle_scale, float(value * self.unit + self.offset))


def _cvar(energies: np.ndarray, shares: np.ndarray, cvar: float) -> float:
    """The mean energy of the lowest share `cvar` of a distribution."""
    order = np.argsort(energies, kind="stable")
    counted = np.diff(np.minimum(np.cumsum(shares[order]), cvar), prepend=0)
    return float(energies[order] @ counted / cvar)
