"""Making a whole call as a dry run that estimates it, or on IBM's service with a ledger.

A *call* is a function with its arguments, and a *run* is the ledger's record of making it once.
While it is being made, a *driver* answers every round of circuits that it asks for: a `DryRun` with
ideal samples, or a `RemoteRun` with counts from the ledger or from IBM.

No algorithm's state is stored. To resume a run is to make its call again with the stored seed, so
that the earlier rounds ask for the same circuits, and get their counts from the ledger.
"""

from __future__ import annotations

import copy
import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cached_property, partial, wraps
from typing import Any, NoReturn, ParamSpec, TypeVar

from qfr._util.keywords import explicit, require_known
from qfr._util.progress import Progress, silent
from qfr._util.validation import as_seed, seeds_from
from qfr.errors import CheckWarning, InputError, PendingError
from qfr.execution.backends import is_remote
from qfr.execution.cost.dry_run import DryRun
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device, as_device
from qfr.execution.hashing.content_hash import content_hash
from qfr.execution.hashing.fingerprints import fingerprint, functions_in, request_keys
from qfr.execution.ibm import ledger
from qfr.execution.ibm.ledger import RunRecord
from qfr.execution.ibm.remote import RemoteRun, other_circuits_error
from qfr.execution.rounds import Request

P = ParamSpec("P")
T = TypeVar("T")
#: The driver of the call in progress. With none, a `Runner` runs its circuits at once.
DRIVER: ContextVar[DryRun | RemoteRun | None] = ContextVar("driver", default=None)
# Inside `one_run`, the runs that have returned but do not count as finished yet.
_RETURNED: ContextVar[list[RunRecord] | None] = ContextVar("returned", default=None)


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
        self.device = as_device(_remote_among([*args, *keywords.values()]))

    def __call__(self) -> Any:
        return self.function(*self.args, **self.keywords)

    def dry_run(self, driver: DryRun, seed: int) -> None:
        """Make the call on copies of any estimators, so that none keeps a simulated result."""
        bound = self._bind(lambda item: copy.copy(item) if _is_estimator(item) else item)
        ignoring_checks = warnings.catch_warnings(action="ignore", category=CheckWarning)
        with _driven_by(driver, seed), ignoring_checks:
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
        fitting = _without_class(self.name) in ("fit", "fit_transform", "fit_predict")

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


class Submission:
    """A call whose jobs are on their way. Making the same call again also collects them.

    `qfr.submit` returns one.

    Examples:
        >>> import qfr
        >>> pending = qfr.submit(qfr.encode, [3, 4])
        >>> pending.done(), pending.result().value.round(1)
        (True, array([0.6, 0.8]))
    """

    def __init__(self, call: Call) -> None:
        self._call = call
        # The first call of `result` finds the run, and has its cost approved, which settles how
        # generous its jobs' caps can be. Later ones go on from there.
        self._run: RunRecord | None = None
        self._cap_factor: float | None = None
        self._done = False

    def done(self) -> bool:
        """Fetch what has ended and submit the next round, without waiting for the queue.

        Returns:
            Whether the call has finished.
        """
        with suppress(PendingError):
            self.result(timeout=0)
        return self._done

    def result(self, timeout: float | None = None) -> Any:
        """Wait for every round.

        Args:
            timeout: Seconds to wait for a round before raising PendingError. Its jobs go on.

        Returns:
            The call's return value.
        """
        if not self._done:
            if self._call.device.remote:
                self._value = self._through_ledger(timeout)
            else:
                self._value = self._call()
            self._done = True
        return self._value

    def __repr__(self) -> str:
        return f"<Submission {self._call.name}, {'done' if self._done else 'waiting'}>"

    def _through_ledger(self, timeout: float | None) -> Any:
        """Make the call, going on with its unfinished run if it has one."""
        call, returned = self._call, _RETURNED.get()
        with ledger.locked(call.key):
            if self._run is None:
                self._run = _run_of(call, skipped_ids=[run.id for run in returned or ()])
            run, remote = self._run, RemoteRun(call.device, self._run, timeout)
            if self._cap_factor is None:
                _approve(call, remote)
                self._cap_factor = remote.cap_factor
            remote.cap_factor = self._cap_factor
            with _driven_by(remote, run.seed):
                value = call()
            remote.finish()
            # A call that needed no job leaves nothing in the ledger.
            if remote.records:
                run.result = value.to_dict() if hasattr(value, "to_dict") else None
                if returned is None:
                    run.finished = ledger.now()
                else:
                    returned.append(run)
                run.save()
        return value


def resumable(function: Callable[P, T]) -> Callable[P, T]:
    """Make each call of a function on IBM's service one run in the ledger, which can be resumed.

    Inside another call that has a driver, it is part of that one.
    """

    @wraps(function)
    def driven(*args: P.args, **keywords: P.kwargs) -> T:
        if DRIVER.get() or _remote_among([*args, *keywords.values()]) is None:
            return function(*args, **keywords)
        call = Call(function, args, keywords)
        return Submission(call).result(call.device.timeout)

    return explicit(driven)


def submit(function: Callable, *args: Any, **keywords: Any) -> Submission:
    """Start `function(*args, **keywords)`, and return once its first jobs are submitted.

    On a backend with no queue, the call simply runs.

    Args:
        function: Any of qfr's functions, an estimator's method, or your own function of them.
        *args: Its arguments.
        **keywords: Its keywords, `backend` among them.

    Returns:
        A handle whose `result()` is the call's return value.

    Examples:
        >>> import qfr
        >>> device = qfr.Device("ibm:fake_manila", budget=60)
        >>> qfr.submit(qfr.trace, [[2, 1], [1, 3]], backend=device, seed=0).result().passed
        True
    """
    submission = Submission(Call(function, args, keywords))
    submission.done()
    return submission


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
    if _RETURNED.get() is not None:  # an outer block will finish the runs
        yield
        return
    returned: list[RunRecord] = []
    token = _RETURNED.set(returned)
    try:
        yield
    finally:
        _RETURNED.reset(token)
    for run in returned:
        run.finished = ledger.now()
        run.save()


def _approve(call: Call, remote: RemoteRun) -> None:
    """Check the signal and the cost of the rest of a run, before any more of it is paid for."""
    paid_jobs = sum(job.paid for job in remote.records)
    # A run that has been paid for in part is finished, even if the device has become noisier.
    dry_run = DryRun(call.device, require_signal=not call.device.force and paid_jobs == 0)
    call.dry_run(dry_run, remote.run.seed)
    if unpaid_seconds := dry_run.job_seconds[paid_jobs:]:
        remote.approve(dry_run.estimate(), unpaid_seconds)


def _run_of(call: Call, skipped_ids: list[str]) -> RunRecord:
    """The call's unfinished run, or a new one, which is not stored yet.

    The call's key finds its run, unless a function among its arguments or qfr itself has changed
    since. Then the circuits decide: a run is this call's if the call asks for all of the run's
    first circuits. If it only resembles the run, the call is refused, for fear of paying twice.
    """
    key, code, backend = call.key, call.code_hash(), call.device.qiskit.name
    runs = [run for run in ledger.unfinished_runs(key) if run.id not in skipped_ids]
    for run in runs:
        if run.key == key and (run.code == code or run.code is None or code is None):
            return run
    doubtful = []
    # Those that another call has just taken over are tried last.
    for run in sorted(runs, key=lambda run: run.qfr == ledger.this_qfr()):
        if run.backend != backend:
            continue
        same_function = _without_class(run.call) == _without_class(call.name)
        try:
            jobs = run.jobs()
        except InputError:
            if same_function:
                raise
            continue  # a damaged file must not block every call on the device
        requests = call.first_round(run.seed)
        first_keys = {circuit_key for job in jobs if job.round == 1 for circuit_key in job.keys}
        shared_keys = first_keys & set(request_keys(requests))
        if first_keys and shared_keys == first_keys:
            _take_over(run, key, code)
            return run
        paid_names = {name for job in jobs if job.paid for name in job.names}
        similar = same_function or any(request.circuit.name in paid_names for request in requests)
        # Another version may have built other circuits for this very call.
        if paid_names and similar and (shared_keys or not run.key_is_reliable):
            doubtful.append(run)
    rehearsal = not call.device.job_service
    if doubtful and not rehearsal:
        raise other_circuits_error(doubtful[0])
    run = RunRecord(ledger.next_id(key), call.name, backend, rehearsal, seed=as_seed(None))
    run.key, run.code, run.qfr = key, code, ledger.this_qfr()
    return run


def _take_over(run: RunRecord, key: str, code: str | None) -> None:
    """File a run under the call that resumes it, whose lock is held already."""
    former_key = run.key or run.first_key
    # The lock shows that no other process is still making the run under its former key.
    with nullcontext() if former_key == key else ledger.locked(former_key):
        run.key, run.code, run.qfr = key, code, ledger.this_qfr()
        run.save()


def _without_class(name: str) -> str:
    """A function's own name, which stays the same if a method moves to another class."""
    return name.rpartition(".")[2]


@contextmanager
def _driven_by(driver: DryRun | RemoteRun, seed: int) -> Iterator[None]:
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


def _remote_among(arguments: Iterable[Any]) -> Any:
    """The argument, or an estimator's setting, that stands for IBM's service; None if none does."""
    for item in arguments:
        if _is_remote(item):
            return item
        if _is_estimator(item) and (inner := _remote_among(vars(item).values())) is not None:
            return inner
    return None
