"""The cells of a study, and the folder that keeps their outcomes from one run to the next.

A cell is one combination of settings. Its file is named by a hash of all that its worker is sent,
so a changed cell finds no file. What a user's function reads once it runs is saved inside the file
and compared afresh, as `sources.py` explains.
"""

import hashlib
import inspect
import json
import logging
import uuid
from collections import Counter
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from qfr.errors import InputError
from qfr.execution.hashing.content_hash import content_hash, is_importable, variables
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.io.files import reading, require_version, write_text
from qfr.studies import datasets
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
        inputs: Every setting's label, which its row in the table starts with.
        arguments: What the task is called with.
        basis: The hashes of the code, objects and data behind the key, each under the words that
            tell a user which of them has changed.
    """

    key: str
    inputs: dict[str, Any]
    arguments: dict[str, Any]
    basis: dict[str, str]


def make_cells(grid: Grid, saved: bool = True) -> list[Cell]:
    """Every combination. Only if they are `saved` do the keys cover code, objects and data too."""
    task, task_basis = _task_hash(grid) if saved else (grid.task, {})
    hashes = _setting_hashes(grid) if saved else {}
    defaults, built_in = grid.defaults, grid.built_in
    keyword_only = inspect.getfullargspec(grid.run).kwonlyargs if built_in else []
    cells = []
    for labels in product(*grid.axes.values()):
        chosen = dict(zip(grid.axes, labels, strict=True))
        inputs = defaults | chosen
        hashed = {name: hashes[name, one] for name, one in chosen.items() if (name, one) in hashes}
        # A keyword-only default is left out, so a built-in task can gain one and keep its cells.
        identity = {k: v for k, v in inputs.items() if k not in keyword_only or v != defaults[k]}
        if built_in:
            identity.setdefault("dataset", None)  # as in the keys of format 1
        text = json.dumps([task, identity | hashed], sort_keys=True)
        key = hashlib.sha256(text.encode()).hexdigest()[:20]
        arguments = {name: grid.axes[name][label] for name, label in chosen.items()}
        basis = {f"the setting {name}": value for name, value in hashed.items()} | task_basis
        cells.append(Cell(key, inputs, arguments, basis))
    return cells


def _task_hash(grid: Grid) -> tuple[str, dict[str, str]]:
    """What stands for the task in each key, and the task's part of each basis."""
    run = grid.run
    if grid.built_in:
        return grid.task, {}
    if hasattr(run, "run_key"):
        whole = fingerprint(run.run_key)
        return whole, {"the task's run_key": whole}
    # The whole task's hash covers its variables. Theirs only serve to name what has changed.
    used = variables(run) if inspect.isfunction(run) and not is_importable(run) else {}
    parts = {f"{name}, which the task uses,": value for name, value in used.items()}
    basis = {name: _hash(name, value) for name, value in (parts | {"the task": run}).items()}
    return basis["the task"], basis


def _setting_hashes(grid: Grid) -> dict[tuple[str, Any], str]:
    """A hash for each setting and label that stands for more than it says."""
    hashes = {}
    for name, values in grid.axes.items():
        for label, value in values.items():
            if grid.built_in and isinstance(value, Path):
                hashes[name, label] = datasets.digest(value)
            elif not grid.built_in and value is not label:
                hashes[name, label] = _hash(f"the setting {name}", value)
    return hashes


def _hash(name: str, value: Any) -> str:
    """The value's hash or, if it cannot have one, a hash that no saved cell has."""
    try:
        return content_hash(value)
    except InputError as error:
        log.warning("no saved cell is reused, because %s %s", name, error)
        return uuid.uuid4().hex


class CellStore:
    """A folder with a file for each cell of a `task` that has ended."""

    def __init__(self, folder: Path, task: str) -> None:
        self.folder, self.task = folder, task

    def save(self, cell: Cell, outcome: Outcome) -> None:
        header = {"format": FORMAT, "version": VERSION, "task": self.task, "inputs": cell.inputs}
        content = header | {"basis": cell.basis} | outcome
        write_text(self.folder / f"{cell.key}.json", json.dumps(content, indent=1))

    def load(self, cells: list[Cell]) -> tuple[dict[str, Outcome], Counter[str]]:
        """The saved outcomes that still hold, by key, and the reasons why others do not."""
        outcomes, reasons, checker = {}, [], SourceChecker()
        for cell in cells:
            if not (path := self.folder / f"{cell.key}.json").is_file():
                reasons.append(self._why_the_key_is_new(cell))
            elif (stored := _read(path)) is None:
                reasons.append("the saved file is damaged")
            elif stored["failure"] is not None:
                reasons.append("the last attempt ended in an error")
            elif change := checker.change(stored.get("sources", NO_SOURCES)):
                reasons.append(change)
            else:
                outcomes[cell.key] = stored
        return outcomes, Counter(filter(None, reasons))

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
            whole = "failure" in stored and all(isinstance(table, dict) for table in tables)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
    return stored if whole else None
