"""Driving a whole call: on a device with a ledger, or as a dry run."""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial, wraps
from typing import Any, NoReturn, ParamSpec, TypeVar

from qfr._util.keywords import explicit, require_known
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_seed, seeds_from
from qfr._util.versions import __version__
from qfr.errors import CheckWarning, InputError
from qfr.execution.backends import is_remote
from qfr.execution.cost.dry_run import DryRun
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device, as_device
from qfr.execution.hashing.content_hash import content_hash
from qfr.execution.hashing.fingerprints import fingerprint, functions_in
from qfr.execution.ibm import ledger
from qfr.execution.ibm.ledger import RunRecord
from qfr.execution.ibm.remote import RemoteRun, other_circuits, request_keys
from qfr.execution.rounds import Request

P = ParamSpec("P")
T = TypeVar("T")
#: What answers the circuits of the call in progress, if anything but the backend itself does.
DRIVER: ContextVar[DryRun | RemoteRun | None] = ContextVar("driver", default=None)
_HELD: ContextVar[list[RunRecord] | None] = ContextVar("held", default=None)


class _Asked(BaseException):
    """Ends a dry run, with the circuits that it asked for."""


class _FirstRound(DryRun):
    def __call__(self, requests: list[Request]) -> NoReturn:
        raise _Asked(*requests)


class Call:
    """A function with its arguments. A device on IBM's service is one of them, or a setting."""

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
        self.device = as_device(_remote_among(args, keywords))
        self._record: RunRecord | None = None
        self._headroom: float | None = None

    def dry_run(self, dry: DryRun, seed: int) -> DryRun:
        """Make the call on copies of any estimators, so that none keeps a simulated result."""
        named = self._bound(lambda item: copy.copy(item) if _is_estimator(item) else item)
        with _driving(dry, seed), warnings.catch_warnings():
            warnings.simplefilter("ignore", CheckWarning)
            self.function(*named.args, **named.kwargs)
        return dry

    def run(self, timeout: float | None) -> Any:
        """Pick up this call's unfinished run, or start one."""
        key, held = self._record.key if self._record else self.key(), _HELD.get()
        assert key is not None
        with ledger.locked(key):
            run = self._record = self._record or self._find(key, [run.id for run in held or ()])
            remote = RemoteRun(self.device, run, timeout)
            remote.headroom = self._headroom = self._headroom or self._approve(remote)
            with _driving(remote, run.seed):
                value = self.function(*self.args, **self.keywords)
            remote.close()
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
        return fingerprint([self.name, self.device.qiskit.name, self._given()])

    def _code(self) -> str | None:
        """A hash of the functions among the arguments, with all that they use, if there is one."""
        try:
            return content_hash(functions_in(self._given()))
        except InputError:
            return None

    def _given(self) -> dict[str, Any]:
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
        return given

    def _find(self, key: str, done: list[str]) -> RunRecord:
        """This call's unfinished run, or a new one.

        A run that was given other code, or that another version of qfr keyed, is known by its
        first circuits. If it shares none, other code makes it another call. But another version
        may have built this very call otherwise, so a like function or circuit there stops it.
        """
        backend, code = self.device.qiskit.name, self._code()
        runs = [run for run in ledger.unfinished_runs(key) if run.id not in done]
        for run in runs:
            if run.key == key and (run.code == code or None in (run.code, code)):
                return run
        doubtful = []
        for run in (run for run in runs if run.backend == backend):
            jobs, asked = run.jobs(), self._first_round(run.seed)
            first = {one for job in jobs if job.round == 1 for one in job.keys}
            shared = first & set(request_keys(asked))
            if first and shared == first:
                former = run.key or run.id.rpartition("-")[0]
                # The lock on this call's own key is held already.
                with nullcontext() if former == key else ledger.locked(former):
                    run.key, run.code, run.qfr = key, code, __version__
                    run.save()
                return run
            paid = {name for job in jobs if job.paid for name in job.names}
            # A method may have moved to another class.
            same_name = run.call.rpartition(".")[2] == self.name.rpartition(".")[2]
            alike = same_name or paid & {one.circuit.name for one in asked}
            if paid and alike and (shared or run.qfr != __version__):
                doubtful.append(run)
        if doubtful and self.device.job_service:
            raise other_circuits(doubtful[0])
        named = self.name, backend, not self.device.job_service
        return RunRecord(
            ledger.next_id(key), *named, as_seed(None), key=key, code=code, qfr=__version__
        )

    def _first_round(self, seed: int) -> list[Request]:
        try:
            self.dry_run(_FirstRound(self.device), seed)
        except _Asked as asked:
            return list(asked.args)
        return []

    def _approve(self, remote: RemoteRun) -> float:
        """Check the signal and the cost of the whole run before any of it is paid for."""
        paid = sum(job.paid for job in remote.records)
        dry = DryRun(self.device, refuse=not (self.device.force or paid))
        self.dry_run(dry, remote.run.seed)
        if unpaid := dry.job_seconds[paid:]:
            remote.approve(dry.estimate(), unpaid)
        return remote.headroom

    def _bound(self, convert: Callable[[Any], Any]) -> inspect.BoundArguments:
        """The converted arguments. One declared as a Progress only watches, and is silenced."""
        parameters = inspect.signature(self.function).parameters
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            require_known(self.keywords, parameters, self.name)
        keywords = {name: convert(value) for name, value in self.keywords.items()}
        named = inspect.signature(self.function).bind(*map(convert, self.args), **keywords)
        for name in named.arguments:
            declared = named.signature.parameters[name]
            if declared.default is silent or declared.annotation in (Progress, "Progress"):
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
    return call.dry_run(DryRun(call.device), as_seed(None)).estimate()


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


@contextmanager
def one_run() -> Iterator[None]:
    """Count the calls inside as finished only when the whole block is.

    A script that is interrupted in its third call then gets its first two from the ledger.

    Returns:
        A context manager.

    Examples:
        >>> import qfr
        >>> device = qfr.Device("ibm:fake_manila", budget=60)
        >>> with qfr.one_run():
        ...     states = [qfr.encode(x, backend=device) for x in ([3, 4], [1, 2])]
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
