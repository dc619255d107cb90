"""A user's own function as a study's task."""

import inspect
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.execution.fingerprints import fingerprint

_LONGEST_LABEL = 60


def name_of(function: Callable) -> str:
    inner = function.func if isinstance(function, partial) else function
    return str(getattr(inner, "__name__", type(inner).__name__))


def labelled(values: Iterable[Any]) -> dict[Any, Any]:
    """Each value under what a table shows for it: itself if it is plain, or else a short text."""
    found: dict[Any, Any] = {}
    for given in values:
        value = given.item() if isinstance(given, np.generic) else given
        if value is None or isinstance(value, int | float | str):
            found[value] = value
            continue
        text = value.__name__ if inspect.isroutine(value) else " ".join(repr(value).split())
        text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:_LONGEST_LABEL]
        found[f"{text} #{len(found) + 1}" if text in found else text] = value
    return found


def version_of(function: Callable) -> str:
    """A hash that changes with the function's code, and with what it reads from its own module.

    Saved cells are reused only under the same hash, so an edit never brings back stale results.
    """
    if hasattr(function, "run_key"):
        return fingerprint(function.run_key)
    parts = []
    for name, value in _reached(name_of(function), function, None, set()):
        try:
            parts.append((name, fingerprint(value)))
        except InputError as error:
            raise InputError(
                f"the task uses {name}, a {type(value).__name__}, and qfr cannot tell whether that "
                "has changed since cells were saved; create it inside the function, or set "
                f"{name_of(function)}.run_key to a text that you change with the experiment"
            ) from error
    return fingerprint(parts)


def _reached(name: str, value: Any, home: str | None, seen: set[int]) -> Iterator[tuple[str, Any]]:
    """`value`, and the values behind it. Code from another module counts by its name alone."""
    if isinstance(value, ModuleType):
        yield name, value.__name__
    elif isinstance(value, partial):
        yield name, (value.args, value.keywords)
        yield from _reached(name, value.func, home, seen)
    elif not isinstance(value, FunctionType | type):
        yield name, value
        yield from _reached(name, type(value), home, seen)
    elif home not in (None, value.__module__) or id(value) in seen:
        yield name, (value.__module__, value.__qualname__)
    else:
        seen.add(id(value))
        if isinstance(value, FunctionType):
            yield name, value
        for inner, read in _read_by(value).items():
            yield from _reached(inner, read, value.__module__, seen)


def _read_by(item: FunctionType | type) -> dict[str, Any]:
    if isinstance(item, type):
        return {name: value for name, value in vars(item).items() if inspect.isfunction(value)}
    defaults = {
        f"the default of {name}": parameter.default
        for name, parameter in inspect.signature(item).parameters.items()
        if parameter.default is not parameter.empty
    }
    cells = zip(item.__code__.co_freevars, item.__closure__ or (), strict=True)
    shared = sorted(_names(item.__code__) & item.__globals__.keys())
    enclosed = {name: cell.cell_contents for name, cell in cells}
    return defaults | {name: item.__globals__[name] for name in shared} | enclosed


def _names(code: CodeType) -> set[str]:
    inner = (_names(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*inner)
