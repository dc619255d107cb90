"""Choosing the angles of QAOA and of the adiabatic sweep.

Training sees the matrix divided by its `energy_unit`, so good gammas are near 1 at any scale and
carry over from one problem to another.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, minimize, show_options

from qfr._util.numerics import norm
from qfr.circuits.qaoa.ansatz import layers
from qfr.circuits.qaoa.qubo import ising
from qfr.errors import InputError
from qfr.optimize.qaoa.objectives import ConstrainedObjective, Objective

# Amplitudes that one training may touch. Larger states get fewer starts and steps.
_EFFORT = 3e6
# Once the optimum holds the share `cvar`, a few more starts try to give it nearly all.
_SPARE_STARTS, _ENOUGH = 3, 0.995
# A mean energy is smooth, and nearly every ramp leads to the same minimum.
_WIDE_STARTS = 2
# Without a gradient, each evaluation is a circuit, and on a device a round of the queue.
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
    """The typical change of energy when a variable flips, in the empty set or a random state."""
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

    The user's `start`, `optimizer` and `callback` deal in the matrix itself: angles are divided by
    `units`, and energies multiplied by the first of them, with `offset` added.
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
        energies = objective.energies
        floor, spread = energies.min(), energies.std() or 1.0
        budget = int(np.clip(self.effort * _EFFORT / len(energies), 40, max(600 * self.effort, 40)))

        def value(angles: np.ndarray) -> float:
            self._report(angles, max(found := objective.energy(angles), floor))
            return found

        def sloped(angles: np.ndarray) -> tuple[float, np.ndarray]:
            found, gradient = objective(angles)
            self._report(angles, max(found, floor))
            # Below the floor the value is 1 - (the optimum's probability) / cvar, however near the
            # next energy is.
            scale = (objective.gap or spread) if found < floor - 1e-9 * spread else spread
            return (found - floor) / scale, gradient / scale

        constrained = isinstance(objective, ConstrainedObjective)
        starts = self._starts(constrained)
        if constrained and self.start is None:
            # This landscape is rugged, and a start costs one cheap evaluation.
            spans = np.repeat([2 * np.pi, 1.5], self.depth)
            starts += list(rng.uniform(0, 1, (budget // 4, 2 * self.depth)) * spans)
        starts.sort(key=objective.energy)
        if isinstance(self.optimizer, str) and self.optimizer.lower() not in _NO_GRADIENT:
            return minimize(sloped, starts[0], jac=True, method=self.optimizer).x
        if self.optimizer is not None:
            return self._by_optimizer(value, starts[0])
        return self._by_default(sloped, starts, budget, min(1 - _ENOUGH / objective.cvar, 1e-6))

    def on_energy(self, energy: Callable[[np.ndarray], float]) -> np.ndarray:
        """The best few starts, refined on a mean energy by L-BFGS or the user's optimizer."""

        def value(angles: np.ndarray) -> float:
            self._report(angles, found := energy(angles))
            return found

        starts = sorted(self._starts(constrained=False), key=energy)
        if self.optimizer is not None:
            return self._by_optimizer(value, starts[0])
        starts = starts[: math.ceil(_WIDE_STARTS * self.effort)]
        if self.start is None and self.depth > 1:
            # With penalties, a first layer that runs backwards often leads to a lower minimum.
            signs = np.where(np.arange(2 * self.depth) % self.depth, 1, -1)
            starts += [signs * start for start in starts]
        found = [
            minimize(value, start, method="L-BFGS-B", options={"ftol": 1e-5}) for start in starts
        ]
        return min(found, key=lambda one: one.fun).x

    def on_circuits(
        self,
        run: Callable[[list[np.ndarray]], list[Distribution]],
        cvar: float,
        constrained: bool,
    ) -> np.ndarray:
        """The best of a few starts, refined on `run`'s output by COBYLA or the user's optimizer."""

        def values(tried: list[np.ndarray]) -> list[float]:
            found = []
            for angles, (energies, shares) in zip(tried, run(tried), strict=True):
                self._report(angles, tail := _lowest_mean(energies, shares, cvar))
                found.append(tail + _MEAN_SHARE * (float(energies @ shares) - tail))
            return found

        def value(angles: np.ndarray) -> float:
            return values([angles])[0]

        starts = self._starts(constrained)
        start = starts[int(np.argmin(values(starts))) if len(starts) > 1 else 0]
        if self.optimizer is not None:
            return self._by_optimizer(value, start)
        steps = max(int(self.effort * _CIRCUITS_PER_ANGLE * len(start)), len(start) + 2)
        limits = {"maxiter": steps, "rhobeg": 0.3, "tol": 1e-3}
        return minimize(value, start, method="COBYLA", options=limits).x

    def _starts(self, constrained: bool) -> list[np.ndarray]:
        depth = self.depth
        if self.start is not None:
            return [np.array(self.start) * self.units]
        if not constrained:
            return [ramp(depth, *pair) for pair in product((0.5, 1, 2, 3), (0.4, 0.7, 1))]
        # A first beta of pi/2 is the greedy algorithm, and a trap: the gradient vanishes there.
        return [np.repeat(pair, depth) for pair in product((-2, -1, 1, 2), (0.4, 0.8, 1.2))]

    def _by_default(
        self, sloped: Callable, starts: list[np.ndarray], budget: int, enough: float
    ) -> np.ndarray:
        """L-BFGS from one start after another. A value of 0 is the optimum at the share `cvar`."""

        def stop(intermediate_result: OptimizeResult) -> None:
            if intermediate_result.fun < enough:
                raise StopIteration

        best, least, spare = starts[0], np.inf, int(_SPARE_STARTS * self.effort)
        for start in starts:
            steps = budget if len(starts) == 1 else min(budget, 25 * self.depth)
            limits = {"maxfun": steps, "ftol": 1e-4}
            found = minimize(
                sloped, start, jac=True, method="L-BFGS-B", callback=stop, options=limits
            )
            if found.fun < least:
                best, least = found.x, found.fun
            budget -= found.nfev
            if least < 1e-6:
                spare -= 1
            if budget < 10 or spare < 0 or least < enough:
                break
        return best

    def _by_optimizer(self, value: Callable[[np.ndarray], float], start: np.ndarray) -> np.ndarray:
        if isinstance(self.optimizer, str):
            return minimize(value, start, method=self.optimizer).x

        def energy(angles: np.ndarray) -> float:
            return value(np.asarray(angles) * self.units) * self.units[0] + self.offset

        first = start / self.units if self.start is None else np.array(self.start)
        found = getattr(self.optimizer, "minimize", self.optimizer)(energy, first)
        angles = getattr(found, "x", found)
        if np.shape(angles) != start.shape:
            raise InputError(f"the optimizer must return {len(start)} angles, or have them as `x`")
        return layers(angles).T.ravel() * self.units

    def _report(self, angles: np.ndarray, value: float) -> None:
        if self.callback:
            self.callback(angles / self.units, float(value * self.units[0] + self.offset))


def _lowest_mean(energies: np.ndarray, shares: np.ndarray, cvar: float) -> float:
    """The mean energy of the lowest share `cvar` of a distribution."""
    order = np.argsort(energies, kind="stable")
    counted = np.diff(np.minimum(np.cumsum(shares[order]), cvar), prepend=0)
    return float(energies[order] @ counted / cvar)
