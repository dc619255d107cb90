"""Bringing one job's record up to date with the service."""

import time
from datetime import datetime
from typing import Any

from qfr.execution.ibm import client, ledger
from qfr.execution.ibm.ledger import JobRecord, RunRecord

#: Seconds that a job which the service has accepted may take to show in its listing.
LISTING_DELAY = 20.0
_KEPT = "; nothing is lost, so run it again"
_ENDED = {"CANCELLED": ledger.CANCELLED, "ERROR": ledger.FAILED}
# Local mode has no service to ask, so its jobs last only as long as the process.
LOCAL_JOBS: dict[str, Any] = {}


def locate(service: Any, run: RunRecord, record: JobRecord) -> Any:
    """The client's job for an open record. If there is none, the record says "never sent"."""
    if service is None:
        job = LOCAL_JOBS.get(record.tag)
    elif record.job_id:
        advice = f"; if it is gone for good, `qfr jobs cancel {run.id}` lets it be sent again"
        return client.guarded(
            f"find job {record.job_id}", lambda: service.job(record.job_id), advice
        )
    else:
        job = _by_tag(service, record)
    record.status, record.job_id = (
        (ledger.WAITING, job.job_id()) if job else (ledger.NEVER_SENT, None)
    )
    run.save(record)
    return job


def update(job: Any, run: RunRecord, record: JobRecord) -> None:
    """Ask the service once. If the job has ended, store its counts or why it has none."""
    status = client.guarded(f"ask after job {record.job_id}", job.status, _KEPT)
    if status == "DONE":
        record.counts = client.guarded(
            f"fetch job {record.job_id}", lambda: client.counts_of(job), _KEPT
        )
        record.status = ledger.DONE
    elif status in _ENDED:
        record.status = _ENDED[status]
        try:
            job.result()
        except Exception as error:  # the client says why only by raising
            record.message = client.scrubbed(getattr(error, "message", str(error)))
            if isinstance(error, client.client().exceptions.RuntimeJobMaxTimeoutError):
                record.status = ledger.TIMED_OUT
    if not record.open:
        run.save(record)


def _by_tag(service: Any, record: JobRecord) -> Any:
    """The job of a process that died between submitting it and storing its id."""
    listed_by = datetime.fromisoformat(record.created).timestamp() + LISTING_DELAY
    while True:
        jobs = client.guarded(
            f"search for the job tagged {record.tag}",
            lambda: service.jobs(job_tags=[record.tag], instance=record.instance),
            _KEPT,
        )
        if jobs or not 0 < listed_by - time.time() <= LISTING_DELAY:
            return jobs[0] if jobs else None
        time.sleep(2)
