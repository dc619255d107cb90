"""Driving a whole call: on a device with a ledger, or as a dry run."""

import copy
import inspect
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from qfr._util.keywords import explicit
from qfr._util.progress import silent
from qfr._util.validation import as_seed, seeds_from
from qfr.errors import CheckWarning, InputError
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
    """A function with its arguments. The backend is one of them, or an estimator's setting."""

    def __init__(self, function: Callable, args: tuple, keywords: dict[str, Any]) -> None:
        if inspect.ismethod(function):
            args, function = (function.__self__, *args), function.__func__
        self.function = function
        # A generator could be read only once.
        self.args = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]
        self.keywords = {k: list(v) if isinstance(v, Iterator) else v for k, v in keywords.items()}
        self.device = as_device(_backend_among(args, keywords))
        self._run_id: str | None = None

    def estimate(self, seed: int, refuse: bool = False) -> Estimate:
        """A dry run, on copies of any estimators so that none keeps a simulated result."""
        named = self._bound(lambda item: copy.copy(item) if _is_estimator(item) else item)
        for arguments in (named.arguments, named.arguments.get("options", {})):
            if "progress" in arguments:
                arguments["progress"] = silent
        dry = DryRun(self.device, refuse)
        with _driving(dry, seed), warnings.catch_warnings():
            warnings.simplefilter("ignore", CheckWarning)
            self.function(*named.args, **named.kwargs)
        return dry.estimate()

    def run(self, timeout: float | None, approved: bool = False) -> Any:
        """Pick up this call's unfinished run, or start one."""
        key, held = self._run_id.split("-")[0] if self._run_id else self._key(), _HELD.get()
        with ledger.locked(key):
            earlier, done = ledger.runs(key), [run.id for run in held or ()]
            unfinished = [run for run in earlier if not run.finished and run.id not in done]
            serial = max((int(run.id.split("-")[1]) for run in earlier), default=0) + 1
            named = self.function.__qualname__, self.device.qiskit.name, not self.device.keeper
            own = [run for run in earlier if run.id == self._run_id]
            run = [*own, *unfinished, RunRecord(f"{key}-{serial}", *named, as_seed(None))][0]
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

    def _approve(self, remote: RemoteRun) -> None:
        """Check the signal and the budget of the whole run before any of it is paid for."""
        paid = [job for job in remote.records if job.paid]
        cost = self.estimate(remote.run.seed, refuse=not (self.device.force or paid))
        if len(paid) < cost.jobs:
            left = max((cost.seconds or 0) - sum(job.seconds for job in paid), 0)
            self.device.allow(replace(cost, seconds=left))

    def _key(self) -> str:
        fitting = self.function.__name__ == "fit"

        def essence(item: Any) -> Any:
            if not _is_estimator(item):
                return item
            state = item.get_params(deep=False) if fitting else vars(item)
            return {name: state[name] for name in state.keys() - {"backend", "checks_"}}

        named = self._bound(essence)
        named.apply_defaults()
        given = named.arguments | named.kwargs
        # Progress does not change a run, and the backend counts only by its name.
        kept = given.keys() - {"backend", "progress", "options", "choices"}
        call = self.function.__qualname__, self.device.qiskit.name
        return fingerprint([call, {name: given[name] for name in kept}])

    def _bound(self, convert: Callable[[Any], Any]) -> inspect.BoundArguments:
        keywords = {name: convert(value) for name, value in self.keywords.items()}
        return inspect.signature(self.function).bind(*map(convert, self.args), **keywords)


def resumable(function: Callable[P, T]) -> Callable[P, T]:
    """Mark a public function or method as one run: on IBM's service it goes through the ledger."""

    @wraps(function)
    def driven(*args: P.args, **keywords: P.kwargs) -> T:
        if DRIVER.get() or not as_device(_backend_among(args, keywords)).remote:
            return function(*args, **keywords)
        call = Call(function, args, keywords)
        return call.run(call.device.timeout)

    return explicit(driven)


def estimate(function: Callable, *args: Any, **keywords: Any) -> Estimate:
    """What `function(*args, **keywords)` would cost on its backend. Nothing is submitted.

    The call runs on ideal samples, so that later rounds are counted too.
    """
    return Call(function, args, keywords).estimate(as_seed(None))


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
    return hasattr(item, "get_params") and hasattr(item, "backend")


def _backend_among(args: tuple, keywords: dict[str, Any]) -> Device | Any:
    owners = [item for item in (*args, *keywords.values()) if _is_estimator(item)]
    return keywords.get("backend", owners[0].backend if owners else None)
