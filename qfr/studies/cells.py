"""One cell of a study: running it, and keeping its outcome on disk."""

import json
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from qfr._util.versions import versions
from qfr.errors import CheckWarning, InputError
from qfr.io.files import reading, require_version, write_text
from qfr.result import jsonable
from qfr.studies.sources import Checker, watcher

FORMAT = "qfr-study-cell"
VERSION = 2
#: "measured", "failure" and "versions", and for a watched cell "sources".
Outcome = dict[str, Any]


@dataclass(frozen=True)
class Cell:
    """One combination: `run(**arguments)`, whose row in the table starts with `inputs`.

    `key` names its file. `basis` has the hashes of code, objects and data that went into the key,
    each under the words that tell a user which has changed. A `watched` cell also rests on the
    files that its worker reads.
    """

    task: str
    run: Callable
    inputs: dict[str, Any]
    arguments: dict[str, Any]
    key: str
    basis: dict[str, str] = field(default_factory=dict)
    watched: bool = False
    built_in: bool = False


def run_cell(cell: Cell) -> Outcome:
    """The cell's measurements, or why it has none."""
    try:
        # A check that does not pass is a measurement here, and has its own column.
        with warnings.catch_warnings(action="ignore", category=CheckWarning):
            measured = _as_measurements(cell.run(**cell.arguments), cell)
    except Exception as error:
        return failure(str(error) if isinstance(error, InputError) else repr(error))
    if cell.built_in:
        # Later digits are rounding error, which can differ between machines.
        measured = {
            k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in measured.items()
        }
    return {"measured": measured, "failure": None, "versions": versions()}


def run_in_worker(sent: bytes, watched: bool) -> Outcome:
    """The cell comes pickled, so that what its modules read as they load is watched too."""
    watching = watcher() if watched else None
    try:
        cell = cloudpickle.loads(sent)
    except Exception as error:
        return failure(f"its worker could not load it: {error!r}")
    outcome = run_cell(cell)
    return outcome | {"sources": watching.sources()} if watching else outcome


def failure(message: str) -> Outcome:
    return {"measured": {}, "failure": message, "versions": versions()}


def _as_measurements(returned: Any, cell: Cell) -> dict[str, Any]:
    if not isinstance(returned, Mapping):
        kind = type(returned).__name__
        raise InputError(f"the task must return a dictionary of measurements, not a {kind}")
    measured = {str(name): _storable(value) for name, value in returned.items()}
    for name, value in measured.items():
        if name in ("failure", *versions()) or (name in cell.inputs and cell.inputs[name] != value):
            raise InputError(f"the table already has a column {name!r}; rename that measurement")
        try:
            json.dumps(value)
        except TypeError as error:
            raise InputError(f"the measurement {name!r} is no number, text or array") from error
    return {name: value for name, value in measured.items() if name not in cell.inputs}


def _storable(value: Any) -> Any:
    """As for JSON, but infinity and NaN stay, or a mean would pass over them."""
    if isinstance(value, np.ndarray) and not value.ndim:
        value = value[()]
    return float(value) if isinstance(value, float | np.floating) else jsonable(value)


class CellStore:
    """A folder with a file for each cell that has ended."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._checker = Checker()

    def save(self, cell: Cell, outcome: Outcome) -> None:
        header = {"format": FORMAT, "version": VERSION, "task": cell.task, "inputs": cell.inputs}
        content = header | {"basis": cell.basis} | outcome
        write_text(self._path(cell), json.dumps(content, indent=1))

    def load(self, cell: Cell) -> Outcome | None:
        """What an earlier run measured, if it still holds."""
        stored = _read(self._path(cell))
        return None if stored is None or self._objection(cell, stored) else stored

    def why_again(self, cell: Cell) -> str | None:
        """Why a cell that did not load must run, if one with its settings has run before."""
        if self._path(cell).is_file():
            stored = _read(self._path(cell))
            return "the saved file is damaged" if stored is None else self._objection(cell, stored)
        earlier = self._latest.get(_settings(cell.task, cell.inputs))
        if earlier is None:
            return None
        if "basis" not in earlier:
            return "an earlier qfr did not record all that the result rests on"
        changed = [name for name, now in cell.basis.items() if earlier["basis"].get(name) != now]
        return f"{changed[0] if changed else 'the task'} has changed"

    def _objection(self, cell: Cell, stored: Outcome) -> str | None:
        if stored["failure"] is not None:
            return "the last attempt ended in an error"
        if not cell.watched:
            return None
        try:
            return self._checker.change(stored["sources"])
        except (LookupError, TypeError, AttributeError):
            return "the saved file is damaged"

    def _path(self, cell: Cell) -> Path:
        return self.folder / f"{cell.key}.json"

    @cached_property
    def _latest(self) -> dict[str, Outcome]:
        paths = sorted(self.folder.glob("*.json"), key=lambda path: path.stat().st_mtime_ns)
        stored = filter(None, map(_read, paths))
        return {_settings(one.get("task"), one.get("inputs")): one for one in stored}


def _settings(task: Any, inputs: Any) -> str:
    return json.dumps([task, inputs], sort_keys=True)


def _read(path: Path) -> Outcome | None:
    """A cell's file; None if it is missing or damaged. Format 1 has no basis or sources."""
    if not path.is_file():
        return None
    with reading(path) as file:
        try:
            stored = json.load(file)
            require_version(stored, FORMAT, VERSION)
            tables = stored["measured"], stored["versions"], stored.get("basis", {})
            whole = "failure" in stored and all(isinstance(table, dict) for table in tables)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
    return stored if whole else None
