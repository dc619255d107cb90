"""Running one cell of a study, and keeping its outcome on disk."""

import json
import platform
import warnings
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import qfr
from qfr.errors import CheckWarning, InputError
from qfr.io.files import reading, require_version, write_text
from qfr.result import jsonable
from qfr.studies.grid import Cell
from qfr.studies.tasks import TASKS

FORMAT = "qfr-study-cell"
VERSION = 1
_PACKAGES = ("qiskit", "qiskit-aer", "numpy", "scipy", "scikit-learn")
Outcome = dict[str, Any]


def run_cell(cell: Cell) -> Outcome:
    """The cell's measurements, or why it has none."""
    inputs = cell.inputs | ({"dataset": cell.source} if cell.source else {})
    try:
        # A failed check is a measurement here, and has its own column.
        with warnings.catch_warnings(action="ignore", category=CheckWarning):
            measured = jsonable(TASKS[cell.task].run(**inputs))
    except Exception as error:
        return failure(str(error) if isinstance(error, InputError) else repr(error))
    # Later digits are rounding error, which can differ between machines.
    rounded = {k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in measured.items()}
    return {"measured": rounded, "failure": None, "versions": versions()}


def failure(message: str) -> Outcome:
    return {"measured": {}, "failure": message, "versions": versions()}


@cache
def versions() -> dict[str, str]:
    own = {"qfr": qfr.__version__, "python": platform.python_version()}
    return own | {name.replace("-", "_"): version(name) for name in _PACKAGES}


def save_outcome(folder: Path, cell: Cell, outcome: Outcome) -> None:
    header = {"format": FORMAT, "version": VERSION, "task": cell.task, "inputs": cell.inputs}
    write_text(folder / f"{cell.key}.json", json.dumps(header | outcome, indent=1))


def load_outcome(folder: Path, cell: Cell) -> Outcome | None:
    """What an earlier run measured. A cell that failed, or whose file is damaged, runs again."""
    path = folder / f"{cell.key}.json"
    if not path.exists():
        return None
    with reading(path) as file:
        try:
            stored = json.load(file)
            require_version(stored, FORMAT, VERSION)
            outcome = {name: stored[name] for name in ("measured", "failure", "versions")}
        except InputError:
            raise
        except (ValueError, LookupError, TypeError):
            return None
    return None if outcome["failure"] else outcome
