"""Choosing the angles of QAOA and of the adiabatic sweep."""

from itertools import product

import numpy as np
from scipy.optimize import minimize

from qfr.circuits.qaoa import ising
from qfr.optimize.objectives import ConstrainedObjective, Objective

# Amplitudes that one training may touch. Larger states get fewer starts and steps.
_EFFORT = 3e6


def ramp(depth: int, gamma: float, beta: float) -> np.ndarray:
    """A linear sweep from the mixer to the cost. The uniform state is the ground state of -X."""
    progress = (np.arange(depth) + 0.5) / depth
    return np.concatenate([gamma * progress, -beta * (1 - progress)])


def flip_scale(matrix: np.ndarray) -> float:
    """The typical change of energy when one variable of a random state flips."""
    _, fields, couplings = ising(matrix)
    return float(2 * np.sqrt((fields @ fields + 2 * np.sum(couplings**2)) / len(matrix))) or 1.0


def angle_units(objective: Objective, matrix: np.ndarray) -> np.ndarray:
    """What to multiply angles by so that they suit a problem of this scale."""
    gain = np.abs(matrix.diagonal()).mean() if isinstance(objective, ConstrainedObjective) else 0
    return np.repeat([1 / (gain or flip_scale(matrix)), 1], objective.depth)


def train(
    objective: Objective, matrix: np.ndarray, rng: np.random.Generator, effort: float = 1
) -> np.ndarray:
    """Angles for the ansatz on x^T matrix x: the best of many starts, refined by L-BFGS."""
    depth, energies = objective.depth, objective.energies
    evaluations = int(np.clip(effort * _EFFORT / len(energies), 40, max(600 * effort, 40)))
    if isinstance(objective, ConstrainedObjective):
        # A first beta of pi/2 is the greedy algorithm, and a trap: the gradient vanishes there.
        sweeps = product((-2, -1, 1, 2), (0.4, 0.8, 1.2))
        starts = [np.repeat([gamma, beta], depth) for gamma, beta in sweeps]
        starts += [
            *rng.uniform(0, 1, (evaluations // 4, 2 * depth)) * np.repeat([2 * np.pi, 1.5], depth)
        ]
    else:
        starts = [ramp(depth, *pair) for pair in product((0.5, 1, 2, 3), (0.4, 0.7, 1))]
    units = angle_units(objective, matrix)
    floor, spread = energies.min(), energies.std() or 1.0

    def scaled(angles: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = objective(angles * units)
        return (value - floor) / spread, gradient * units / spread

    starts.sort(key=lambda angles: objective.energy(angles * units))
    best, least = starts[0], np.inf
    for start in starts:
        limits = {"maxfun": min(evaluations, 25 * depth), "ftol": 1e-4}
        found = minimize(scaled, start, jac=True, method="L-BFGS-B", options=limits)
        if found.fun < least:
            best, least = found.x, found.fun
        evaluations -= found.nfev
        if evaluations < 10 or least < 1e-6:
            break
    return best * units
