"""Opening users' files: clear errors on the way in, atomic replacement on the way out."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from qfr.errors import InputError, about

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Open `path`, and name it in any InputError raised while it is read."""
    with about(path):
        try:
            file = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise InputError(f"cannot be read ({error.strerror})") from error
        with file:
            yield file


def require_writable(path: PathLike) -> None:
    """Refuse a bad destination before the work that would fill it."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write in {target.parent}")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole."""
    require_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("w+b") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
