"""A study's description, checked and expanded into cells."""

import hashlib
import inspect
import json
import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np

from qfr._util.validation import as_choice
from qfr.errors import InputError
from qfr.io.arrays import read_text
from qfr.io.files import PathLike, reading
from qfr.studies import datasets
from qfr.studies.tasks import TASKS

MAX_CELLS = 100_000
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@dataclass(frozen=True)
class Cell:
    """One combination. `inputs` has every key of the task, and `source` is where its data lie."""

    task: str
    inputs: dict[str, Any]
    source: str | None
    key: str


@dataclass(frozen=True)
class Grid:
    """`axes` has the values of each key that the study gave, in the order given."""

    title: str
    task: str
    axes: dict[str, list[Any]]
    home: Path

    @classmethod
    def read(cls, path: PathLike) -> "Grid":
        with reading(path) as file:
            try:
                description = tomllib.loads(read_text(file))
            except tomllib.TOMLDecodeError as error:
                raise InputError(f"is not valid TOML: {error}") from error
            return cls.of(description, Path(path).stem, Path(path).parent)

    @classmethod
    def of(
        cls, description: Mapping[str, Any], title: str = "Study", home: Path = Path()
    ) -> "Grid":
        """Keys may stand at the top or in a table `grid`. A list is an axis."""
        given = _flattened(description)
        title = str(given.pop("title", title))
        if not given:
            raise InputError("holds no study; give a task, or a key with its values")
        task = as_choice(str(given.pop("task", "faces")).lower(), "task", TASKS)
        parameters = inspect.signature(TASKS[task].run).parameters
        axes = {}
        for key, values in given.items():
            if key not in parameters:
                close = get_close_matches(key, [*parameters, "task", "title", "grid"], 1)
                raise InputError(
                    f"unknown key {key!r}{f' (did you mean {close[0]!r}?)' if close else ''}; "
                    f"the task {task!r} takes {', '.join(parameters)}"
                )
            listed = (
                list(values) if isinstance(values, list | tuple | range | np.ndarray) else [values]
            )
            if not listed:
                raise InputError(f"{key} has no values")
            axes[key] = list(dict.fromkeys(_typed(parameters[key], value) for value in listed))
        if (count := math.prod(map(len, axes.values()))) > MAX_CELLS:
            raise InputError(f"the grid has {count:,} cells, past the limit of {MAX_CELLS:,}")
        return cls(title, task, axes, home)

    @property
    def varied(self) -> list[str]:
        """The keys with several values, seed aside."""
        return [key for key, values in self.axes.items() if len(values) > 1 and key != "seed"]

    @property
    def defaults(self) -> dict[str, Any]:
        """Every key of the task, with its value where the study gives none."""
        parameters = inspect.signature(TASKS[self.task].run).parameters
        return {name: parameter.default for name, parameter in parameters.items()}

    def cells(self) -> list[Cell]:
        """A cell's key covers its defaults, and its data's content in place of their name."""
        defaults = self.defaults
        names = set(self.axes.get("dataset", ())) - {datasets.BUNDLED}
        places = {name: path for name in names if (path := datasets.find(name, self.home))}
        digests = {name: datasets.digest(path) for name, path in places.items()}
        cells = []
        for values in product(*self.axes.values()):
            inputs = defaults | dict(zip(self.axes, values, strict=True))
            name = inputs.get("dataset")
            identity = [self.task, inputs | {"dataset": digests.get(name, name)}]
            key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]
            cells.append(
                Cell(self.task, inputs, str(places[name]) if name in places else None, key)
            )
        return cells


def _flattened(description: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for written, value in description.items():
        key = str(written).lower().replace("-", "_").replace(" ", "_")
        entries = (
            _flattened(value) if key == "grid" and isinstance(value, Mapping) else {key: value}
        )
        if twice := flat.keys() & entries.keys():
            raise InputError(f"the key {twice.pop()!r} is given twice")
        flat |= entries
    return flat


def _typed(parameter: inspect.Parameter, value: Any) -> Any:
    """The value as the task's own type, so that 1e4 and 10000 are one cell. TOML has no None."""
    kinds = get_args(parameter.annotation) or (parameter.annotation,)
    value = value.item() if isinstance(value, np.generic) else value
    value = str(value) if isinstance(value, Path) else value
    if type(None) in kinds and str(value).lower() == "none":
        return None
    if type(value) is int and int not in kinds and float in kinds:
        return float(value)
    if type(value) is float and value.is_integer() and int in kinds:
        return int(value)
    if type(value) in kinds and not (type(value) is float and not math.isfinite(value)):
        return value
    wanted = " or ".join(_KINDS.get(kind, '"none"') for kind in kinds)
    raise InputError(f"{parameter.name} must be {wanted}, not {value!r}")
