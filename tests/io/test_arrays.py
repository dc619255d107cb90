import numpy as np
from scipy import io, sparse

from qfr.io.arrays import read_matrix


def test_other_formats(tmp_path):
    matrix = np.array([[1 + 2j, 0], [-3j, 4]])
    np.save(tmp_path / "a.npy", matrix)
    np.savetxt(tmp_path / "a.txt", matrix)
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(matrix))
    (tmp_path / "a.csv").write_text("1+2i,0\n-3i,4")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_matrix(path), matrix)
