"""Looking at, fetching and cancelling the runs in the job ledger."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qfr.errors import BackendError, InputError
from qfr.execution.ibm import client, ledger
from qfr.execution.ibm.ledger import DamagedError, JobRecord, RunRecord
from qfr.execution.ibm.tracking import Tracker


def list_runs() -> list[dict[str, Any]]:
    """List the runs in the job ledger, from the oldest on. Nothing is contacted.

    Returns:
        For each run its `id`, `call`, `backend`, `created`, `status` and number of `jobs`, and
        its device time: `seconds` as estimated, the sum of the jobs' `cap`, and what was `billed`.
        `units` is the bill in IBM's resource units. Each is None unless IBM has given all of it.
        `duplicates` counts jobs that were made twice. A run whose files cannot be read has the
        status "unreadable", and `problem` says why.

    Examples:
        >>> import qfr
        >>> _ = qfr.encode([3, 4], backend=qfr.Device("ibm:fake_manila", budget=60))
        >>> [(run["call"], run["status"]) for run in list_runs()]
        [('encode', 'finished')]
    """
    rows = []
    for run_id in ledger.run_ids():
        try:
            run = ledger.read_run(run_id)
            rows.append(_summary(run, run.jobs()))
        except InputError as error:
            row = _summary(_unreadable_run(run_id), [])
            rows.append(row | {"status": "unreadable", "problem": str(error)})
    return sorted(rows, key=lambda row: row["created"])


def show_run(name: str) -> dict[str, Any]:
    """Read one run from the job ledger. Nothing is contacted.

    Args:
        name: A run's id, the start of one, or a job's id.

    Returns:
        The run's row of `list_runs` with its `result`, and as `jobs` each job's record and counts.

    Examples:
        >>> import qfr
        >>> _ = qfr.encode([3, 4], backend=qfr.Device("ibm:fake_manila", budget=60))
        >>> show_run(list_runs()[-1]["id"])["jobs"][0]["status"]
        'done'
    """
    run = ledger.read_run(_find(name))
    jobs = run.jobs()
    return asdict(run) | _summary(run, jobs) | {"jobs": [asdict(job) for job in jobs]}


def fetch_run(name: str, service: Any = None) -> dict[str, Any]:
    """Store the counts and bills of a run's jobs that have ended, and cancel any duplicate.

    Args:
        name: A run's id, the start of one, or a job's id.
        service: A QiskitRuntimeService, in place of the saved account or the environment's.

    Returns:
        What `show_run` returns. Jobs that have not ended are not waited for.

    Examples:
        >>> import qfr
        >>> _ = qfr.encode([3, 4], backend=qfr.Device("ibm:fake_manila", budget=60))
        >>> fetch_run(list_runs()[-1]["id"])["status"]
        'finished'
    """
    run = ledger.read_run(_find(name))
    tracker = _tracker(run, run.jobs(), service)
    for record in tracker.records:
        tracker.recover(record)
        tracker.update(record)
    tracker.finish()
    return show_run(run.id)


def cancel_run(name: str, service: Any = None, *, forget: bool = False) -> dict[str, Any]:
    """Cancel a run's jobs that have not ended. Counts that are ready are kept.

    A run with no such job is given up, so that making its call again starts afresh. So is a run
    with a damaged file, which is renamed and kept.

    Args:
        name: A run's id, the start of one, or a job's id.
        service: A QiskitRuntimeService, in place of the saved account or the environment's.
        forget: Record a job that cannot be reached as lost. It may still run and be billed.

    Returns:
        What `show_run` returns.

    Examples:
        >>> import qfr
        >>> _ = qfr.encode([3, 4], backend=qfr.Device("ibm:fake_manila", budget=60))
        >>> cancel_run(list_runs()[-1]["id"])["status"]
        'finished'
    """
    run, records, damaged = _read_despite_damage(_find(name))
    had_pending = any(record.pending for record in records)
    tracker = _tracker(run, records, service)
    try:
        if had_pending or any(record.doubted for record in records):
            # This can turn up a job that was taken never to have been sent.
            tracker.cancel_duplicates()
            pending = [record for record in records if record.pending]
            had_pending = bool(pending)
            for record in pending:
                tracker.cancel(record)
            tracker.finish()
    except (BackendError, InputError) as error:
        if not forget:
            raise
        # What follows a semicolon is advice, which no longer applies.
        cause = str(error).partition(";")[0]
        for record in records:
            record.doubted = None
            if record.pending:
                record.status, record.message = ledger.LOST, cause
            run.save(record)
    for path in damaged:
        if path.exists():
            client.log.warning("%s is damaged; if it was a job's, look for that job at IBM", path)
            path.replace(path.with_suffix(".damaged"))
    # A run that is marked as finished is never resumed.
    if damaged or not had_pending:
        run.finished = run.finished or ledger.now()
        run.save()
    return show_run(run.id)


def _read_despite_damage(run_id: str) -> tuple[RunRecord, list[JobRecord], list[Path]]:
    """A run, those of its jobs that can be read, and the files that are damaged or missing."""
    records, damaged = [], []
    try:
        run = ledger.read_run(run_id)
    except DamagedError:
        run = _unreadable_run(run_id)
        damaged.append(run.folder / "run.json")
    for path in ledger.job_files(run_id):
        try:
            records.append(ledger.read_job(path))
        except DamagedError:
            damaged.append(path)
    return run, records, damaged


def _tracker(run: RunRecord, records: list[JobRecord], service: Any) -> Tracker:
    def sign_in() -> Any:
        return None if run.local else client.hide_token_of(service or client.default_service())

    return Tracker(run, records, sign_in)


def _unreadable_run(run_id: str) -> RunRecord:
    return RunRecord(run_id, call="?", backend="?", local=False, seed=0, created="")


def _summary(run: RunRecord, jobs: list[JobRecord]) -> dict[str, Any]:
    if any(job.pending for job in jobs):
        status = ledger.WAITING
    elif run.finished:
        status = "finished"
    elif jobs and jobs[-1].status != ledger.DONE:
        status = jobs[-1].status
    else:
        status = "ready to resume"
    sent = [job for job in jobs if job.sent]
    bills = [bill for job in jobs for bill in job.bills]
    return {
        "id": run.id,
        "call": run.call,
        "backend": run.backend,
        "created": run.created,
        "status": status,
        "jobs": len(jobs),
        "seconds": sum(job.seconds for job in sent),
        "cap": sum(job.cap or 0 for job in sent) or None,
        "billed": _total([bill.seconds for bill in bills]),
        "units": _total([bill.units for bill in bills]),
        "duplicates": sum(len(job.duplicates) for job in jobs),
    }


def _total(amounts: list[Any]) -> float | None:
    """The sum, unless a part of it is unknown."""
    return None if None in amounts else sum(amounts)


def _find(name: str) -> str:
    """The id of the one run that a user means by `name`."""
    ids = ledger.run_ids()
    if name in ids:
        return name
    found = [run_id for run_id in ids if run_id.startswith(name) or name in _job_ids(run_id)]
    if len(found) != 1:
        problem = f"{len(found)} runs have ids that start with" if found else "no run or job is"
        raise InputError(f"{problem} {name!r} in {ledger.ledger_folder()}")
    return found[0]


def _job_ids(run_id: str) -> list[str | None]:
    ids: list[str | None] = []
    for path in ledger.job_files(run_id):
        with suppress(InputError):
            record = ledger.read_job(path)
            ids += [record.job_id, *record.duplicates]
    return ids
