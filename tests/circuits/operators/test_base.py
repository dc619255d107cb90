import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse

from qfr import InputError
from qfr.circuits import block_encode
from qfr.circuits.operators.base import as_operator

TERMS = SparsePauliOp(["II", "XY", "ZI", "YY"], [3, 1, 0.5j, -1])
MATRIX = TERMS.to_matrix()
FORMS = [MATRIX, sparse.coo_array(MATRIX), TERMS, 1 * block_encode(MATRIX)]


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
