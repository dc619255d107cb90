"""What an answer would have been with the circuits taken out."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from qfr._util.progress import silent
from qfr.circuits.qaoa.qubo import bits_of
from qfr.optimize.problem import Problem
from qfr.optimize.solvers.accounts import Draw
from qfr.optimize.solvers.pipeline import PART_SIZE, Pipeline
from qfr.optimize.solvers.protocol import Samples

# Each restart takes the square of the size, and all of them together a few milliseconds.
_RESTART_WORK, _RESTARTS_PER_VARIABLE = 4_000_000, 4


def sampled_controls(
    pipeline: Pipeline, draws: list[Draw], seed: int, energy: Callable[[np.ndarray], float]
) -> dict[str, float]:
    """Uniform bits, and independent bits with the marginals of the solver's samples.

    Each takes the solver's place in the same pipeline, with as many shots, and `energy` scores the
    state that comes out. Before repair, the figure is the samples' mean energy with penalties.
    """
    size = pipeline.problem.size
    ones, seen = np.zeros(size), np.zeros(size)
    for draw in draws:
        ones[draw.variables] += draw.marginals
        seen[draw.variables] += 1
    uniform = np.full(size, 0.5)
    product = np.divide(ones, seen, out=uniform.copy(), where=seen > 0)
    shots = draws[-1].shots
    return {
        "uniform": energy(_from_independent_bits(pipeline, uniform, shots, seed)),
        "uniform_before_repair": _mean([mean_energy(draw.part, 0.5) for draw in draws]),
        "product": energy(_from_independent_bits(pipeline, product, shots, seed)),
        "product_before_repair": _mean([mean_energy(draw.part, draw.marginals) for draw in draws]),
    }


def greedy_restarts(problem: Problem, seed: int) -> tuple[np.ndarray, float]:
    """The best of many greedy passes in random orders, repaired; and their mean energy before."""
    from qfr.optimize.local_search import add_greedily  # loads Numba

    size = max(problem.size, 1)
    count = int(np.clip(_RESTART_WORK // size**2, 1, _RESTARTS_PER_VARIABLE * size))
    orders = np.random.default_rng(seed).random((count, problem.size)).argsort(axis=1)
    states = add_greedily(orders, *problem.arrays)
    repaired = problem.repair(states)
    mean = math.fsum([problem.energies(states).mean(), *problem.constants])
    return repaired[problem.best(repaired)[0]], mean


def mean_energy(problem: Problem, marginals: np.ndarray | float) -> float:
    """That of independent bits that are 1 with these probabilities, penalties included."""
    matrix, chances = problem.qubo(), np.broadcast_to(marginals, problem.size)
    mean = chances @ np.triu(matrix, 1) @ chances + matrix.diagonal() @ chances
    return math.fsum([mean, *problem.constants])


def _from_independent_bits(
    pipeline: Pipeline, marginals: np.ndarray, shots: int, seed: int
) -> np.ndarray:
    rng = np.random.default_rng(seed)
    source = rng.spawn(1)[0]

    def sample(variables: np.ndarray) -> Samples:
        size = len(variables)
        bits = source.random((shots, size)) < marginals[variables]
        if size <= PART_SIZE:  # outcomes repeat, and each needs repairing only once
            bits = bits_of(np.unique(bits @ (1 << np.arange(size))), size)
        return Samples(bits)

    def sample_all(parts: list[tuple[Problem, np.ndarray]]) -> list[Samples]:
        return [sample(variables) for _, variables in parts]

    return replace(pipeline, sample=sample_all, rng=rng, progress=silent).solve().state


def _mean(values: list[float]) -> float:
    return float(np.mean(values))
