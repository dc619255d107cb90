import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qfr.circuits import Bounds, Polynomial, Transform, approximate, block_encode
from qfr.circuits.oracles.walk_tables import walk_table
from qfr.circuits.qsvt.polynomials import inverse_degree, inverse_polynomial, log_polynomial
from qfr.errors import InputError

A = np.array([[1, 2j], [-2j, -0.5]])
VECTOR = np.array([0.6, 0.8j])
INTERVALS = st.sampled_from(
    [(0.5, 4.5), (0, 4), (-1e-17, 4), (-0.3, 4), (-4, 4), (-4, 1), (-4, -1)]
)


def block(gate, start=0):
    """What a gate makes of VECTOR, among the two basis states from `start`."""
    state = np.zeros(2**gate.num_qubits, complex)
    state[start : start + 2] = VECTOR
    return Statevector(state).evolve(gate).data[start : start + 2]


def spectrum(interval, gap, sign):
    """Points that the bounds allow, the ends of the gap among them."""
    points = np.concatenate([np.linspace(*interval, 2001), [-gap, gap]])
    inside = (points >= interval[0]) & (points <= interval[1])
    return points[inside & (np.abs(points) >= gap) & (points * sign >= 0)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(INTERVALS, st.floats(0.05, 3.9), st.booleans(), st.integers(1, 10))
def test_the_polynomials_reach_their_error_and_stay_bounded(interval, gap, definite, digits):
    sign, tol = definite * (1 if sum(interval) >= 0 else -1), 10.0**-digits
    points, inverse = spectrum(interval, gap, sign), inverse_polynomial(interval, gap, sign, tol)
    assert inverse.degree == inverse_degree(interval, gap, sign, tol)
    assert np.abs(inverse(points) * points - 1).max() <= tol * 1.001 + 1e-12
    assert np.abs(inverse.sampled()[1]).max() * gap < 2 + 1.2 * digits
    logs = log_polynomial(interval, gap, sign, tol)(points)
    assert np.abs(logs - np.log(np.abs(points) / gap)).max() <= 2 * tol


def test_a_shifted_definite_matrix_needs_the_root_of_its_condition():
    degrees = [inverse_degree((0, 1), 1 / condition, 1, 1e-3) for condition in (100, 10_000)]
    assert degrees[1] / degrees[0] == pytest.approx(10, rel=0.05)


@pytest.mark.parametrize("inverse", [True, False])
@pytest.mark.parametrize(("interval", "sign"), [((0, 4), 1), ((-3, 4), 0), ((-4.5, -0.5), -1)])
def test_a_walk_table_averages_to_its_function(interval, sign, inverse):
    table = walk_table(interval, Bounds(0.5, 4.5, sign), 1e-4, inverse, None, False)
    points = spectrum(interval, 0.5, sign)[::40]
    turns = np.arccos((2 * points - sum(interval)) / np.ptp(interval)) / (2 * np.pi)
    found = table.clock.distributions(turns) @ table.values
    misses = (
        found * points / table.scale - 1 if inverse else found - np.log(abs(points) / table.scale)
    )
    assert np.abs(misses).max() < 1e-4


@pytest.mark.parametrize("self_inverse", [True, False])
@pytest.mark.parametrize(
    "terms", [[0.5], [0, 2], [1, 1], [1, 0, -3], [1, -2, 3], [0, 1, 0, 1], [3, 1, -1, 2]]
)
def test_a_transform_applies_its_polynomial_and_its_pointer_bypasses_it(terms, self_inverse):
    encoding = block_encode(A, shift=True)
    if not self_inverse:
        encoding = block_encode(A * 1j) * -1j
    polynomial = Polynomial(terms, encoding.interval)
    values, vectors = np.linalg.eigh(A)
    gate = Transform(encoding, polynomial)
    wanted = gate.gain * (vectors * polynomial(values)) @ vectors.conj().T
    np.testing.assert_allclose(block(gate), wanted @ VECTOR, atol=1e-10)
    np.testing.assert_allclose(gate.on_success(np.eye(2)), wanted, atol=1e-10)
    np.testing.assert_allclose(block(gate.controlled()), VECTOR, atol=1e-10)
    raised = block(gate.controlled(), 2**gate.num_qubits)
    np.testing.assert_allclose(raised, wanted @ VECTOR, atol=1e-10)


def test_any_smooth_function_is_approximated_and_an_even_one_stays_even():
    def filtered(v):
        return np.sqrt(1e-3 / (v + 1e-3))

    points = np.linspace(0, 1, 5001)
    found = approximate(filtered, (0, 1), 1e-3, relative=True)(points)
    assert 1e-4 < np.abs(found / filtered(points) - 1).max() < 1.01e-3
    assert not approximate(np.cos, (-3, 3), 1e-8).coefficients[1::2].any()


def test_a_transform_that_would_be_wrong_is_refused():
    with pytest.raises(InputError, match="interval"):
        Transform(block_encode(A), Polynomial([0, 1], (0, 1)))
    skewed = block_encode([[1, 1], [0, 1]])
    with pytest.raises(InputError, match="Hermitian"):
        Transform(skewed, Polynomial([0, 1], skewed.interval))
