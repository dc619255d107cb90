import h5py
import numpy as np
import pytest
from scipy import io, sparse

from qfr import InputError, read_image
from qfr.imaging import read_frames
from qfr.io.arrays import is_square, read_matrix


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(InputError, match="Python objects"):
        read_matrix(tmp_path / "a.npy")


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


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


OCTAVE = """# Created by Octave 8.4.0
# name: S
# type: sparse matrix
# nnz: 3
# rows: 2
# columns: 2
1 1 4
2 1 2
2 2 3


# name: b
# type: complex matrix
# rows: 2
# columns: 1
 (5,-1)
 (7,0)


# name: about
# type: string
# elements: 1
# length: 5
run 3

# name: D
# type: diagonal matrix
# rows: 3
# columns: 3
1
2
3
"""


def test_octaves_text_format(path):
    path.write_text(OCTAVE)
    assert read_matrix(path, variable="S").tolist() == [[4, 0], [2, 3]]
    assert read_matrix(path, variable="b", column=True).tolist() == [5 - 1j, 7]
    with pytest.raises(InputError, match=r"holds S \(2x2\), b \(2x1\), D \(3x3\); .*--variable"):
        read_matrix(path)
    with pytest.raises(InputError, match="type 'diagonal matrix'"):
        read_matrix(path, variable="D")
    path.write_text(OCTAVE.replace("2 2 3\n", ""))
    with pytest.raises(InputError, match="does not have the size"):
        read_matrix(path, variable="S")


SMALL = [[4, 1], [2, 3]]


def test_hdf5s_packed_and_missing_values(path):
    with h5py.File(path, "w") as file:
        file["A"] = (2 * (np.array(SMALL) - 10)).astype("i2")
        file["A"].attrs.update(scale_factor=[0.5], add_offset=10.0, _FillValue=-99)
        file["b"] = [5, -99]
        file["b"].attrs["_FillValue"] = -99
        file["C/value"] = np.transpose(SMALL)
        file["C"].attrs["OCTAVE_NEW_FORMAT"] = 1
    for name in ("A", "C/value"):
        assert read_matrix(path, variable=name).tolist() == SMALL
    with pytest.raises(InputError, match="missing entries"):
        read_matrix(path, variable="b")


def test_hdf5s_links(path):
    with h5py.File(path.with_name("other.h5"), "w") as file:
        file["b"] = [5, 7]
    with h5py.File(path, "w") as file:
        file["run/A"] = SMALL
        file["same"], file["run/loop"] = file["run/A"], file["run"]
        file["soft"], file["latest"] = h5py.SoftLink("/run/A"), h5py.SoftLink("/run")
        file["b"] = h5py.ExternalLink("other.h5", "b")
    for name in (None, "same", "soft", "latest/A", "run/A"):
        assert read_matrix(path, variable=name, fits=is_square).tolist() == SMALL
    assert read_matrix(path, variable="b").tolist() == [5, 7]
    path.with_name("other.h5").unlink()
    with pytest.raises(InputError, match="b is a link to something missing"):
        read_matrix(path, fits=is_square)


def test_a_suitesparse_problem(path):
    problem = {
        "title": "x",
        "A": sparse.csc_array(SMALL),
        "id": 7,
        "b": [[5], [7]],
        "aux": {"c": 1},
    }
    io.savemat(path, {"Problem": problem}, appendmat=False)
    assert read_matrix(path, fits=is_square, sparse=True).toarray().tolist() == SMALL
    for name in ("Problem.b", "Problem/b"):
        assert read_matrix(path, variable=name, column=True).tolist() == [5, 7]


def test_a_large_logical_sparse_matrix(path):
    io.savemat(path, {"A": sparse.eye_array(50_000, dtype=bool, format="csc")}, appendmat=False)
    found = read_matrix(path, sparse=True)
    assert (found.shape, found.dtype, found.sum()) == ((50_000, 50_000), float, 50_000)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_mat_file_that_is_too_large_is_refused_unloaded(compressed, path, monkeypatch):
    mask = np.eye(40, dtype=bool)
    arrays = {"S": sparse.csc_array(mask), "dense": mask, "P": {"A": np.zeros((400, 400))}}
    io.savemat(path, arrays, appendmat=False, do_compression=compressed)
    monkeypatch.setattr("qfr.io.containers.MAX_ENTRIES", 1000)
    assert read_matrix(path, variable="S", sparse=True).sum() == 40
    monkeypatch.setattr(io, "loadmat", lambda *_, **__: pytest.fail("it was loaded"))
    with pytest.raises(InputError, match="dense is 40x40, past the limit"):
        read_matrix(path, variable="dense")
    monkeypatch.setattr("qfr._util.limits._ALWAYS_FREE", 0)
    monkeypatch.setattr("qfr._util.limits.memory_available", lambda: 10**6)
    with pytest.raises(InputError, match="GiB of memory"):
        read_matrix(path, variable="P.A")
