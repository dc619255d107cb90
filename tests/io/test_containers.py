"""Files that hold several named arrays."""

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from qfr import InputError, read_image
from qfr.imaging import read_frames
from qfr.io.arrays import is_square, read_matrix

A = np.array([[1, 2 + 1j], [0, 4]])
ARRAYS = {"A": A, "b": np.array([[5.0], [7]]), "photo": np.arange(20.0).reshape(4, 5)}


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_matlab_73(path, arrays):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            if sparse.issparse(array):
                file.update(
                    {
                        f"{name}/{part}": v
                        for part, v in zip(
                            ("data", "ir", "jc"),
                            (array.data, array.indices, array.indptr),
                            strict=True,
                        )
                    }
                )
                file[name].attrs["MATLAB_sparse"] = array.shape[0]
            elif np.iscomplexobj(array):
                file[name] = array.T.copy().view([("real", float), ("imag", float)])
            else:
                file[name] = array.T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        file["title"] = np.array([[104], [105]], np.uint16)
        file["title"].attrs["MATLAB_class"] = np.bytes_("char")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "a.npz": lambda path, arrays: np.savez_compressed(path, **arrays),
    "a.mat": io.savemat,
    "old.mat": lambda path, arrays: io.savemat(path, arrays, format="4"),
    "new.mat": write_matlab_73,
    "a.h5": write_hdf5,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_variable_is_named_or_is_the_only_one_that_fits(name, tmp_path):
    WRITERS[name](path := tmp_path / name, ARRAYS)
    np.testing.assert_array_equal(read_matrix(path, fits=is_square), A)
    assert read_matrix(path, variable="b", column=True).tolist() == [5, 7]
    np.testing.assert_array_equal(read_frames(path), [ARRAYS["photo"]])
    np.testing.assert_array_equal(read_image(path, variable="photo"), ARRAYS["photo"] / 19)
    with pytest.raises(
        InputError, match=r"holds A \(2x2\), b \(2x1\), photo \(4x5\); .*--variable"
    ):
        read_matrix(path)
    with pytest.raises(InputError, match="no variable 'c', only A"):
        read_matrix(path, variable="c")
    with pytest.raises(InputError, match="header does not apply"):
        read_matrix(path, header=True)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="damaged"):
        read_matrix(path, variable="photo")


@pytest.mark.parametrize("name", ["a.mat", "new.mat"])
def test_matlabs_sparse_matrices(name, tmp_path):
    WRITERS[name](tmp_path / name, {"S": sparse.csc_array(A.real)})
    np.testing.assert_array_equal(read_matrix(tmp_path / name), A.real)
    assert sparse.issparse(read_matrix(tmp_path / name, sparse=True))


def test_arrays_beside_one_of_matlabs_objects(data):
    path = data("ghost") / "wavelet_spirit" / "Jaszczak_Haar_4_128x128.mat"
    np.testing.assert_array_equal(read_matrix(path, variable="W"), io.loadmat(path)["W"])


def test_a_huge_array_is_refused_before_it_is_loaded(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("A", (10**6, 10**6), float, chunks=(10, 10))
    with pytest.raises(InputError, match="past the limit"):
        read_matrix(tmp_path / "a.h5")


def test_an_archives_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", A=np.array([{}, {}]))
    with pytest.raises(InputError, match="no array of numbers"):
        read_matrix(tmp_path / "a.npz")


def test_sheets_of_a_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame(A.real).to_excel(book, sheet_name="A", startrow=2, startcol=1)
        pd.Series([5, 7]).to_excel(book, sheet_name="b")
    np.testing.assert_array_equal(read_matrix(path, variable="A"), A.real)
    with pytest.raises(InputError, match="holds A, b; "):
        read_matrix(path)
