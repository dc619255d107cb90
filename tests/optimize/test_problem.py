"""A Problem compares states exactly, and repairs them."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import SparsePauliOp

from qfr import InputError
from qfr.optimize import Problem
from tests.optimize.problems import exact_energy, graph, least, states, wide_matrix


@given(st.integers(0, 9999), st.integers(1, 6))
def test_enumeration_is_exact_at_any_range(seed, size):
    matrix, every = wide_matrix(seed, size), states(size)[:, ::-1]
    energies = [exact_energy(matrix, state) for state in every]
    optimal = [mask for mask, energy in enumerate(energies) if energy == min(energies)]
    problem = Problem.from_qubo(matrix)
    assert list(problem.optima) == list(problem.best(every)) == optimal
    assert problem.energy(every[-1]) == float(energies[-1])


@given(st.integers(0, 9999))
def test_an_operator_is_solved_exactly_at_any_range(seed):
    weights = np.triu(wide_matrix(seed, 4))
    pairs = [sorted({i, j}) for i in range(4) for j in range(i, 4)]
    terms = [("Z" * len(pair), pair, weights[pair[0], pair[-1]]) for pair in pairs]
    energies = [
        sum(Fraction(w) * (-1) ** int(state[on].sum()) for _, on, w in terms)
        for state in states(4)[:, ::-1]
    ]
    problem = Problem.from_qubo(SparsePauliOp.from_sparse_list(terms, 4))
    assert list(problem.optima) == [m for m, e in enumerate(energies) if e == min(energies)]


@given(st.integers(0, 999))
def test_repair_leaves_feasible_local_minima(seed):
    rng = np.random.default_rng(seed)
    problem = Problem.from_qubo(rng.normal(size=(6, 6)), graph(seed, 6, 0.3))
    repaired = problem.repair(states(6))
    energies = problem.energies(repaired)
    assert np.all(np.isfinite(energies) & (energies <= problem.energies(states(6)) + 1e-9))
    assert np.all(energies - 1e-9 <= problem.energies(repaired[:, None] ^ np.eye(6, dtype=bool)).T)
    assert least(problem.qubo()) == pytest.approx(problem.energies(states(6)).min())


@pytest.mark.parametrize("state", [[1, -1], [0.5, 1], [1], [[1, 0]]])
def test_the_energy_of_anything_but_bits_is_refused(state):
    with pytest.raises(InputError, match="a 0 or 1 for each of the 2"):
        Problem.from_qubo([[1, 2], [0, -1]]).energy(state)
