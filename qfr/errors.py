"""The errors and warnings that qfr raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the cause."""


class KeywordError(InputError, TypeError):
    """A keyword that the function does not take. The message lists those that it does."""


class BackendError(RuntimeError):
    """The backend could not run a circuit."""


class RefusedError(InputError):
    """A run was not started, as it is over its budget or would return only noise."""


class NoSignalError(RefusedError):
    """A circuit would return only noise."""


class PendingError(BackendError):
    """Jobs are still queued or running. The same call picks them up later."""


class CheckWarning(UserWarning):
    """A classical check failed, or was inconclusive."""


class SkippedFileWarning(UserWarning):
    """A file in a folder of inputs was passed over."""


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put `subject`, usually a file, in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{subject}: {error}") from error


def from_extra(module: str, extra: str = "ibm") -> Any:
    """A module that one of qfr's extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"this needs the package {error.name}: in qfr's source folder, run "
            f'pip install ".[{extra}]"'
        ) from error
