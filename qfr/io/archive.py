"""The container of qfr's stored files that hold arrays: an .npz file with a JSON header.

`write_arrays` stores named arrays, and `write_archive` any nesting of values on top of that.
Neither needs pickle.
"""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any, BinaryIO
from zipfile import BadZipFile, ZipFile

import numpy as np

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.files import PathLike, reading, replacing, require_version

Arrays = dict[str, np.ndarray]

# The best ratio that zip's compression can reach. A member that claims more is damaged.
_MAX_COMPRESSION = 1032
# What unpacking a damaged archive raises, and what using an inconsistent content does.
_UNREADABLE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_INCONSISTENT = (ValueError, LookupError, TypeError, AttributeError)


def write_arrays(
    path: PathLike, name: str, version: int, header: dict, arrays: Arrays, *, compress: bool
) -> None:
    """Write named arrays and a header of plain JSON values atomically, in the format `name`."""
    text = json.dumps({"format": name, "version": version} | header)
    members: dict[str, Any] = {"header": text, **arrays}
    save = np.savez_compressed if compress else np.savez
    # In memory first, as NumPy 2.0 leaves its zip file open when a write fails.
    save(archive := BytesIO(), **members)
    with replacing(path) as file:
        file.write(archive.getbuffer())


@contextmanager
def read_arrays(path: PathLike, name: str, newest: int) -> Iterator[tuple[dict, Arrays]]:
    """The header and arrays that `write_arrays` stored, in a version up to `newest`.

    An error such as a KeyError inside the caller's `with` block is reported as damage to the file.
    """
    with reading(path) as file:
        try:
            arrays = _verified_members(file)
            # A header is UTF-8 bytes or NumPy's UTF-32 text, and `json` tells them apart.
            header = json.loads(arrays.pop("header").tobytes())
            require_version(header, name, newest)
            yield header, arrays
        except InputError:
            raise
        except (*_UNREADABLE, *_INCONSISTENT) as error:
            raise InputError(f"is no {name} file, or is damaged") from error


def write_archive(path: PathLike, name: str, version: int, content: Mapping[str, Any]) -> None:
    """Write nested values. An object of any other type, such as a vertex's label, becomes text."""
    found: list[np.ndarray] = []
    header = {"content": _encoded(content, found)}
    arrays = {f"arr_{index}": array for index, array in enumerate(found)}
    write_arrays(path, name, version, header, arrays, compress=True)


@contextmanager
def read_archive(path: PathLike, name: str, newest: int) -> Iterator[dict[str, Any]]:
    """What `write_archive` was given, read as by `read_arrays`."""
    with read_arrays(path, name, newest) as (header, arrays):
        yield _decoded(header["content"], arrays)


def _verified_members(file: BinaryIO) -> Arrays:
    """Every array. Each is read whole first, so that its checksum is tested before it is parsed."""
    with ZipFile(file) as archive:
        members = archive.infolist()
        if any(member.file_size > _MAX_COMPRESSION * member.compress_size for member in members):
            raise BadZipFile("impossible size")
        require_memory(2 * sum(member.file_size for member in members), "this file")
        return {
            member.filename.removesuffix(".npy"): np.lib.format.read_array(
                BytesIO(archive.read(member)), allow_pickle=False
            )
            for member in members
        }


def _encoded(item: Any, arrays: list[np.ndarray]) -> Any:
    """`item` as JSON, with a type that JSON lacks written as {"type": content}.

    An array is appended to `arrays`, and written as its place there.
    """
    if isinstance(item, bytes):
        return {"bytes": _encoded(np.frombuffer(item, np.uint8), arrays)}
    if isinstance(item, np.ndarray) and item.dtype.kind != "O":
        arrays.append(item)
        return {"array": len(arrays) - 1}
    if isinstance(item, np.ndarray | np.generic):
        item = item.tolist()
    if isinstance(item, Mapping):
        return {"items": [[_encoded(part, arrays) for part in pair] for pair in item.items()]}
    if isinstance(item, list | tuple):
        entries = [_encoded(entry, arrays) for entry in item]
        return entries if isinstance(item, list) else {"tuple": entries}
    if isinstance(item, complex):
        return {"complex": repr(item)}
    if isinstance(item, float) and not math.isfinite(item):
        return {"float": repr(item)}
    return item if item is None or isinstance(item, str | int | float) else repr(item)


def _decoded(item: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    """The inverse of `_encoded`."""
    match item:
        case list():
            return [_decoded(entry, arrays) for entry in item]
        case {"items": pairs}:
            return dict(_decoded(pairs, arrays))
        case {"tuple": entries}:
            return tuple(_decoded(entries, arrays))
        case {"array": index}:
            return arrays[f"arr_{index}"]
        case {"bytes": array}:
            return _decoded(array, arrays).tobytes()
        case {"complex": text}:
            return complex(text)
        case {"float": text}:
            return float(text)
    return item
