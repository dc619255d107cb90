"""What the QUBO solvers' proofs and training are worth."""

import warnings
from unittest.mock import patch

import numpy as np

import qfr
from benchmarks.common import benchmark
from qfr.optimize import Problem, Qaoa, proof

SIZE = 16


def wide_qubo(kind, rng):
    """A sparse QUBO with coefficients of one kind."""
    shape = SIZE, SIZE
    present = np.triu(rng.random(shape) < 0.25) | np.eye(SIZE, dtype=bool)
    small = rng.integers(-3, 4, shape) * present.astype(float)
    huge = 10.0 ** rng.choice([6, 8, 13, 17, 200])
    if kind == "whole numbers":
        return small
    if kind == "real numbers":
        return rng.normal(size=shape) * present
    if kind == "near ties":
        return small + rng.normal(size=shape) * present / huge
    if kind == "huge penalties":
        return np.where(np.triu(rng.random(shape) < 0.1, 1), huge, small)
    small[tuple(rng.integers(SIZE, size=2))] = huge * rng.choice([-1, 1])
    return small


@benchmark(one_thread=True)
def proofs():
    """the exact solver, made to use HiGHS, beside listing all states in exact arithmetic"""
    rng = np.random.default_rng(0)
    for kind in ("whole numbers", "real numbers", "near ties", "huge penalties", "one huge entry"):
        rows = []
        for _ in range(40):
            matrix = wide_qubo(kind, rng)
            with patch.object(proof, "ENUMERATED_VARIABLES", 0):
                result = qfr.solve_qubo(matrix, "exact", check=False)
            right = result.value @ 2 ** np.arange(SIZE) in Problem.from_qubo(matrix).optima
            proven = result.details["proven_optimal"]
            rows.append([right, proven, proven and not right])
        print("{}: of 40, {} optimal, {} proven, {} falsely".format(kind, *np.sum(rows, axis=0)))


@benchmark(one_thread=True)
def training():
    """QAOA's probability of the optimum on random QUBOs, by the way that it is trained"""
    warnings.simplefilter("ignore", qfr.CheckWarning)
    for size in (2, 3, 4, 6):
        matrices = np.random.default_rng(size).normal(size=(10, size, size))
        for train in (True, "samples"):
            runs = [qfr.solve_qubo(matrix, Qaoa(train=train), seed=0) for matrix in matrices]
            chance = np.mean([run.details["optimum_probability"] for run in runs])
            passed = sum(run.passed for run in runs)
            print(f"{size} variables, train={train}: {chance:.2f}; {passed} of 10 pass")
