"""Sharing a budget of photons among the people, when there is no camera.

Each photon is one shot of one person's circuit. Round after round, the photons go to those who
could still turn out to be the nearest.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from qfr.errors import InputError

ROUNDS = 10
#: The flag's amplitude for a state that a person's rows do not explain at all.
PEAK = 0.95
_FIRST_SHARE = 0.15

Fire = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Given the photons for each probe and person: how many got through the lens, and the flags."""


def share_out(
    fire: Fire, offsets: np.ndarray, probes: int, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """The photons that arrived and the flags that rose, for each probe (rows) and person.

    A person's divergence is in proportion to their flag's probability plus their `offsets` entry.
    Each probe uses exactly `budget` photons.
    """
    people = len(offsets)
    if budget < people:
        raise InputError(f"without a camera, {people - 1} people need at least {people} photons")
    first = max(people, round(_FIRST_SHARE * budget))
    edges = np.rint(np.linspace(first, budget, ROUNDS)).astype(int)
    arrived, flags = np.zeros((2, probes, people))
    weights = np.ones((probes, people))
    for photons in np.diff(edges, prepend=0):
        more, raised = fire(_apportion(weights, photons))
        arrived, flags = arrived + more, flags + raised
        weights = _promise(np.maximum(arrived, 1), flags, offsets)
    return arrived, flags


def simulate(
    chances: np.ndarray, offsets: np.ndarray, budget: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The twin, with flags drawn at random: `chances` as measured, and the photons for each."""

    def fire(photons: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return photons, rng.binomial(photons, PEAK**2 * np.clip(chances, 0, 1))

    arrived, flags = share_out(fire, PEAK**2 * offsets, len(chances), budget)
    return frequencies(arrived, flags) / PEAK**2, arrived.astype(int)


def frequencies(arrived: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Each flag's probability by Laplace's rule, so that a lucky few photons cannot win."""
    return (flags + 1) / (arrived + 2)


def _promise(arrived: np.ndarray, flags: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """How much each person deserves the next photons."""
    values, errors = (flags + 0.5) / arrived + offsets, np.sqrt(flags + 1) / arrived
    leader = (values + errors).argmin(axis=1)[:, None]
    lead, doubt = (np.take_along_axis(part, leader, 1) for part in (values, errors))
    # A rival is judged partly by the noise that it would have if it were as good as the leader.
    level = np.sqrt(np.maximum(lead - offsets, 1 / arrived) / arrived)
    chances = ndtr((lead - values) / np.hypot((errors + level) / 2, doubt)) + 1e-12
    np.put_along_axis(chances, leader, 0, 1)
    # The leader is in every comparison, and this share makes the sum of their variances least.
    # Once no rival is left, the photons go to measuring the leader's own divergence.
    np.put_along_axis(chances, leader, np.linalg.norm(chances, axis=1, keepdims=True) + 1e-10, 1)
    return chances


def _apportion(weights: np.ndarray, photons: int) -> np.ndarray:
    """Whole numbers in proportion to each row's weights, which add up to `photons`."""
    running = np.cumsum(weights, axis=1)
    edges = np.floor(photons * running / running[:, -1:] + 1e-6).astype(int)
    return np.diff(edges, axis=1, prepend=0)
