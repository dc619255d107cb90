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

# Each cell is a file and a row in memory, so a larger grid is most likely a mistake.
MAX_CELLS = 100_000
# An object's repr is cut to this, to fit in a table's column.
_MAX_LABEL_LENGTH = 60
# The types that a study file can give, as an error message names them.
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
}


@dataclass(frozen=True)
class Grid:
    """A task, and the values of each setting to call it with.

    Attributes:
        title: The report's heading.
        task: The task's name.
        axes: For each setting that the study gave, its values under their labels. A label is what
            the table shows. A number or text is its own label, but an object has a short text,
            and a data set's path has the name that the study gave it.
        run: The task's function.
    """

    title: str
    task: str
    axes: dict[str, dict[Any, Any]]
    run: Callable = field(repr=False)

    @classmethod
    def read(cls, path: PathLike) -> "Grid":
        """The grid that a TOML file describes."""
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
        """The grid that a dictionary describes. A data set's path is relative to `home`."""
        task_is_named = not callable(description.get("task"))
        # A built-in task's keys may have any letter case. Those of a user's function are exact.
        given = _flattened(description, _normalised_key if task_is_named else str)
        title = str(given.pop("title", title))
        if not given:
            raise InputError("holds no study; give a task, or a key with its values")
        run = given.pop("task", "faces")
        if task_is_named:
            run = TASKS[as_choice(str(run).lower(), "task", TASKS)]
        parameters = _checked_parameters(run, given)
        axes = {}
        for key, values in given.items():
            if not isinstance(values, list | tuple | range | np.ndarray):
                values = [values]
            if not len(values):
                raise InputError(f"{key} has no values")
            _check_cell_count(len(values))  # before a huge range is listed
            if task_is_named:
                values = [_as_annotated_type(parameters[key], value) for value in values]
            axes[key] = _labelled(values)
        _check_cell_count(math.prod(map(len, axes.values())))
        grid = cls(title, _name_of(run), axes, run)
        if grid.built_in and "dataset" in axes:
            for name in axes["dataset"].keys() - {datasets.BUNDLED}:
                axes["dataset"][name] = datasets.find(name, home) or name
        return grid

    @property
    def built_in(self) -> bool:
        """Whether the task is one of `tasks.py`, and not a user's function."""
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
    # A default repr holds the object's address, which differs from run to run.
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:_MAX_LABEL_LENGTH]


def _labelled(values: Iterable[Any]) -> dict[Any, Any]:
    """Each value under a label of its own. A number or string that is repeated counts once."""
    found: dict[Any, Any] = {}
    for given in values:
        value = given.item() if isinstance(given, np.generic) else given
        label = _label(value)
        if label is value and label in found:  # a number or string that equals an earlier one
            if type(found[label]) is type(value):
                continue
            label = repr(value)  # to a dictionary, 1, 1.0 and True would be one key
        if label in found:
            label = f"{label} #{len(found) + 1}"
        found[label] = value
    return found


def _check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells, past the limit of {MAX_CELLS:,}")


def _checked_parameters(run: Callable, given: Mapping[str, Any]) -> dict[str, inspect.Parameter]:
    """The task's parameters by name. An unknown key, or a missing one, is refused."""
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
    """The entries at the top and those in the table `grid`, with each key passed to `spell`."""
    flat: dict[str, Any] = {}
    for written, value in description.items():
        key = spell(written)
        nested = key == "grid" and isinstance(value, Mapping)
        entries = _flattened(value, spell) if nested else {key: value}
        if twice := flat.keys() & entries.keys():
            raise InputError(f"the key {twice.pop()!r} is given twice")
        flat |= entries
    return flat


def _as_annotated_type(parameter: inspect.Parameter, value: Any) -> Any:
    """The value as a type that the parameter's annotation allows, so that 1e4 is 10000's cell.

    TOML has no None, so "none" stands for it.
    """
    allowed = get_args(parameter.annotation) or (parameter.annotation,)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Path):
        value = str(value)
    if type(None) in allowed and str(value).lower() == "none":
        return None
    if type(value) is int and int not in allowed and float in allowed:
        return float(value)
    if type(value) is float and value.is_integer() and int in allowed:
        return int(value)
    finite = type(value) is not float or math.isfinite(value)
    if type(value) in allowed and finite:
        return value
    wanted = " or ".join(_TYPE_NAMES.get(kind, '"none"') for kind in allowed)
    raise InputError(f"{parameter.name} must be {wanted}, not {value!r}")
