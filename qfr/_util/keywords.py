"""Refusing a keyword that a public function does not take."""

import inspect
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import wraps
from typing import ParamSpec, TypeVar

from qfr.errors import KeywordError

P = ParamSpec("P")
T = TypeVar("T")


def require_known(given: Iterable[str], valid: Collection[str], callee: str) -> None:
    """Refuse the first `given` keyword that is not `valid` for the function named `callee`."""
    for name in given:
        if name not in valid:
            close = get_close_matches(name, valid, 1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise KeywordError(f"unknown keyword {name!r}{hint}; {callee} takes {', '.join(valid)}")


def explicit(function: Callable[P, T]) -> Callable[P, T]:
    """Make an unknown keyword's error list the valid ones, which Python's own does not."""
    parameters = inspect.signature(function).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return function
    valid = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL and p.name != "self"]
    callee = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> T:
        require_known(keywords, valid, callee)
        return function(*args, **keywords)

    return checked
