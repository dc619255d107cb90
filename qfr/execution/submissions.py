"""Making a call on IBM's service, as a *run* in the ledger that can be resumed.

No algorithm's state is stored. To resume a run is to make its call again with the stored seed, so
that the earlier rounds ask for the same circuits, and get their counts from the ledger.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

from qfr._util.keywords import explicit
from qfr._util.validation import as_seed
from qfr.errors import InputError, PendingError
from qfr.execution.calls import DRIVER, Call, driven_by, remote_among, without_class
from qfr.execution.cost.dry_run import DryRun
from qfr.execution.hashing.fingerprints import request_keys
from qfr.execution.ibm import ledger
from qfr.execution.ibm.ledger import RunRecord
from qfr.execution.ibm.remote import RemoteRun, other_circuits_error

P = ParamSpec("P")
T = TypeVar("T")
# Inside `one_run`, the runs that have returned but do not count as finished yet.
_RETURNED: ContextVar[list[RunRecord] | None] = ContextVar("returned", default=None)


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
            with driven_by(remote, run.seed):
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
        if DRIVER.get() or remote_among([*args, *keywords.values()]) is None:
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
        same_function = without_class(run.call) == without_class(call.name)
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
