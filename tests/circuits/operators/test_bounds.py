import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from qfr import circuits as qc
from qfr.circuits import Bounds
from qfr.circuits.operators.base import SparseOperator, as_operator
from qfr.errors import InputError
from tests.structured import entries, line, seeded_system


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_bounds_from_products_hold_the_spectrum_within_two_grid_steps(seed):
    A = seeded_system(seed)[0]
    operator, sizes = as_operator(A), np.linalg.svd(entries(A), compute_uv=False)
    bounds = operator.bounds()
    assert 1 - 1e-9 <= sizes.min() / bounds.lower < 2**0.5
    assert 1 - 1e-9 <= bounds.upper / sizes.max() < 2**0.5
    assert 1 - 1e-9 <= operator.norm_bound() / sizes.max() < 2**0.5
    signs = np.sign(np.linalg.eigvalsh(entries(A))) * (operator.asymmetry < 1e-9)
    assert bounds.sign == int(signs.mean())


def test_one_small_eigenvalue_among_many_is_found():
    values = np.random.default_rng(0).uniform(1, 10, 2**15)
    values[77] = 0.6
    assert as_operator(sparse.diags_array(values) @ line(2**15, 100) / 100).bounds().lower <= 0.6


def test_a_dominant_diagonal_needs_only_a_few_products():
    class Counting(SparseOperator):
        products = 0

        def apply(self, vector, adjoint=False):
            self.products += 1
            return super().apply(vector, adjoint)

    operator = Counting(line(2**17))
    assert operator.bounds() == Bounds(0.5, 2**2.25, 1)
    assert operator.products <= 12


@pytest.mark.parametrize(
    "A", [np.zeros((2, 2)), np.diag([1, 0, 2]), np.diag([1, 0, -2]), [[0, 1], [0, 0]]]
)
def test_a_singular_matrix_is_refused(A):
    with pytest.raises(InputError, match="singular"):
        as_operator(A).bounds()


def test_eigenvalues_on_the_grid_are_their_own_bounds():
    assert as_operator(np.diag([-1, -2, -4])).bounds() == Bounds(1, 4, -1)
    assert as_operator(np.diag([0.5, -8])).bounds() == Bounds(0.5, 8, 0)
    assert as_operator(np.zeros((2, 2))).norm_bound() == 1


def test_an_end_that_is_slow_to_place_is_rounded_one_step_further():
    # The largest eigenvalue is 4 less 4e-8.
    assert as_operator(line(2**14, 2)).norm_bound() == 2**2.25


def test_a_search_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr("qfr.circuits.operators.lanczos._MAX_STEPS", 20)
    with pytest.raises(InputError, match="a few products did not bound it"):
        as_operator(line(1000, 2)).bounds()


def test_a_large_sparse_matrix_is_bounded_from_products():
    matrix = sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(2**14, 2**14))
    bounds = qc.Hamiltonian(matrix).operator.bounds()
    assert 0.4 < bounds.lower <= 0.5001
    assert 4.5 <= bounds.upper < 5.4
    assert bounds.sign == 1
