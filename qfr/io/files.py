"""Opening users' files: clear errors on the way in, atomic replacement on the way out."""

import os
import platform
import re
import shutil
import uuid
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import psutil

from qfr.errors import InputError, SkippedFileWarning, about

PathLike = str | os.PathLike[str]
# Marks this machine's partial files. Another that shares the folder may still be writing its own.
_HOST = zlib.crc32(platform.node().encode())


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


@contextmanager
def library_errors(kind: str) -> Iterator[None]:
    """Report an error inside as a damaged file of this `kind`.

    Other libraries' parsers raise all kinds of exception, so all are caught.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"is a truncated or damaged {kind} ({str(error)[:80]})") from error


def require_writable(path: PathLike) -> None:
    """Refuse a bad destination before the work that would fill it."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if target.exists() and not target.is_file():  # replacing would destroy it
        raise InputError(f"{path}: is a device or a pipe; give the name of a file")
    if target.is_symlink():
        target = target.resolve()  # `replacing` writes beside the file that it leads to
    if not target.parent.is_dir():
        raise InputError(f"{path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write in {target.parent}")
    # Replacing a file needs no right to write to it, so the system would not object.
    if target.exists() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise InputError(f"{path}: is read-only; make it writable, or give another name")


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole.

    Most Linux file systems let it have no name while it is written, so that a killed process all
    but never leaves a part. Elsewhere it leaves a hidden file, which goes when any file in that
    folder is next replaced.
    """
    require_writable(path)
    target = Path(path).resolve()
    partial = target.with_name(f".{_HOST}-{os.getpid()}-{uuid.uuid4().hex}.partial")
    try:
        unnamed = _unnamed_file(target.parent)
        with unnamed or partial.open("w+b") as file:
            if target.exists():
                _remove_abandoned(target.parent)
                # The new file keeps the old one's permissions.
                os.chmod(file.fileno() if unnamed else partial, target.stat().st_mode)  # noqa: PTH101
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                _give_name(file, partial)
        partial.replace(target)
    except OSError as error:
        cause = f"{path} could not be written ({error.strerror or error}), and is as it was"
        raise OSError(error.errno, cause) from error
    finally:
        partial.unlink(missing_ok=True)


def _unnamed_file(folder: Path) -> BinaryIO | None:
    """An open file in `folder` that vanishes unless it is given a name, if the system has such."""
    try:
        return os.fdopen(os.open(folder, os.O_TMPFILE | os.O_RDWR, 0o666), "w+b")
    except (AttributeError, OSError):  # not Linux, or a file system that has none
        return None


def _give_name(file: BinaryIO, path: Path) -> None:
    """Make an `_unnamed_file` appear at `path`, by a link or else as a copy."""
    try:
        # /proc holds a symbolic link to the file, which os.link follows only if it is given some
        # src_dir_fd. That is otherwise unused, as the path is absolute.
        os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:  # no /proc, or no hard links
        file.seek(0)
        with path.open("wb") as copy:
            path.chmod(os.fstat(file.fileno()).st_mode)
            shutil.copyfileobj(file, copy)
            copy.flush()
            os.fsync(copy.fileno())


def _remove_abandoned(folder: Path) -> None:
    """Delete the partial files of processes that have ended. They may hold people's pictures."""
    for entry in folder.glob(".*.partial"):
        # The names are those of `replacing`. Version 0.2's name no host or process, and all go.
        pattern = rf"\.(?:{_HOST}-(?P<pid>\d{{1,9}})-)?[0-9a-f]{{32}}\.partial"
        ours = re.fullmatch(pattern, entry.name)
        if ours and not (ours["pid"] and psutil.pid_exists(int(ours["pid"]))):
            with suppress(OSError):
                entry.unlink()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as file:
        file.write(text.encode())


def require_version(header: dict[str, Any], name: str, newest: int) -> None:
    """Refuse a stored file from a later qfr.

    Another format altogether is a ValueError, which callers report as they do any other damage.
    """
    if header["format"] != name:
        raise ValueError(header["format"])
    if header["version"] > newest:
        raise InputError(
            f"has format version {header['version']}, and qfr reads up to {newest}; upgrade qfr"
        )


def folder_entries(folder: PathLike) -> list[Path]:
    """A folder's visible entries in natural order: s2 before s10."""
    try:
        entries = sorted(Path(folder).iterdir(), key=_natural_order)
    except FileNotFoundError as error:
        raise InputError(f"{folder}: no such folder") from error
    except OSError as error:
        raise InputError(f"{folder}: cannot be read as a folder ({error.strerror})") from error
    hidden = [entry for entry in entries if entry.name.startswith((".", "__MACOSX"))]
    for entry in hidden:
        skip(entry, "it is hidden")
    return [entry for entry in entries if entry not in hidden]


def shown_name(name: str) -> str:
    """A file's or folder's name as a label. Refuses one that cannot be printed or stored."""
    if re.search(r"[\ud800-\udfff]", name):
        raise InputError(f"the name {os.fsencode(name)!r} is not valid UTF-8; rename it")
    if re.search(r"[\x00-\x1f\x7f\x85\u2028\u2029]", name):
        raise InputError(f"the name {name!r} has a line break or a control character; rename it")
    return name


def skip(path: Path, reason: str) -> None:
    """Say that a folder's entry was passed over."""
    warnings.warn(f"skipped {path}: {reason}", SkippedFileWarning, stacklevel=3)


def _natural_order(path: Path) -> tuple[str, str]:
    """A key that ignores case, and pads numbers with zeros so that they sort by value."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name
