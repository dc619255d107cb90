"""Files that store arrays as such: NumPy's, MATLAB's, Octave's text, HDF5 and Matrix Market.

Each format lists its variables with their shapes. One is chosen, and its size is checked before it
is loaded. Nothing is unpickled.
"""

import math
import os
import re
import struct
import textwrap
import warnings
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from qfr._util.limits import require_memory
from qfr._util.validation import BYTES_PER_ENTRY, MAX_ENTRIES
from qfr.errors import InputError
from qfr.io.files import library_errors
from qfr.io.layout import Fits
from qfr.io.matrix_market import parse_matrix_market
from qfr.io.notes import shape_text
from qfr.io.text import HEAD_BYTES, read_text

CONTAINERS = ("npy", "npz", "mat", "octave", "hdf5")
HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
# NumPy's codes for the kinds of number: Boolean, signed, unsigned, float and complex.
_NUMERIC_KINDS = "biufc"
# How the names of MATLAB's numeric classes start.
_MATLAB_NUMERIC = ("double", "single", "logical", "sparse", "int", "uint")
# The type of a compressed variable in a .mat file, which MATLAB calls miCOMPRESSED.
_MAT_COMPRESSED = 15


class _Variable(NamedTuple):
    """An array that a file holds, and that has not been loaded yet."""

    shape: tuple[int, ...]
    load: Callable[[], Any]
    sparse: bool = False


def load_array(
    file: BinaryIO, kind: str, variable: str | None = None, fits: Fits | None = None
) -> tuple[Any, list[str]]:
    """An array or sparse matrix from a file in the format `kind`, and a note of its name.

    It is the one called `variable`, or else the file's only array, or the only one that `fits`.
    """
    if kind == "mtx":
        return parse_matrix_market(read_text(file)), []
    if kind == "npy":
        require_memory(os.fstat(file.fileno()).st_size, "reading it")
        with library_errors(".npy file, or holds Python objects"):
            # Mapped, so that the caller can check its shape before it is read.
            return npy.open_memmap(file.name, "r"), []
    quietly = warnings.catch_warnings(action="ignore")
    with library_errors(f".{kind} file"), quietly, ExitStack() as opened:
        file.seek(512)  # where MATLAB 7.3 starts its HDF5
        if kind == "hdf5" or (kind == "mat" and file.read(8) == HDF5_SIGNATURE):
            import h5py

            # It is opened by name, as a link to another file is relative to this one.
            found = _hdf5(opened.enter_context(h5py.File(file.name, locking=False)), variable)
        elif kind == "mat":
            found = _mat_listing(file)
            is_listed = variable in found if variable else _usable(found, fits)
            if not is_listed:  # it may be inside a struct
                found |= _mat_with_structs(file)
        else:
            found = _npz(file) if kind == "npz" else _octave(file)
        listing = {name: f"{name} ({shape_text(array.shape)})" for name, array in found.items()}
        name = chosen_name(listing, _usable(found, fits) or _usable(found, None), variable)
        shape, load, sparse = found[name]
        # A sparse matrix needs at least an entry for each row or column.
        entries = max(shape) if sparse else math.prod(shape)
        if entries > MAX_ENTRIES:
            size = shape_text(shape)
            raise InputError(f"{name} is {size}, past the limit of {MAX_ENTRIES:,} entries")
        require_memory(BYTES_PER_ENTRY * entries, name)
        array = load()
        if hasattr(array, "check_format"):  # a damaged index would crash SciPy later
            array.check_format(full_check=True)
    return array, [f"variable {name}"] if name else []


def _usable(found: dict[str, _Variable], fits: Fits | None) -> list[str]:
    """The names of the arrays that fit. Single numbers count only if there is nothing else."""
    arrays = [name for name in found if math.prod(found[name].shape) > 1] or list(found)
    return [name for name in arrays if not fits or fits(found[name].shape)]


def chosen_name(listing: Mapping[str, str], fitting: list[str], variable: str | None) -> str:
    """The `variable` that the user gave, or else the only name that is `fitting`.

    `listing` has every name in the file, with the words that describe it in a refusal.
    """
    if variable is None and len(fitting) == 1:
        return fitting[0]
    if not listing:
        raise InputError("holds no array of numbers, unless in a cell or an object")
    held = textwrap.shorten(", ".join(listing.values()), 160, placeholder=" ...")
    if variable is None:
        raise InputError(f"holds {held}; name one with variable (--variable)")
    # HDF5 writes a path as /run/A, and MATLAB a struct's field as Problem.A.
    for name in (variable, variable.lstrip("/"), variable.replace(".", "/")):
        if name in listing:
            return name
    raise InputError(f"has no variable {variable!r}, only {held}")


def _npz(file: BinaryIO) -> dict[str, _Variable]:
    archive: Any = np.lib.npyio.NpzFile(file, allow_pickle=False)
    if {"format", "shape", "data"} <= set(archive.files):  # as scipy.sparse.save_npz writes
        from scipy.sparse import load_npz

        require_memory(sum(part.file_size for part in archive.zip.infolist()), "reading it")
        load = partial(load_npz, file.name)
        return {"": _Variable(tuple(archive["shape"].tolist()), load, sparse=True)}
    found = {}
    for name in archive.files:
        with archive.zip.open(f"{name}.npy") as member:
            if npy.read_magic(member) == (1, 0):
                shape, _, dtype = npy.read_array_header_1_0(member)
            else:
                shape, _, dtype = npy.read_array_header_2_0(member)
        if dtype.kind in _NUMERIC_KINDS:
            found[name] = _Variable(shape, partial(archive.__getitem__, name))
    return found


def _octave(file: BinaryIO) -> dict[str, _Variable]:
    """In Octave's text, each variable is comments that give its name, type and size, then rows."""
    found = {}
    for block in re.split(r"(?m)^(?=[#%] name: )", read_text(file))[1:]:
        fields = dict(re.findall(r"(?m)^[#%] (\w+): (.*\S)", block))
        # A scalar states no size. An array with "ndims" is listed only to be refused by name.
        shape = int(fields.get("rows", fields.get("ndims", 1))), int(fields.get("columns", 1))
        if fields["name"] in found:
            raise InputError(f"holds two variables called {fields['name']}")
        if "string" not in fields["type"]:
            load = partial(_octave_matrix, block, fields, shape)
            found[fields["name"]] = _Variable(shape, load, sparse="nnz" in fields)
    return found


def _octave_matrix(block: str, fields: dict[str, str], shape: tuple[int, int]) -> Any:
    from scipy.sparse import coo_array

    name, kind = fields["name"], fields["type"]
    if "ndims" in fields or not re.fullmatch(r"(sparse |float |complex )*(matrix|scalar)", kind):
        raise InputError(f"{name} is of Octave's type {kind!r}, or not 2-D; save it with -v7")
    # Octave writes a complex number as (1,2), which becomes (1+2j).
    lines = re.sub(r",([^,]*)\)", r"+\1j)", block).splitlines()
    values = np.loadtxt(lines, complex if "complex" in kind else float, ("#", "%"), ndmin=2)
    # A sparse matrix has a line for each entry: its row and column, from 1, and its value.
    sparse = "nnz" in fields
    if values.shape != ((int(fields["nnz"]), 3) if sparse else shape):
        raise InputError(f"{name} does not have the size that its comments state")
    if not sparse:
        return values
    rows, columns = values[:, :2].real.astype(int).T - 1
    return coo_array((values[:, 2], (rows, columns)), shape)


def _mat_listing(file: BinaryIO) -> dict[str, _Variable]:
    """The arrays of a .mat file that can be listed unloaded, which are those outside structs."""
    from scipy.io import loadmat, whosmat

    def load(name: str) -> Any:
        return loadmat(file, variable_names=[name])[name]

    try:
        listing = whosmat(file)
    except TypeError:  # the file holds one of MATLAB's objects
        return {}
    found, sizes = {}, _mat_variable_sizes(file)
    for at, (name, shape, kind) in enumerate(listing):
        if kind.startswith(_MATLAB_NUMERIC) and not name.startswith("__"):
            # SciPy lists any logical matrix as "logical". A dense one takes a byte for each entry.
            sparse = kind == "sparse" or (kind == "logical" and sizes[at] < math.prod(shape))
            found[name] = _Variable(shape, partial(load, name), sparse)
    return found


def _mat_variable_sizes(file: BinaryIO) -> list[int]:
    """The bytes that each variable of a .mat file takes once unpacked. Version 4 states none.

    After the file's header, each variable starts with a tag: its type and its size. A compressed
    one holds another such tag.
    """
    from scipy.io.matlab import matfile_version

    if matfile_version(file)[0] == 0:
        return []
    file.seek(126)  # the header's last two bytes give the byte order
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    sizes = []
    while start := file.read(tag.size):
        kind, size = tag.unpack(start)
        end = file.tell() + size
        if kind == _MAT_COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(file.read(HEAD_BYTES), tag.size))
        sizes.append(size)
        file.seek(end)
    return sizes


def _mat_with_structs(file: BinaryIO) -> dict[str, _Variable]:
    """Every array, with those in structs, which takes loading the whole file."""
    from scipy.io import loadmat

    found = {}

    def visit(name: str, value: Any) -> None:
        if value.dtype.names and value.size == 1:  # a struct
            for field in value.dtype.names:
                if hasattr(inner := value[field].item(), "dtype"):
                    visit(f"{name}/{field}", inner)
        elif value.dtype.kind in _NUMERIC_KINDS:
            found[name] = _Variable(value.shape, lambda: value, sparse=hasattr(value, "tocsr"))

    unpacked = sum(_mat_variable_sizes(file)) or os.fstat(file.fileno()).st_size
    require_memory(2 * unpacked, "reading it")  # as stored, and as arrays
    for name, value in loadmat(file).items():
        if not name.startswith("__") and type(value).__name__ != "MatlabOpaque":
            visit(name, value)
    return found


def _hdf5(root: Any, variable: str | None) -> dict[str, _Variable]:
    """The arrays of an HDF5 file by their paths, each once however many links lead to it."""
    import h5py

    found, seen = {}, set()

    def visit(name: str, item: Any) -> None:
        if item is None:
            raise InputError(f"{name} is a link to something missing; name an array (--variable)")
        if item in seen or name.startswith("#"):  # MATLAB keeps the content of cells in #refs#
            return
        seen.add(item)
        if "pandas_type" in item.attrs or "pandas_type" in item.parent.attrs:
            raise InputError("is pandas's own store, which splits a table; save it with to_csv")
        if "MATLAB_sparse" in item.attrs:
            shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
            found[name] = _Variable(shape, partial(_hdf5_sparse, item, shape), sparse=True)
        elif isinstance(item, h5py.Group):
            for key in item:
                visit(f"{name}/{key}".lstrip("/"), item.get(key))
        elif getattr(item, "shape", None) is not None and "MATLAB_empty" not in item.attrs:
            if item.dtype.kind not in _NUMERIC_KINDS and item.dtype.names != ("real", "imag"):
                return
            matlab_class = np.bytes_(item.attrs.get("MATLAB_class", "double")).decode()
            if "MATLAB_class" not in item.attrs and "OCTAVE_NEW_FORMAT" not in item.parent.attrs:
                found[name] = _Variable(item.shape, lambda: _hdf5_values(item))
            elif matlab_class.startswith(_MATLAB_NUMERIC):
                # MATLAB and Octave store an array with its axes reversed.
                found[name] = _Variable(item.shape[::-1], lambda: _hdf5_values(item).T)

    if variable and isinstance(named := root.get(variable), h5py.Dataset):
        visit(variable.lstrip("/"), named)
    else:
        visit("", root)
    return found


def _hdf5_values(data: Any) -> np.ndarray:
    """A dataset's numbers, unpacked as netCDF's conventions say."""
    if data.external or data.is_virtual:
        raise InputError(f"keeps the values of {data.name} in another file; copy them into it")
    values, attributes = np.asarray(data[()]), data.attrs
    if data.dtype.names:
        return values["real"] + 1j * values["imag"]
    for mark in ("_FillValue", "missing_value"):
        if mark in attributes and np.isin(values, attributes[mark]).any():
            raise InputError(f"{data.name} has missing entries, marked by its {mark}")
    if values.dtype.kind == "i" and np.bytes_(attributes.get("_Unsigned", "")).lower() == b"true":
        values = values.astype(f"u{values.dtype.itemsize}")
    if "scale_factor" in attributes or "add_offset" in attributes:
        scale, offset = attributes.get("scale_factor", 1), attributes.get("add_offset", 0)
        return values * np.asarray(scale, float).item() + np.asarray(offset, float).item()
    return values


def _hdf5_sparse(group: Any, shape: tuple[int, int]) -> Any:
    """MATLAB's sparse matrix: values in "data", their rows in "ir", and column starts in "jc"."""
    from scipy.sparse import csc_array

    if "data" not in group:
        return csc_array(shape)
    # Each entry has a value and a row's number.
    require_memory(2 * BYTES_PER_ENTRY * group["data"].size, "reading it")
    return csc_array(tuple(_hdf5_values(group[part]) for part in ("data", "ir", "jc")), shape=shape)
