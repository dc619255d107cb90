"""Driving a whole call: on a device with a ledger, or as a dry run."""

import copy
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from qfr._util.keywords import explicit, require_known
from qfr._util.progress import silent
from qfr._util.validation import as_seed, seeds_from
from qfr.errors import CheckWarning, InputError
from qfr.execution.backends import is_remote
from qfr.execution.cost.dry_run import DryRun
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device, as_device
from qfr.execution.fingerprints import fingerprint
from qfr.execution.ibm import ledger
from qfr.execution.ibm.ledger import RunRecord
from qfr.execution.ibm.remote import RemoteRun

P = ParamSpec("P")
T = TypeVar("T")
#: What answers the circuits of the call in progress, if anything but the backend itself does.
DRIVER: ContextVar[DryRun | RemoteRun | None] = ContextVar("driver", default=None)
_HELD: ContextVar[list[RunRecord] | None] = ContextVar("held", default=None)


class Call:
    """A function with its arguments. A device on IBM's service is one of them, or a setting."""

    def __init__(self, function: Callable, args: tuple, keywords: dict[str, Any]) -> None:
        if inspect.ismethod(function):
            args, function = (function.__self__, *args), function.__func__
        self.function = function
        self.name: str = getattr(function, "__qualname__", type(function).__name__)
        # A generator could be read only once.
        self.args = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]
        self.keywords = {k: list(v) if isinstance(v, Iterator) else v for k, v in keywords.items()}
        self.device = as_device(_remote_among(args, keywords))
        self._run_id: str | None = None

    def estimate(self, seed: int, refuse: bool = False) -> Estimate:
        """What the call would cost."""
        dry = DryRun(self.device, refuse)
        self._rehearse(dry, seed)
        return dry.estimate()

    def run(self, timeout: float | None, approved: bool = False) -> Any:
        """Pick up this call's unfinished run, or start one."""
        key, held = self._run_id.split("-")[0] if self._run_id else self.key(), _HELD.get()
        with ledger.locked(key):
            run = self._run(key, [run.id for run in held or ()])
            self._run_id = run.id
            remote = RemoteRun(self.device, run, timeout)
            if not approved:
                self._approve(remote)
            with _driving(remote, run.seed):
                value = self.function(*self.args, **self.keywords)
            if remote.records:
                run.result = value.to_dict() if hasattr(value, "to_dict") else None
                if held is None:
                    run.finished = ledger.now()
                else:
                    held.append(run)
                run.save()
        return value

    def key(self) -> str:
        """A hash of the function, the device's name, and the arguments that are not defaults."""
        # In scikit-learn's contract, fitting forgets whatever was learned before.
        fitting = self.name.rpartition(".")[2] in ("fit", "fit_transform", "fit_predict")

        def essence(item: Any) -> Any:
            if _is_estimator(item):
                bare = copy.copy(item)
                state = item.get_params(deep=False) if fitting else vars(item)
                bare.__dict__ = {name: essence(value) for name, value in state.items()}
                return bare
            return None if _is_remote(item) else item

        named = self._bound(essence)
        given = {}
        for name, value in named.arguments.items():
            default = named.signature.parameters[name].default
            plain = isinstance(value, str | int | float) and type(value) is type(default)
            if not (value is default or (plain and value == default)):
                given[name] = value
        return fingerprint([self.name, self.device.qiskit.name, given])

    def _run(self, key: str, done: list[str]) -> RunRecord:
        earlier = ledger.runs(key)
        unfinished = [run for run in earlier if not run.finished and run.id not in done]
        serial = max((int(run.id.split("-")[1]) for run in earlier), default=0) + 1
        named = self.name, self.device.qiskit.name, not self.device.keeper
        own = [run for run in earlier if run.id == self._run_id]
        return [*own, *unfinished, RunRecord(f"{key}-{serial}", *named, as_seed(None))][0]

    def _approve(self, remote: RemoteRun) -> None:
        """Check the signal and the budget of the whole run before any of it is paid for."""
        paid = [job for job in remote.records if job.paid]
        cost = self.estimate(remote.run.seed, refuse=not (self.device.force or paid))
        if len(paid) < cost.jobs:
            left = max((cost.seconds or 0) - sum(job.seconds for job in paid), 0)
            self.device.allow(replace(cost, seconds=left))

    def _rehearse(self, dry: DryRun, seed: int) -> None:
        """Make the call on copies of any estimators, so that none keeps a simulated result."""
        named = self._bound(lambda item: copy.copy(item) if _is_estimator(item) else item)
        with _driving(dry, seed), warnings.catch_warnings():
            warnings.simplefilter("ignore", CheckWarning)
            self.function(*named.args, **named.kwargs)

    def _bound(self, convert: Callable[[Any], Any]) -> inspect.BoundArguments:
        """The converted arguments. One whose default is `silent` only watches, and is silenced."""
        parameters = inspect.signature(self.function).parameters
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            require_known(self.keywords, parameters, self.name)
        keywords = {name: convert(value) for name, value in self.keywords.items()}
        named = inspect.signature(self.function).bind(*map(convert, self.args), **keywords)
        for name in named.arguments:
            if named.signature.parameters[name].default is silent:
                named.arguments[name] = silent
        return named


def resumable(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a public function or method as one run: on IBM's service it goes through the ledger."""

    @wraps(function)
    def driven(*args: P.args, **keywords: P.kwargs) -> T:
        if DRIVER.get() or _remote_among(args, keywords) is None:
            return function(*args, **keywords)
        call = Call(function, args, keywords)
        return call.run(call.device.timeout)

    return explicit(driven)


def estimate(function: Callable, *args: Any, **keywords: Any) -> Estimate:
    """What `function(*args, **keywords)` would cost on its backend. Nothing is submitted.

    The call runs on ideal samples, so that later rounds are counted too.
    """
    return Call(function, args, keywords).estimate(as_seed(None))


def is_dry_run() -> bool:
    """Whether the call in progress is only being estimated.

    Code with a cost or an effect of its own, such as a paid sampler or a user's callback, asks
    this first. A run on IBM's service starts with such an estimate too.

    Returns:
        True inside `estimate`, `--dry-run` and the estimate before a paid run.

    Example:
        >>> is_dry_run()
        False
    """
    return isinstance(DRIVER.get(), DryRun)


@contextmanager
def one_run() -> Iterator[None]:
    """Count the calls inside as finished only when the whole block is.

    A script that is interrupted in its third call then gets its first two from the ledger.
    """
    if _HELD.get() is not None:
        yield
        return
    held: list[RunRecord] = []
    token = _HELD.set(held)
    try:
        yield
    finally:
        _HELD.reset(token)
    for run in held:
        run.finished = ledger.now()
        run.save()


@contextmanager
def _driving(driver: DryRun | RemoteRun, seed: int) -> Iterator[None]:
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


def _remote_among(args: Iterable[Any], keywords: dict[str, Any]) -> Any:
    """The argument, or an estimator's setting, that stands for IBM's service; None if none does."""
    for item in (*args, *keywords.values()):
        if _is_remote(item):
            return item
        if _is_estimator(item) and (inner := _remote_among((), vars(item))) is not None:
            return inner
    return None
