"""Running one cell of a study, and keeping its outcome on disk."""

import json
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qfr._util.versions import versions
from qfr.errors import CheckWarning, InputError
from qfr.io.files import reading, require_version, write_text
from qfr.result import jsonable
from qfr.studies.grid import Cell
from qfr.studies.tasks import is_built_in

FORMAT = "qfr-study-cell"
VERSION = 1
Outcome = dict[str, Any]


def run_cell(cell: Cell) -> Outcome:
    """The cell's measurements, or why it has none."""
    try:
        # A check that does not pass is a measurement here, and has its own column.
        with warnings.catch_warnings(action="ignore", category=CheckWarning):
            measured = _as_measurements(cell.run(**cell.arguments), cell)
    except Exception as error:
        return failure(str(error) if isinstance(error, InputError) else repr(error))
    if is_built_in(cell.run):
        # Later digits are rounding error, which can differ between machines.
        measured = {
            k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in measured.items()
        }
    return {"measured": measured, "failure": None, "versions": versions()}


def _as_measurements(returned: Any, cell: Cell) -> dict[str, Any]:
    if not isinstance(returned, Mapping):
        kind = type(returned).__name__
        raise InputError(f"the task must return a dictionary of measurements, not a {kind}")
    measured = jsonable(returned)
    for name, value in measured.items():
        if name in ("failure", *versions()) or cell.inputs.get(name, value) != value:
            raise InputError(f"the table already has a column {name!r}; rename that measurement")
        try:
            json.dumps(value)
        except TypeError as error:
            raise InputError(f"the measurement {name!r} is no number, text or array") from error
    return {name: value for name, value in measured.items() if name not in cell.inputs}


def failure(message: str) -> Outcome:
    return {"measured": {}, "failure": message, "versions": versions()}


def save_outcome(folder: Path, cell: Cell, outcome: Outcome) -> None:
    header = {"format": FORMAT, "version": VERSION, "task": cell.task, "inputs": cell.inputs}
    write_text(folder / f"{cell.key}.json", json.dumps(header | outcome, indent=1))


def load_outcome(folder: Path, cell: Cell) -> Outcome | None:
    """What an earlier run measured. A cell that failed, or whose file is damaged, runs again."""
    path = folder / f"{cell.key}.json"
    if not path.is_file():
        return None
    with reading(path) as file:
        try:
            stored = json.load(file)
            require_version(stored, FORMAT, VERSION)
            outcome = {name: stored[name] for name in ("measured", "failure", "versions")}
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, RecursionError):
            return None
    whole = all(isinstance(outcome[name], dict) for name in ("measured", "versions"))
    return outcome if whole and outcome["failure"] is None else None
