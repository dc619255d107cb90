"""Which of the user's files and variables a cell's result rests on.

A worker knows only what it was sent, and what it imports or opens. The cell's key covers the first.
For the rest, the worker lists the user's modules that it imported, and the files and environment
variables that it read. The cell is reused only while they hold what they held then. Installed
packages do not count.
"""

import hashlib
import os
import site
import sys
import sysconfig
import traceback
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import Any

#: "files" has a hash for each path, or None where there is no telling what was read.
#: "modules" has the place of each top-level module or package among them.
#: "environment" has a hash for each variable.
Sources = dict[str, dict[str, str | None]]
NO_SOURCES: Sources = {"files": {}, "modules": {}, "environment": {}}
#: These list every folder on Python's path and keep caches. Qiskit finds its plugins by stevedore.
_PACKAGE_LOADERS = (
    "importlib._bootstrap",
    "_frozen_importlib",
    "importlib.metadata",
    "importlib_metadata",
    "stevedore",
)
# Taken before `watcher` swaps the class, so that a read through it is not noted.
_read_variable = type(os.environ).__getitem__
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys")


class Watcher:
    """Notes what a worker reads, and never forgets: a module may keep it for later cells."""

    def __init__(self) -> None:
        #: Each file's size and time when it was first read.
        self.read: dict[str, Any] = {}
        self.written: set[str] = set()
        self.hash_once = cache(_hash)
        self.environment: dict[str, str | None] = {}

    def __call__(self, event: str, arguments: tuple) -> None:
        """Python calls this for each audit event. That of "open" has a path, a mode and flags."""
        if event == "exec" and getattr(arguments[0], "co_filename", "").endswith(".py"):
            self._note(arguments[0].co_filename)
        if event not in ("open", "os.listdir", "os.scandir"):
            return
        if not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        path = os.fsdecode(arguments[0])
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self.written.add(path)
        elif _is_the_users(path) and not _is_loading_packages():
            self._note(path)

    def sources(self) -> Sources:
        """All that has been read so far. Copies are walked, as hashing a file is a read too."""
        modules = {}
        for name, module in sys.modules.copy().items():
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and _is_the_users(path):
                self._note(path)
                modules[name.partition(".")[0]] = _place(name.partition(".")[0])
        # What the task itself writes, such as a log, is no input.
        written = {os.path.realpath(path) for path in self.written.copy()}
        paths = [path for path in self.read.copy() if os.path.realpath(path) not in written]
        files = {path: self._hash_as_read(path) for path in paths}
        return {"files": files, "modules": modules, "environment": self.environment.copy()}

    def _note(self, path: str) -> None:
        if path not in self.read and _is_the_users(path):
            self.read[path] = _stamp(path)

    def _hash_as_read(self, path: str) -> str | None:
        """None if the file has changed since it was first read."""
        return self.hash_once(path) if _stamp(path) == self.read[path] else None


@cache
def watcher() -> Watcher:
    """Start to watch this process, which cannot be undone. It is for workers only."""
    sys.addaudithook(started := Watcher())

    class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
        """Python has no audit event for reading a variable."""

        def __getitem__(self, name: str) -> str:
            if name.startswith("QFR_") or _is_called_by_the_user():
                started.environment.setdefault(name, _variable_hash(name))
            return super().__getitem__(name)

    os.environ.__class__ = WatchedEnvironment
    return started


class SourceChecker:
    """Compares saved cells' sources with the files as they are now, reading each once."""

    def __init__(self) -> None:
        self._hash, self._place = cache(_hash), cache(_place)

    def change(self, sources: Sources) -> str | None:
        """What is no longer as it was, if anything."""
        for name, place in sources["modules"].items():
            if self._place(name) not in (place, None):
                return f"the module {name} now comes from {self._place(name)}"
        for path, before in sources["files"].items():
            if self._hash(path) != before:
                return f"{path} has changed"
        for name, before in sources["environment"].items():
            if _variable_hash(name) != before:
                return f"the environment variable {name} has changed"
        return None


def _hash(path: str) -> str:
    """Of a file's bytes, or of the names in a folder. A missing file may yet appear."""
    try:
        if Path(path).is_dir():
            names = sorted(entry.name for entry in Path(path).iterdir())
            return hashlib.sha256(repr(names).encode()).hexdigest()[:16]
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return "unreadable"
    return "missing"


def _variable_hash(name: str) -> str:
    """A hash, as the value may be a secret. This reads past a watched environment."""
    value = _read_variable(os.environ, name) if name in list(os.environ) else None
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _stamp(path: str) -> tuple[int, int] | None:
    """A file's size and the time of its last change; None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _place(module: str) -> str | None:
    """Where this process gets a top-level module from, without importing it."""
    try:
        spec = find_spec(module)
    except ValueError:  # __main__
        return None
    if spec is None:
        return None
    return spec.origin or next(iter(spec.submodule_search_locations or ()), None)


def _is_loading_packages() -> bool:
    """Whether a read is on behalf of an import or a search for plugins, and not of the user."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        if str(frame.f_globals.get("__name__")).startswith(_PACKAGE_LOADERS):
            return True
        if _is_the_users_code(frame):
            return False
    return False


def _is_called_by_the_user() -> bool:
    """Whether the caller's caller, past `os.getenv` and the like, is the user's code."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(2)))
    passed_over = ("os", "collections.abc", "_collections_abc")
    caller = next((f for f in frames if f.f_globals.get("__name__") not in passed_over), None)
    return caller is not None and _is_the_users_code(caller)


def _is_the_users_code(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    return not path.startswith("<frozen") and _is_the_users(path)


def _is_the_users(path: str) -> bool:
    """Whether a path lies outside of all that is installed."""
    whole = os.path.abspath(path) + os.sep  # noqa: PTH100 (a link in a library is the library's)
    return not whole.startswith(_installed()) and f"{os.sep}__pycache__{os.sep}" not in whole


@cache
def _installed() -> tuple[str, ...]:
    """The folders of Python, its packages, qfr and the system."""
    python = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders = [*python, Path(__file__).parents[1], *_SYSTEM_FOLDERS]
    return tuple(f"{folder}{os.sep}" for folder in folders)
