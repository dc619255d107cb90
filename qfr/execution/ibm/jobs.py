"""Looking at, fetching and cancelling the runs in the job ledger."""

from dataclasses import asdict
from typing import Any

from qfr.errors import BackendError, InputError
from qfr.execution.ibm import client, ledger, tracking
from qfr.execution.ibm.ledger import RunRecord


def list_runs() -> list[dict[str, Any]]:
    """One row for each run, from the oldest on. Nothing is contacted."""
    return [_summary(run) for run in ledger.runs()]


def show_run(name: str) -> dict[str, Any]:
    """A run, with its result and each job's raw counts. `name` is a run's or a job's id."""
    run = _find(name)
    return asdict(run) | _summary(run) | {"jobs": [asdict(job) for job in run.jobs()]}


def fetch_run(name: str, service: Any = None) -> dict[str, Any]:
    """Store the counts of the run's jobs that have ended, without waiting for the others."""
    run = _find(name)
    for record in run.jobs():
        if record.open and (job := tracking.locate(_service(run, service), run, record)):
            tracking.update(job, run, record)
    return show_run(run.id)


def cancel_run(name: str, service: Any = None) -> dict[str, Any]:
    """Cancel the run's jobs that have not ended. Counts that are ready are kept.

    A run with no such job is given up, so that making its call again starts afresh.
    """
    run = _find(name)
    unended = [record for record in run.jobs() if record.open]
    if not unended and not run.finished:
        run.finished = ledger.now()
        run.save()
    for record in unended:
        try:
            job = tracking.locate(_service(run, service), run, record)
        except BackendError as error:
            if "RuntimeJobNotFound" not in str(error):
                raise
            job = None
        if job:
            tracking.update(job, run, record)
        if record.open:
            if job:
                client.guarded(f"cancel job {record.job_id}", job.cancel)
            record.status = ledger.CANCELLED
            run.save(record)
    return show_run(run.id)


def _service(run: RunRecord, given: Any) -> Any:
    return None if run.local else client.known(given or client.default_service())


def _summary(run: RunRecord) -> dict[str, Any]:
    jobs = run.jobs()
    status = "finished" if run.finished else "ready to resume"
    if any(job.open for job in jobs):
        status = ledger.WAITING
    elif jobs and not run.finished and jobs[-1].status != ledger.DONE:
        status = jobs[-1].status
    return {
        "id": run.id,
        "call": run.call,
        "backend": run.backend,
        "created": run.created,
        "status": status,
        "jobs": len(jobs),
        "seconds": sum(job.seconds for job in jobs if job.paid),
    }


def _find(name: str) -> RunRecord:
    runs = ledger.runs()
    found = [run for run in runs if run.id == name] or [
        run for run in runs if run.id.startswith(name) or name in [job.job_id for job in run.jobs()]
    ]
    if len(found) != 1:
        problem = f"{len(found)} runs have ids that start with" if found else "no run or job is"
        raise InputError(f"{problem} {name!r} in {ledger.ledger_folder()}")
    return found[0]
