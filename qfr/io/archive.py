"""Nested values with arrays in them, as one .npz file that needs no pickle."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from zipfile import BadZipFile

import numpy as np

from qfr._util.limits import require_memory
from qfr.errors import InputError
from qfr.io.files import PathLike, reading, replacing, require_version

_DAMAGE = (ValueError, LookupError, TypeError, OSError, EOFError, RecursionError, AttributeError)


def write_archive(path: PathLike, name: str, version: int, content: Mapping[str, Any]) -> None:
    """Write atomically. An object of any other type, such as a vertex's label, becomes text."""
    arrays: list[np.ndarray] = []
    header = {"format": name, "version": version, "content": _encoded(content, arrays)}
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as file:
        np.savez_compressed(file, *arrays, header=text)


@contextmanager
def read_archive(path: PathLike, name: str, newest: int) -> Iterator[dict[str, Any]]:
    """What `write_archive` was given. If the block cannot make sense of it, it is damaged."""
    with reading(path) as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                assert arrays.zip is not None
                require_memory(sum(part.file_size for part in arrays.zip.infolist()), "this file")
                header = json.loads(arrays["header"].tobytes())
                require_version(header, name, newest)
                yield _decoded(header["content"], arrays)
        except InputError:
            raise
        except (*_DAMAGE, BadZipFile, zlib.error) as error:
            raise InputError(f"is no {name} file, or is damaged") from error


def _encoded(item: Any, arrays: list[np.ndarray]) -> Any:
    """JSON in which a dictionary of one entry names the type of whatever JSON lacks."""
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
