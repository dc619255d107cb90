import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

import qfr
from qfr import InputError, testing
from qfr.circuits import block_encode
from qfr.circuits.operators.base import PauliOperator, SparseOperator, as_operator
from tests.matrices import KINDS, random_matrix, relative

TERMS = SparsePauliOp(["II", "XY", "ZI", "YY"], [3, 1, 0.5j, -1])
MATRIX = TERMS.to_matrix()
FORMS = [MATRIX, sparse.coo_array(MATRIX), TERMS, 1 * block_encode(MATRIX)]
PAULIS = SparsePauliOp(["II", "ZX", "YY", "IZ"], [3, 0.7, -0.4, 0.5])


@pytest.mark.parametrize("form", FORMS, ids=type)
def test_every_form_is_the_same_matrix(form, rng):
    operator, columns = as_operator(form), rng.normal(size=(4, 2))
    assert not operator.real and operator.asymmetry > 0.01
    np.testing.assert_allclose(operator.dense(), MATRIX)
    np.testing.assert_allclose(operator.diagonal(), MATRIX.diagonal())
    np.testing.assert_allclose(operator.apply(columns, True), MATRIX.conj().T @ columns)
    np.testing.assert_allclose(MATRIX @ operator.solve(columns), columns)
    np.testing.assert_allclose(operator.slogdet(), np.linalg.slogdet(MATRIX))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_singular_matrix_has_no_solution(form):
    with pytest.raises(InputError, match="singular"):
        as_operator(form([[1.0, 1], [1, 1]])).solve(np.ones(2))


@given(st.integers(0, 10**6), st.sampled_from(KINDS), st.sampled_from([1e-200, 1, 1e200]))
def test_operators_keep_their_contract(seed, kind, scale):
    rng = np.random.default_rng(seed)
    matrix = sparse.csr_array(random_matrix(rng, int(rng.integers(1, 12)), 100, kind))
    testing.check_operator(as_operator(matrix.toarray()))
    testing.check_operator(as_operator(matrix))
    sizes = np.linalg.svd(matrix.toarray(), compute_uv=False) * scale
    bounds = as_operator(matrix * scale).bounds()
    assert 1 - 1e-9 <= sizes[-1] / bounds.lower < 1.2
    assert 1 - 1e-9 <= bounds.upper / sizes[0] < 1.2
    expected = np.linalg.slogdet(matrix.toarray())
    np.testing.assert_allclose(as_operator(matrix).slogdet(), expected, atol=1e-9)


@pytest.mark.parametrize("terms", [PAULIS, PAULIS + SparsePauliOp(["XY", "IY"], [0.3j, 0.2])])
def test_a_pauli_sum_is_never_made_dense_for_trotter(terms, monkeypatch):
    testing.check_operator(as_operator(terms))
    expected = np.linalg.solve(terms.to_matrix(), [1, 2, 0, 1])
    assert relative(qfr.solve(terms, [1, 2, 0, 1]).value, expected) < 1e-6
    for kind in (PauliOperator, SparseOperator):
        monkeypatch.setattr(kind, "dense", None)
    assert relative(qfr.solve(terms, [1, 2, 0, 1], oracle="trotter").value, expected) < 1e-6
    assert qfr.trace(terms).value == pytest.approx(12)
    assert qfr.det(terms, absolute=True, oracle="trotter", tol=0.01, method="histogram").passed
