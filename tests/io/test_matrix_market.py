import numpy as np
import pytest
from scipy import io, sparse

from qfr.io.arrays import read_matrix


@pytest.mark.parametrize("field", ["real", "integer", "complex", "pattern"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_matrix_market_agrees_with_scipy(field, symmetry, tmp_path, rng):
    half = np.tril(rng.integers(-3, 4, (5, 5)) * (1 + 2j if field == "complex" else 1), -1)
    mirror = {"general": 2 * half, "symmetric": half, "skew-symmetric": -half}
    matrix = half + mirror.get(symmetry, half.conj()).T
    for given in [sparse.coo_array(matrix)] + [matrix] * (field != "pattern"):
        io.mmwrite(tmp_path / "a.mtx", given, field=field, symmetry=symmetry)
        expected = sparse.coo_array(io.mmread(tmp_path / "a.mtx")).toarray()
        np.testing.assert_array_equal(read_matrix(tmp_path / "a.mtx"), expected)
    assert sparse.issparse(read_matrix(tmp_path / "a.mtx", sparse=True))
