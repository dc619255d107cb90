"""The cells of a study, and the folder that keeps their outcomes from one run to the next.

A cell is one combination of settings. Its file is named by its key, a hash of the task and the
settings, so a changed cell finds no file. A user's function may also read files and modules as it
runs. Their hashes are saved inside the cell's file and compared later, as `sources.py` explains.

A grid's `axes` are {setting: {label: value}}. A *label* stands for its value in JSON and in tables.
A number or a string is its own label.
"""

import hashlib
import inspect
import json
import logging
import os
import uuid
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from qfr.errors import InputError
from qfr.execution.hashing.content_hash import content_hash, is_importable, variables
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.io.files import reading, require_version, write_text
from qfr.studies.grid import Grid
from qfr.studies.sources import NO_SOURCES, SourceChecker
from qfr.studies.workers import Outcome

log = logging.getLogger("qfr")
# docs/studies.md describes the format.
FORMAT, VERSION = "qfr-study-cell", 2


class Cell(NamedTuple):
    """One combination of settings.

    Attributes:
        key: The name of its file.
        inputs: The label of every setting, defaults included. They begin the cell's row.
        arguments: The keywords that the task is called with.
        basis: The hashes of the code, objects and data that went into the key. Each is stored
            under the subject of a later message, as in "the setting x has changed".
    """

    key: str
    inputs: dict[str, Any]
    arguments: dict[str, Any]
    basis: dict[str, str]


def make_cells(grid: Grid, saved: bool = True) -> list[Cell]:
    """A cell for every combination of the grid's values.

    Code, objects and data are hashed only if the cells will be `saved`.
    """
    task_hash, task_basis = _task_hash(grid) if saved else (grid.task, {})
    hashes = _setting_hashes(grid) if saved else {}
    defaults, built_in = grid.defaults, grid.built_in
    keyword_only = inspect.getfullargspec(grid.run).kwonlyargs if built_in else []
    cells = []
    for labels in product(*grid.axes.values()):
        chosen = dict(zip(grid.axes, labels, strict=True))
        inputs = defaults | chosen
        hashed = {name: hashes[name, one] for name, one in chosen.items() if (name, one) in hashes}
        in_key = inputs | hashed
        for name in keyword_only:
            # These were added to the task later. At their defaults, older cells keep their keys,
            # so those defaults must never change.
            if in_key[name] == defaults[name]:
                del in_key[name]
        if built_in:
            in_key.setdefault("dataset", None)  # format 1 hashed one even if the task took none
        text = json.dumps([task_hash, in_key], sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()[:20]
        arguments = {name: grid.axes[name][label] for name, label in chosen.items()}
        basis = {f"the setting {name}": value for name, value in hashed.items()} | task_basis
        cells.append(Cell(key, inputs, arguments, basis))
    return cells


def _task_hash(grid: Grid) -> tuple[str, dict[str, str]]:
    """The task's part of every cell's key, and its part of every cell's `basis`."""
    run = grid.run
    if grid.built_in:
        return grid.task, {}
    if hasattr(run, "run_key"):
        # The user has said what identifies the task, so its code is not hashed.
        key_hash = fingerprint(run.run_key)
        return key_hash, {"the task's run_key": key_hash}
    parts = {}
    if inspect.isfunction(run) and not is_importable(run):
        # Such a function, as in a notebook, goes to a worker with the variables that it uses. Its
        # hash covers them, and their own hashes tell which changed. `sources.py` sees to the rest.
        parts = {f"{name}, which the task uses,": value for name, value in variables(run).items()}
    parts["the task"] = run
    basis = {phrase: _hash(phrase, value) for phrase, value in parts.items()}
    return basis["the task"], basis


def _setting_hashes(grid: Grid) -> dict[tuple[str, Any], str]:
    """By setting and label, a hash of each data set or object, as its label may hide a change."""
    hashes = {}
    for name, values in grid.axes.items():
        for label, value in values.items():
            if grid.built_in and isinstance(value, Path):  # the grid makes a data set a Path
                hashes[name, label] = _dataset_hash(value)
            elif not grid.built_in and value is not label:  # a plain value needs no hash
                hashes[name, label] = _hash(f"the setting {name}", value)
    return hashes


def _dataset_hash(path: Path) -> str:
    """A hash of a file, or of the names and bytes of a folder's files, but for dot-files."""
    files = sorted(file for file in _files_under(path) if file == path or file.name[0] != ".")
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
        digest.update(os.fsencode(file.relative_to(path).as_posix()))
    return digest.hexdigest()


def _files_under(path: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows symbolic links, as the readers do, but not one that leads back to an ancestor."""
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in ancestors:
        for entry in path.iterdir():
            yield from _files_under(entry, (*ancestors, real))


def _hash(phrase: str, value: Any) -> str:
    """The value's hash. If it cannot be hashed, a random one, so that its cells always run."""
    try:
        return content_hash(value)
    except InputError as error:
        log.warning("no saved cell is reused, because %s %s", phrase, error)
        return uuid.uuid4().hex


class CellStore:
    """The folder of a study's saved outcomes, with one JSON file for each cell that has run."""

    def __init__(self, folder: Path, task: str) -> None:
        self.folder, self.task = folder, task

    def save(self, cell: Cell, outcome: Outcome) -> None:
        header = {"format": FORMAT, "version": VERSION, "task": self.task, "inputs": cell.inputs}
        content = header | {"basis": cell.basis} | outcome
        write_text(self.folder / f"{cell.key}.json", json.dumps(content, indent=1))

    def load(self, cells: list[Cell]) -> tuple[dict[str, Outcome], Counter[str]]:
        """The outcomes that can be reused, by key, and how many others cannot for each reason."""
        outcomes, reasons, checker = {}, [], SourceChecker()
        for cell in cells:
            if not (path := self.folder / f"{cell.key}.json").is_file():
                if change := self._why_the_key_is_new(cell):
                    reasons.append(change)
            elif (stored := _read(path)) is None:
                reasons.append("the saved file is damaged")
            elif stored["failure"] is not None:
                reasons.append("the last attempt ended in an error")
            elif change := checker.first_change(stored.get("sources", NO_SOURCES)):
                reasons.append(change)
            else:
                outcomes[cell.key] = stored
        return outcomes, Counter(reasons)

    def _why_the_key_is_new(self, cell: Cell) -> str | None:
        """What has changed since a cell with the same inputs was saved; None if none ever was."""
        earlier = self._latest_by_inputs.get(json.dumps(cell.inputs, sort_keys=True))
        if earlier is None:
            return None
        if "basis" not in earlier:
            return "an earlier qfr did not record all that the result rests on"
        changed = [name for name, now in cell.basis.items() if earlier["basis"].get(name) != now]
        return f"{changed[0] if changed else 'the task'} has changed"

    @cached_property
    def _latest_by_inputs(self) -> dict[str, Outcome]:
        """The newest saved outcome of this task for each `inputs`, whatever its key."""
        files = filter(Path.is_file, self.folder.glob("*.json"))
        paths = sorted(files, key=lambda path: path.stat().st_mtime_ns)
        stored = [one for one in map(_read, paths) if one and one.get("task") == self.task]
        return {json.dumps(one.get("inputs"), sort_keys=True): one for one in stored}


def _read(path: Path) -> Outcome | None:
    """A cell's file; None if it is damaged. Format 1 has no basis or sources."""
    with reading(path) as file:
        try:
            stored = json.load(file)
            require_version(stored, FORMAT, VERSION)
            tables = [stored["measured"], stored["versions"], stored.get("basis", {})]
            tables += [stored.get("sources", NO_SOURCES)[kind] for kind in NO_SOURCES]
            intact = "failure" in stored and all(isinstance(table, dict) for table in tables)
        except InputError:  # a later qfr wrote it, which is no damage
            raise
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
    return stored if intact else None
