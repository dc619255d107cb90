"""A whole call of a function: what tells it from another, and making it as a dry run.

A *call* is a function with its arguments. While it is being made, a *driver* may answer every round
of circuits that it asks for: a `DryRun` with ideal samples, or for `submissions.py` a `RemoteRun`
with counts from the ledger or from IBM.
"""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property, partial
from typing import Any, NoReturn

from qfr._util.keywords import require_known
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_seed, seeds_from
from qfr.errors import CheckWarning, InputError
from qfr.execution.backends import is_remote
from qfr.execution.cost.dry_run import DryRun
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device, as_device
from qfr.execution.hashing.content_hash import content_hash
from qfr.execution.hashing.fingerprints import fingerprint, functions_in
from qfr.execution.ibm.remote import RemoteRun
from qfr.execution.rounds import Request

#: The driver of the call in progress. With none, a `Runner` runs its circuits at once.
DRIVER: ContextVar[DryRun | RemoteRun | None] = ContextVar("driver", default=None)


class _FirstRound(BaseException):
    """Carries the first round's requests out of a call. No `except Exception` can swallow it."""


class _UntilFirstRound(DryRun):
    """A dry run that stops the call as soon as it asks for circuits."""

    def __call__(self, requests: list[Request]) -> NoReturn:
        raise _FirstRound(*requests)


class Call:
    """A function with its arguments, and what tells it from another call.

    Its `device` is the one on IBM's service that an argument or an estimator's setting names, or
    else ideal Aer.
    """

    def __init__(self, function: Callable, args: tuple, keywords: dict[str, Any]) -> None:
        if not callable(function):
            kind = type(function).__name__
            raise InputError(f"give the function itself, then its arguments; this is a {kind}")
        if isinstance(function, partial):
            args, keywords = (*function.args, *args), function.keywords | keywords
            function = function.func
        if inspect.ismethod(function):
            args, function = (function.__self__, *args), function.__func__
        self.function = function
        self.name: str = getattr(function, "__qualname__", type(function).__name__)
        # A generator could be read only once.
        self.args = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]
        self.keywords = {k: list(v) if isinstance(v, Iterator) else v for k, v in keywords.items()}
        self.device = as_device(remote_among([*args, *keywords.values()]))

    def __call__(self) -> Any:
        return self.function(*self.args, **self.keywords)

    def dry_run(self, driver: DryRun, seed: int) -> None:
        """Make the call on copies of any estimators, so that none keeps a simulated result."""
        bound = self._bind(lambda item: copy.copy(item) if _is_estimator(item) else item)
        ignoring_checks = warnings.catch_warnings(action="ignore", category=CheckWarning)
        with driven_by(driver, seed), ignoring_checks:
            self.function(*bound.args, **bound.kwargs)

    def first_round(self, seed: int) -> list[Request]:
        """The circuits that the call asks for first."""
        try:
            self.dry_run(_UntilFirstRound(self.device), seed)
        except _FirstRound as first:
            return list(first.args)
        return []

    @cached_property
    def key(self) -> str:
        """A hash of the function's name, the device's, and the arguments that are not defaults."""
        return fingerprint([self.name, self.device.qiskit.name, self._defining_arguments()])

    def code_hash(self) -> str | None:
        """A hash of the code of the functions among the arguments, which `key` knows only by name.

        It is None if they use something that cannot be hashed.
        """
        try:
            return content_hash(functions_in(self._defining_arguments()))
        except InputError:
            return None

    def _defining_arguments(self) -> dict[str, Any]:
        """The arguments by name, less the defaults and the device, whose budget may change."""
        # In scikit-learn's contract, fitting forgets whatever was learned before.
        fitting = without_class(self.name) in ("fit", "fit_transform", "fit_predict")

        def without_device(item: Any) -> Any:
            if _is_estimator(item):
                # Its backend is one of its settings, so a copy is hashed with that left out.
                bare = copy.copy(item)
                state = item.get_params(deep=False) if fitting else vars(item)
                bare.__dict__ = {name: without_device(value) for name, value in state.items()}
                return bare
            return None if _is_remote(item) else item

        bound, given = self._bind(without_device), {}
        for name, value in bound.arguments.items():
            default = bound.signature.parameters[name].default
            # Only plain values are compared, as `==` may give an array, and 1 == True.
            comparable = isinstance(value, str | int | float) and type(value) is type(default)
            if not (value is default or (comparable and value == default)):
                given[name] = value
        return given

    def _bind(self, convert: Callable[[Any], Any]) -> inspect.BoundArguments:
        """The arguments by parameter, each passed through `convert`.

        A progress callback is replaced by `silent`, so it sees no dry run and is no part of a key.
        """
        signature = inspect.signature(self.function)
        parameters = signature.parameters
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            require_known(self.keywords, parameters, self.name)
        keywords = {name: convert(value) for name, value in self.keywords.items()}
        bound = signature.bind(*map(convert, self.args), **keywords)
        for name in bound.arguments:
            declared = parameters[name]
            if declared.default is silent or declared.annotation in (Progress, "Progress"):
                bound.arguments[name] = silent
        return bound


def estimate(function: Callable, *args: Any, **keywords: Any) -> Estimate:
    """What `function(*args, **keywords)` would cost on its backend. Nothing is submitted.

    The call runs on ideal samples, so that later rounds are counted too.

    Args:
        function: Any of qfr's functions, an estimator's method, or your own function of them.
        *args: Its arguments.
        **keywords: Its keywords, `backend` among them.

    Returns:
        The qubits, gates, shots, jobs, device time and expected fidelity.

    Examples:
        >>> import qfr
        >>> qfr.estimate(qfr.solve, [[2, 1], [1, 3]], [1, -2], backend="fake_manila").rounds
        1
    """
    call = Call(function, args, keywords)
    dry_run = DryRun(call.device)
    call.dry_run(dry_run, as_seed(None))
    return dry_run.estimate()


def is_dry_run() -> bool:
    """Whether the call in progress is only being estimated.

    Code with a cost or an effect of its own, such as a paid sampler or a user's callback, asks
    this first. A run on IBM's service starts with such an estimate too.

    Returns:
        True inside `estimate`, `--dry-run` and the estimate before a paid run.

    Examples:
        >>> is_dry_run()
        False
    """
    return isinstance(DRIVER.get(), DryRun)


@contextmanager
def off_the_device() -> Iterator[None]:
    """What runs inside, on ideal Aer, is no part of the call's estimate or of its ledger."""
    token = DRIVER.set(None)
    try:
        yield
    finally:
        DRIVER.reset(token)


def without_class(name: str) -> str:
    """A function's own name, which stays the same if a method moves to another class."""
    return name.rpartition(".")[2]


@contextmanager
def driven_by(driver: DryRun | RemoteRun, seed: int) -> Iterator[None]:
    """Inside, `driver` answers every round, and seeds that are left open follow from `seed`."""
    if DRIVER.get():
        raise InputError("estimate and submit cannot be used inside one another")
    token = DRIVER.set(driver)
    try:
        with seeds_from(seed):
            yield
    finally:
        DRIVER.reset(token)


def _is_estimator(item: Any) -> bool:
    return hasattr(item, "get_params") and not isinstance(item, type)


def _is_remote(item: Any) -> bool:
    return is_remote(item.backend if isinstance(item, Device) else item)


def remote_among(arguments: Iterable[Any]) -> Any:
    """The argument, or an estimator's setting, that stands for IBM's service; None if none does."""
    for item in arguments:
        if _is_remote(item):
            return item
        if _is_estimator(item) and (inner := remote_among(vars(item).values())) is not None:
            return inner
    return None
