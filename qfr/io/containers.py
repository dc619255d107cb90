"""Binary files of named arrays: .npy, .npz, .mat, HDF5, and the sheets of a workbook."""

import math
import os
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from qfr._util.limits import require_memory
from qfr._util.validation import MAX_ENTRIES
from qfr.errors import InputError
from qfr.io.cells import Row, is_number
from qfr.io.layout import Fits
from qfr.io.notes import sized
from qfr.io.sheets import Sheet, trimmed

CONTAINERS = ("npy", "npz", "mat", "hdf5")
HDF5 = b"\x89HDF\r\n\x1a\n"
_NUMERIC = ("double", "single", "logical", "sparse", "int", "uint")
_MAX_WORKBOOK_BYTES = 2**29
_LISTED = 8


class _Variable(NamedTuple):
    shape: tuple[int, ...]
    load: Callable[[], Any]
    sparse: bool = False


def load_array(
    file: BinaryIO, kind: str, variable: str | None = None, fits: Fits | None = None
) -> tuple[Any, list[str]]:
    """An array or sparse matrix, and a note of its name. Never unpickles.

    It is the one called `variable`, or else the file's only array, or the only one that `fits`.
    """
    if kind == "npy":
        return _npy(file), []
    with _library_errors(kind):
        in_hdf5 = kind == "hdf5" or file.read(520)[512:] == HDF5
        file.seek(0)
        found = _hdf5(file) if in_hdf5 else _npz(file) if kind == "npz" else _mat(file)
        if not found and kind == "mat":
            raise InputError(
                "holds no array of numbers; if it is in a struct or a cell, save it on its own"
            )
        shapes = {name: one.shape for name, one in found.items()}
        arrays = [name for name, shape in shapes.items() if math.prod(shape) > 1] or list(shapes)
        fitting = [name for name in arrays if len(arrays) == 1 or not fits or fits(shapes[name])]
        name = _chosen({n: f"{n} ({sized(s)})" for n, s in shapes.items()}, fitting, variable)
        shape, load, sparse = found[name]
        if (entries := max(shape) if sparse else math.prod(shape)) > MAX_ENTRIES:
            raise InputError(f"{name} is {sized(shape)}, past the limit of {MAX_ENTRIES:,} entries")
        require_memory(16 * entries, name)
        array = load()
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)
    return array, [f"variable {name}"] * bool(name)


def load_sheet(file: BinaryIO, variable: str | None = None) -> tuple[Sheet, list[str]]:
    """The sheet called `variable` of an Excel workbook, or else the only one with numbers."""
    from openpyxl import load_workbook

    with _library_errors("xlsx"):
        size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        if size > _MAX_WORKBOOK_BYTES:
            raise InputError(f"unpacks to more than the limit of {_MAX_WORKBOOK_BYTES >> 20} MiB")
        require_memory(8 * size, "reading it")
        sheets = {}
        for page in load_workbook(file, read_only=True, data_only=True).worksheets:
            page.reset_dimensions()  # some programs state too small a range
            lines = enumerate(page.iter_rows(values_only=True), 1)
            rows = (
                Row(n, trimmed(["" if v is None else str(v).strip() for v in row]))
                for n, row in lines
            )
            sheets[page.title] = [row for row in rows if row.cells]
    filled = [name for name, rows in sheets.items() if rows]
    numeric = [name for name in filled if any(map(is_number, sheets[name][-1].cells))]
    name = _chosen({name: name for name in sheets}, numeric or filled, variable)
    return Sheet(sheets[name]), [f"sheet {name}"]


def _chosen(listing: Mapping[str, str], fitting: list[str], variable: str | None) -> str:
    if variable is None and len(fitting) == 1:
        return fitting[0]
    if variable is not None and (name := variable.lstrip("/")) in listing:
        return name
    if not listing:
        raise InputError("holds no array of numbers")
    held = ", ".join(list(listing.values())[:_LISTED]) + ", ..." * (len(listing) > _LISTED)
    if variable is not None:
        raise InputError(f"has no variable {variable!r}, only {held}")
    raise InputError(f"holds {held}; name one with variable (--variable)")


@contextmanager
def _library_errors(kind: str) -> Iterator[None]:
    """These libraries raise errors of almost every type for a damaged file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        objects = ", or holds Python objects" * kind.startswith("np")
        raise InputError(f"is a damaged .{kind} file{objects} ({str(error)[:80]})") from error


def _npy(file: BinaryIO) -> np.ndarray:
    """Mapped, so that its shape can be checked before it is read."""
    if (size := os.fstat(file.fileno()).st_size) > 16 * MAX_ENTRIES + 2**16:
        raise InputError(f"is {size / 2**30:.1f} GiB, past the limit of {MAX_ENTRIES:,} entries")
    require_memory(size, "reading it")
    with _library_errors("npy"):
        return np.lib.format.open_memmap(file.name, "r")


def _npz(file: BinaryIO) -> dict[str, _Variable]:
    archive, found = np.load(file, allow_pickle=False), {}
    for name in archive.files:
        with archive.zip.open(f"{name}.npy") as member:
            old = np.lib.format.read_magic(member) == (1, 0)
            read = (
                np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            )
            shape, _, dtype = read(member)
        if dtype.kind in "biufc":
            found[name] = _Variable(shape, partial(archive.__getitem__, name))
    if {"format", "shape", "data"} <= set(archive.files):
        from scipy.sparse import load_npz

        require_memory(sum(part.file_size for part in archive.zip.infolist()), "reading it")
        file.seek(0)
        return {
            "": _Variable(tuple(archive["shape"].tolist()), partial(_rewound, load_npz, file), True)
        }
    return found


def _rewound(load: Callable[[BinaryIO], Any], file: BinaryIO) -> Any:
    file.seek(0)
    return load(file)


def _mat(file: BinaryIO) -> dict[str, _Variable]:
    from scipy.io import loadmat, whosmat

    def load(name: str) -> Any:
        return _rewound(partial(loadmat, variable_names=[name]), file)[name]

    try:
        listing = whosmat(file)
    except TypeError:
        # SciPy cannot list a file that holds one of MATLAB's objects, though it can load the rest.
        listing = [
            (name, value.shape, "double" if isinstance(value, np.ndarray) else "sparse")
            for name, value in _rewound(loadmat, file).items()
            if hasattr(value, "dtype") and value.dtype.kind in "biufc"
        ]
    return {
        name: _Variable(shape, partial(load, name), kind == "sparse")
        for name, shape, kind in listing
        if kind.startswith(_NUMERIC) and not name.startswith("__")
    }


def _hdf5(file: BinaryIO) -> dict[str, _Variable]:
    """MATLAB 7.3 files are HDF5, with the axes reversed and complex numbers as pairs."""
    import h5py

    found = {}

    def numbers(data: Any) -> np.ndarray:
        if data.external or data.is_virtual:
            raise InputError(f"keeps {data.name} in another file, which qfr does not follow")
        values = data[()]
        return values["real"] + 1j * values["imag"] if data.dtype.names else values

    def sparse(group: Any, shape: tuple[int, int]) -> Any:
        from scipy.sparse import csc_array

        if "data" not in group:
            return csc_array(shape)
        require_memory(32 * group["data"].size, "reading it")
        return csc_array(tuple(numbers(group[part]) for part in ("data", "ir", "jc")), shape=shape)

    def visit(name: str, item: Any) -> None:
        matlab = np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()
        if "pandas_type" in item.attrs:
            raise InputError("is pandas's own store, which splits a table; save it with to_csv")
        hidden = name.startswith("#") or "MATLAB_sparse" in item.parent.attrs
        if hidden or "MATLAB_empty" in item.attrs or (matlab and not matlab.startswith(_NUMERIC)):
            return
        if "MATLAB_sparse" in item.attrs:
            shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
            found[name] = _Variable(shape, partial(sparse, item, shape), True)
        elif getattr(item, "shape", None) is not None and (
            item.dtype.kind in "biufc" or item.dtype.names == ("real", "imag")
        ):
            shape = item.shape[::-1] if matlab else item.shape
            found[name] = _Variable(shape, lambda: numbers(item).T if matlab else numbers(item))

    h5py.File(file, "r").visititems(visit)
    return found
