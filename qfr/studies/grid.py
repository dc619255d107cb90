"""A study's description, checked: which task to run, and with which values of each setting."""

import inspect
import math
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np

from qfr._util.validation import as_choice
from qfr.errors import InputError
from qfr.io.files import PathLike, reading
from qfr.io.text import read_text
from qfr.io.tidy import shown
from qfr.studies import datasets
from qfr.studies.tasks import TASKS

# Each cell is a file and a row in memory, so a larger grid is most likely a slip.
MAX_CELLS = 100_000
# An object's repr is cut to this, to fit in a table's column.
_MAX_LABEL_LENGTH = 60
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
}


@dataclass(frozen=True)
class Grid:
    """The function `run`, which goes by the name `task`, and the settings to call it with.

    `axes` has each setting that the study gave. It maps each value's label, which the table shows,
    to the value itself. Only objects and data sets differ from their labels.
    """

    title: str
    task: str
    axes: dict[str, dict[Any, Any]]
    run: Callable = field(repr=False)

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
        """Keys may stand at the top or in a table `grid`. Data sets are sought from `home`."""
        by_name = not callable(description.get("task"))
        # A function's keywords keep their letter case, where a file's keys may have any.
        given = _flattened(description, _normalised_key if by_name else str)
        title = str(given.pop("title", title))
        if not given:
            raise InputError("holds no study; give a task, or a key with its values")
        run = given.pop("task", "faces")
        if by_name:
            run = TASKS[as_choice(str(run).lower(), "task", TASKS)]
        parameters = _parameters(run, given)
        axes = {}
        for key, values in given.items():
            if not isinstance(values, list | tuple | range | np.ndarray):
                values = [values]
            if not len(values):
                raise InputError(f"{key} has no values")
            _require_few(len(values))
            if by_name:
                values = [_typed(parameters[key], value) for value in values]
            axes[key] = _labelled(values)
        _require_few(math.prod(map(len, axes.values())))
        grid = cls(title, _name_of(run), axes, run)
        if grid.built_in and "dataset" in axes:
            for name in axes["dataset"].keys() - {datasets.BUNDLED}:
                axes["dataset"][name] = datasets.find(name, home) or name
        return grid

    @property
    def built_in(self) -> bool:
        return self.run in TASKS.values()

    @property
    def varied(self) -> list[str]:
        """The keys with several values, seed aside."""
        return [key for key, values in self.axes.items() if len(values) > 1 and key != "seed"]

    @property
    def defaults(self) -> dict[str, Any]:
        """What the table shows for each of the task's keys, where the study gives no value."""
        parameters = inspect.signature(self.run).parameters.values()
        return {p.name: _label(p.default) for p in parameters if p.default is not p.empty}


def shown_setting(label: Any) -> str:
    """A setting's value for people to read, with None spelt as in a study file."""
    return shown(label) or "none"


def _name_of(function: Callable) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def _label(value: Any) -> Any:
    """What a table shows for a value: a number or a string itself, or else a short text."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value) in _TYPE_NAMES:
        return value
    text = value.__name__ if inspect.isroutine(value) else " ".join(repr(value).split())
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:_MAX_LABEL_LENGTH]


def _labelled(values: Iterable[Any]) -> dict[Any, Any]:
    """Each value under a label of its own. A number or string that is repeated counts once."""
    found: dict[Any, Any] = {}
    for given in values:
        value = given.item() if isinstance(given, np.generic) else given
        label = _label(value)
        if label is value and label in found:
            if type(found[label]) is type(value):
                continue
            label = repr(value)  # to a dictionary, 1, 1.0 and True would be one key
        if label in found:
            label = f"{label} #{len(found) + 1}"
        found[label] = value
    return found


def _require_few(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells, past the limit of {MAX_CELLS:,}")


def _parameters(run: Callable, given: Mapping[str, Any]) -> dict[str, inspect.Parameter]:
    """The task's keywords, once it is clear that they and the given keys agree."""
    task, listed = _name_of(run), inspect.signature(run).parameters.values()
    named = {p.name: p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    unknown = [key for key in given if key not in named]
    if unknown and not any(p.kind is p.VAR_KEYWORD for p in listed):
        close = get_close_matches(unknown[0], [*named, "task", "title", "grid"], 1)
        hint = f" (did you mean {close[0]!r}?)" if close else ""
        raise InputError(
            f"unknown key {unknown[0]!r}{hint}; the task {task!r} takes {', '.join(named)}"
        )
    if missing := [key for key, p in named.items() if p.default is p.empty and key not in given]:
        raise InputError(f"the task {task!r} needs values for {', '.join(missing)}")
    return named


def _normalised_key(key: Any) -> str:
    return str(key).lower().replace("-", "_").replace(" ", "_")


def _flattened(description: Mapping[str, Any], spell: Callable[[Any], str]) -> dict[str, Any]:
    """The description's keys, as `spell` writes them, with those of its table `grid`."""
    flat: dict[str, Any] = {}
    for written, value in description.items():
        key = spell(written)
        nested = key == "grid" and isinstance(value, Mapping)
        entries = _flattened(value, spell) if nested else {key: value}
        if twice := flat.keys() & entries.keys():
            raise InputError(f"the key {twice.pop()!r} is given twice")
        flat |= entries
    return flat


def _typed(parameter: inspect.Parameter, value: Any) -> Any:
    """The value as the task's own type, so that 1e4 and 10000 are one cell. TOML has no None."""
    kinds = get_args(parameter.annotation) or (parameter.annotation,)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Path):
        value = str(value)
    if type(None) in kinds and str(value).lower() == "none":
        return None
    if type(value) is int and int not in kinds and float in kinds:
        return float(value)
    if type(value) is float and value.is_integer() and int in kinds:
        return int(value)
    if type(value) in kinds and not (type(value) is float and not math.isfinite(value)):
        return value
    wanted = " or ".join(_TYPE_NAMES.get(kind, '"none"') for kind in kinds)
    raise InputError(f"{parameter.name} must be {wanted}, not {value!r}")
