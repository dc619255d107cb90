import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import io, sparse

from qfr import InputError
from qfr.io.arrays import read_matrix
from qfr.io.text_tables import parse_table

EXPECTED = [[1.5, -2], [3, 40]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,40",
        "\ufeff1.5, -2\r\n\r\n3, 4e1\r\n,\r\n",
        "1,5;-2\n3;40\n",
        "1,5\t-2\n3\t40",
        "1,5 -2\n3 40",
        '"1,5",-2\n3,40',
        "  1.5   -2  # first\n% note\n  3   40",
        "My matrix, run 3\n\nx,y\n1.5,-2\n3,40",
        "Matrix 3\n1.5 -2\n3 40",
        ",0,1\n0,1.5,-2\n1,3,40",
        ";a;b\nu;1.5;-2\nv;3;40",
        "1.5,-2,\n3,40,",
        ",1.5,-2\n,3,40",
        "[[ 1.5 -2. ]\n [ 3.  40. ]]",
        "[[1.5, \u22122],\n [3, 40]]",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    path = tmp_path / "A.CSV"
    path.write_bytes(text.encode())
    np.testing.assert_array_equal(read_matrix(path), EXPECTED)


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e9, 1e9)),
    st.sampled_from([",", ";", "\t", " ", ", "]),
)
def test_any_table_round_trips(array, separator):
    text = "\n".join(separator.join(map(repr, row)) for row in array.tolist())
    np.testing.assert_array_equal(parse_table(text), array)


def test_other_formats(tmp_path):
    matrix = np.array([[1 + 2j, 0], [-3j, 4]])
    np.save(tmp_path / "a.npy", matrix)
    np.savetxt(tmp_path / "a.txt", matrix)
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(matrix))
    (tmp_path / "a.csv").write_text("1+2i,0\n-3i,4")
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_matrix(path), matrix)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no numbers"),
        (b"just words", "no table"),
        (b"1,2,3\n4,5", "line 2 has 2"),
        (b"1.5,2\n3,x", "line 2: 'x'"),
        (b"1,x,3\n4,5,6", "line 1: 'x'"),
        (b"about 1,2,3\n4,5,6", "line 1: 'about 1'"),
        (b"1,,3\n4,5,6", "empty cell"),
        (b"1.5,2\n3,#DIV/0!", "line 2"),
        (b"1;nan\n2;3", "NaN"),
        (b"1,234;5\n6;7", "decimals or thousands"),
        (b"1,5\n2,5", "decimal comma, or two columns"),
        ("1,2".encode("utf-16"), "UTF-8"),
        (b"\x93NUMPY\x01\x00", "damaged"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n", "damaged"),
        (b"%%MatrixMarket matrix coordinate real general\n900000 900000 1\n1 1 1\n", "limit"),
    ],
)
def test_bad_files_name_the_cause(content, message, tmp_path):
    path = tmp_path / "bad.csv"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.csv: .*{message}"):
        read_matrix(path, column=True)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match="Python objects"):
        read_matrix(tmp_path / "a.npy")
