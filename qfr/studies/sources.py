"""Which of the user's files and variables a cell's result rests on.

A cell's key (`cells.py`) covers what its worker is sent. This module covers what the worker then
reads by itself. In the worker, a `Watcher` lists the user's modules that were imported, and the
files and environment variables that were read. The list is saved with the cell. On a later run, a
`SourceChecker` lets the cell be reused only if none of them has changed. Installed packages do not
count.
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

#: "files" has a hash for each path, or None if the file changed while the worker ran.
#: "modules" has the location of each of the user's top-level modules and packages.
#: "environment" has a hash for each environment variable.
Sources = dict[str, dict[str, str | None]]
NO_SOURCES: Sources = {"files": {}, "modules": {}, "environment": {}}
# What these modules read is ignored: they list every folder on Python's path, and keep caches.
# Qiskit finds its plugins with stevedore.
_PACKAGE_LOADERS = (
    "importlib._bootstrap",
    "_frozen_importlib",
    "importlib.metadata",
    "importlib_metadata",
    "stevedore",
)
# The plain way to read os.environ, which a Watcher does not see.
_read_variable = type(os.environ).__getitem__
_SYSTEM_FOLDERS = ("/dev", "/etc", "/proc", "/sys")


class Watcher:
    """An audit hook (see `sys.addaudithook`) that records what a worker process reads.

    It is not cleared between cells, since a module may keep what it read for the next one.
    """

    def __init__(self) -> None:
        #: For each path that was read, its `_size_and_time` at the first read.
        self.first_reads: dict[str, tuple[int, int] | None] = {}
        self.written: set[str] = set()
        self.environment: dict[str, str | None] = {}
        self._cached_hash = cache(_path_hash)

    def __call__(self, event: str, arguments: tuple) -> None:
        """Python calls this for each audit event. An "open" has a path, a mode and flags."""
        if event == "exec" and getattr(arguments[0], "co_filename", "").endswith(".py"):
            self._record_read(arguments[0].co_filename)
        if event not in ("open", "os.listdir", "os.scandir"):
            return
        if not isinstance(arguments[0], str | bytes | os.PathLike):  # a file descriptor
            return
        path = os.fsdecode(arguments[0])
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            self.written.add(path)
        elif _is_user_path(path) and not _is_loading_packages():
            self._record_read(path)

    def sources(self) -> Sources:
        """All that has been read so far."""
        # The loops are over copies, because the hook goes on adding entries meanwhile.
        modules = {}
        for name, module in sys.modules.copy().items():
            # Asking a lazy module for an attribute could make it import something.
            path = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(path, str) and _is_user_path(path):
                self._record_read(path)
                top_level = name.partition(".")[0]
                modules[top_level] = _module_location(top_level)
        # What the task itself writes, such as a log, is no input.
        written = {os.path.realpath(path) for path in self.written.copy()}
        paths = [path for path in self.first_reads.copy() if os.path.realpath(path) not in written]
        files = {path: self._hash_as_read(path) for path in paths}
        return {"files": files, "modules": modules, "environment": self.environment.copy()}

    def _record_read(self, path: str) -> None:
        if path not in self.first_reads and _is_user_path(path):
            self.first_reads[path] = _size_and_time(path)

    def _hash_as_read(self, path: str) -> str | None:
        """The hash of what was read; None if the file has changed since, so that none matches."""
        if _size_and_time(path) != self.first_reads[path]:
            return None
        return self._cached_hash(path)


@cache
def start_watching() -> Watcher:
    """This process's one Watcher. An audit hook cannot be removed, so this is for workers."""
    watcher = Watcher()
    sys.addaudithook(watcher)

    class WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
        """Python has no audit event for reading a variable."""

        def __getitem__(self, name: str) -> str:
            if name.startswith("QFR_") or _is_read_by_user_code():
                watcher.environment.setdefault(name, _variable_hash(name))
            return super().__getitem__(name)

    os.environ.__class__ = WatchedEnvironment
    return watcher


class SourceChecker:
    """Compares saved cells' sources with the files as they are now, reading each once."""

    def __init__(self) -> None:
        self._hash, self._location = cache(_path_hash), cache(_module_location)

    def first_change(self, sources: Sources) -> str | None:
        """A phrase that names something that has changed; None if nothing has."""
        for name, before in sources["modules"].items():
            now = self._location(name)
            if now is not None and now != before:
                return f"the module {name} now comes from {now}"
        for path, before in sources["files"].items():
            if self._hash(path) != before:
                return f"{path} has changed"
        for name, before in sources["environment"].items():
            if _variable_hash(name) != before:
                return f"the environment variable {name} has changed"
        return None


def _path_hash(path: str) -> str:
    """A hash of a file's bytes, or of the names in a folder; or else "missing" or "unreadable"."""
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
    """A hash of an environment variable, whose value is not saved because it may be a secret."""
    # `name in os.environ` would read the variable through the watched class, and so recurse.
    value = _read_variable(os.environ, name) if name in list(os.environ) else None
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def _size_and_time(path: str) -> tuple[int, int] | None:
    """A file's size and the time of its last change; None if there is no such file."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_size, status.st_mtime_ns


def _module_location(module: str) -> str | None:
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
        if _is_user_code(frame):
            return False
    return False


def _is_read_by_user_code() -> bool:
    """Whether it is the user's code that reads os.environ, directly or through `os.getenv`."""
    # Frame 0 is this function, and frame 1 is WatchedEnvironment.__getitem__.
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(2)))
    wrappers = ("os", "collections.abc", "_collections_abc")
    caller = next((f for f in frames if f.f_globals.get("__name__") not in wrappers), None)
    return caller is not None and _is_user_code(caller)


def _is_user_code(frame: FrameType) -> bool:
    path = frame.f_code.co_filename
    return not path.startswith("<frozen") and _is_user_path(path)


def _is_user_path(path: str) -> bool:
    """Whether a path lies outside of all that is installed."""
    # Links are not resolved, since an installed package may consist of links to a cache.
    absolute = os.path.abspath(path) + os.sep  # noqa: PTH100
    if f"{os.sep}__pycache__{os.sep}" in absolute:
        return False
    return not absolute.startswith(_installed_folders())


@cache
def _installed_folders() -> tuple[str, ...]:
    """The folders of Python, its packages, qfr and the system."""
    python = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders = [*python, Path(__file__).parents[1], *_SYSTEM_FOLDERS]
    return tuple(f"{folder}{os.sep}" for folder in folders)
