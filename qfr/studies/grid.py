"""A study's description, checked and expanded into cells."""

import hashlib
import inspect
import json
import logging
import math
import re
import tomllib
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, get_args

import numpy as np

from qfr._util.validation import as_choice
from qfr.errors import InputError
from qfr.execution.hashing.content_hash import content_hash, is_importable, variables
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.io.files import PathLike, reading
from qfr.io.text import read_text
from qfr.studies import datasets
from qfr.studies.cells import Cell
from qfr.studies.tasks import TASKS, is_built_in

log = logging.getLogger("qfr")
MAX_CELLS = 100_000
_MAX_LABEL_LENGTH = 60
_WHOLE_TASK = "the task"
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}


@dataclass(frozen=True)
class Grid:
    """`axes` has each key that the study gave, with its values under the labels in the table."""

    title: str
    task: str
    axes: dict[str, dict[Any, Any]]
    home: Path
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
        """Keys may stand at the top or in a table `grid`. A list is an axis."""
        # A function's keywords keep their letter case, where a file's keys may have any.
        own = callable(description.get("task"))
        given = _flattened(description, str if own else _normalised_key)
        title = str(given.pop("title", title))
        if not given:
            raise InputError("holds no study; give a task, or a key with its values")
        task = given.pop("task", "faces")
        name = _name_of(task) if own else as_choice(str(task).lower(), "task", TASKS)
        run = task if own else TASKS[name].run
        parameters = _parameters(run, name, given)
        axes = {}
        for key, values in given.items():
            listed = values if isinstance(values, list | tuple | range | np.ndarray) else [values]
            if not len(listed):
                raise InputError(f"{key} has no values")
            _require_few(len(listed))
            axes[key] = _labelled(listed if own else (_typed(parameters[key], v) for v in listed))
        _require_few(math.prod(map(len, axes.values())))
        return cls(title, name, axes, home, run)

    @property
    def built_in(self) -> bool:
        return is_built_in(self.run)

    @property
    def varied(self) -> list[str]:
        """The keys with several values, seed aside."""
        return [key for key, values in self.axes.items() if len(values) > 1 and key != "seed"]

    @property
    def defaults(self) -> dict[str, Any]:
        """What the table shows for each of the task's keys, where the study gives no value."""
        parameters = inspect.signature(self.run).parameters.values()
        return {p.name: next(iter(_labelled([p.default]))) for p in parameters if _optional(p)}

    def cells(self, saved: bool = True) -> list[Cell]:
        """Cells that are `saved` have keys that cover their defaults, data, code and objects."""
        axes, defaults, built_in = self.axes, self.defaults, self.built_in
        task, basis, watched = self.task, {}, False
        # For each setting whose label does not say everything, a hash of what stands behind it.
        hashes: dict[str, dict[Any, str]] = {}
        if built_in:
            places = self._data_sets()
            hashes["dataset"] = {name: datasets.digest(path) for name, path in places.items()}
            if places:
                axes = axes | {"dataset": axes["dataset"] | {k: str(v) for k, v in places.items()}}
        elif saved:
            hashes = {key: _object_hashes(key, values) for key, values in axes.items()}
            if hasattr(self.run, "run_key"):
                task = fingerprint(self.run.run_key)
                basis = {"the task's run_key": task}
            else:
                basis, watched = _task_hashes(self.run), True
                task = basis[_WHOLE_TASK]
        # A keyword-only key counts only when given, so a task can gain one and keep its cells.
        added = inspect.getfullargspec(self.run).kwonlyargs if built_in else []
        cells = []
        for labels in product(*axes.values()):
            chosen = dict(zip(axes, labels, strict=True))
            inputs = defaults | chosen
            identity = {k: v for k, v in inputs.items() if k not in added or v != defaults[k]}
            identity |= {k: by.get(inputs.get(k), inputs.get(k)) for k, by in hashes.items()}
            text = json.dumps([task, identity], sort_keys=True)
            key = hashlib.sha256(text.encode()).hexdigest()[:20]
            hashed = [name for name in hashes if inputs.get(name) in hashes[name]]
            rests_on = {f"the setting {name}": identity[name] for name in hashed} | basis
            arguments = {name: axes[name][label] for name, label in chosen.items()}
            cells.append(
                Cell(self.task, self.run, inputs, arguments, key, rests_on, watched, built_in)
            )
        return cells

    def _data_sets(self) -> dict[str, Path]:
        """Where each data set that a built-in task is given lies."""
        names = set(self.axes.get("dataset", ())) - {datasets.BUNDLED}
        return {name: path for name in names if (path := datasets.find(name, self.home))}


def _task_hashes(run: Callable) -> dict[str, str]:
    """The last covers everything. The others only serve to name what has changed."""
    used = variables(run) if inspect.isfunction(run) and not is_importable(run) else {}
    parts = {f"{name}, which the task uses,": value for name, value in used.items()}
    return {name: _hash(name, value) for name, value in (parts | {_WHOLE_TASK: run}).items()}


def _object_hashes(key: str, values: dict[Any, Any]) -> dict[Any, str]:
    objects = {label: value for label, value in values.items() if label is not value}
    return {label: _hash(f"the setting {key}", value) for label, value in objects.items()}


def _hash(name: str, value: Any) -> str:
    """In doubt, one that no saved cell has."""
    try:
        return content_hash(value)
    except InputError as error:
        log.warning("no saved cell is reused, because %s %s", name, error)
        return uuid.uuid4().hex


def _name_of(function: Callable) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def _labelled(values: Iterable[Any]) -> dict[Any, Any]:
    """Each value under what a table shows for it: itself if it is plain, or else a short text."""
    found: dict[Any, Any] = {}
    for given in values:
        value = given.item() if isinstance(given, np.generic) else given
        plain = type(value) in (type(None), *_KINDS)
        # To a dictionary, 1, 1.0 and True are one key.
        if plain and type(found.get(value, value)) is type(value):
            found.setdefault(value, value)
            continue
        text = value.__name__ if inspect.isroutine(value) else " ".join(repr(value).split())
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:_MAX_LABEL_LENGTH]
        found[f"{text} #{len(found) + 1}" if text in found else text] = value
    return found


def _require_few(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"the grid has {count:,} cells, past the limit of {MAX_CELLS:,}")


def _optional(parameter: inspect.Parameter) -> bool:
    return parameter.default is not parameter.empty


def _parameters(run: Callable, task: str, given: Mapping[str, Any]) -> dict[str, inspect.Parameter]:
    """The task's keywords, once it is clear that they and the given keys agree."""
    listed = inspect.signature(run).parameters.values()
    named = {p.name: p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    if not any(p.kind is p.VAR_KEYWORD for p in listed):
        for key in given.keys() - named.keys():
            close = get_close_matches(key, [*named, "task", "title", "grid"], 1)
            raise InputError(
                f"unknown key {key!r}{f' (did you mean {close[0]!r}?)' if close else ''}; "
                f"the task {task!r} takes {', '.join(named)}"
            )
    if missing := [name for name, p in named.items() if not _optional(p) and name not in given]:
        raise InputError(f"the task {task!r} needs values for {', '.join(missing)}")
    return named


def _normalised_key(key: Any) -> str:
    return str(key).lower().replace("-", "_").replace(" ", "_")


def _flattened(description: Mapping[str, Any], spell: Callable[[Any], str]) -> dict[str, Any]:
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
