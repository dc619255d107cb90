"""Bringing the records of a run's jobs up to date with the service.

A job is *doubted* if the reply to its submission was lost or could not be seen. It may then exist
once, several times or not at all, so it is looked for by its tag until the run ends.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from qfr.errors import BackendError, PendingError
from qfr.execution.backends import sampled_counts
from qfr.execution.ibm import client, ledger
from qfr.execution.ibm.client import Usage
from qfr.execution.ibm.ledger import JobRecord, RunRecord

T = TypeVar("T")
#: The seconds that an accepted job is given to show in the service's listing.
LISTING_DELAY = 30.0
# The longest pause between two questions to the service, in seconds.
_MAX_PAUSE = 30.0
_RUN_AGAIN = "; nothing is lost, so run it again"
# The client's statuses of a job that has ended, with the ledger's for them.
_ENDED = {"DONE": ledger.DONE, "CANCELLED": ledger.CANCELLED, "ERROR": ledger.FAILED}
# Of several jobs with one tag, the one that is furthest along is kept.
_PROGRESS = {"DONE": 3, "RUNNING": 2, "QUEUED": 1, "INITIALIZING": 1}


class Tracker:
    """Follows one run's jobs, each in the instance that it was sent to.

    `sign_in` gives the service, and is called only if a job has to be asked after. For a
    rehearsal, whose jobs end as they are sent, it gives None.
    """

    def __init__(self, run: RunRecord, records: list[JobRecord], sign_in: Callable[[], Any]):
        self.run = run
        self.records = records
        self._sign_in = sign_in
        # The client's objects for the jobs, by id.
        self._jobs: dict[str | None, Any] = {}

    @cached_property
    def service(self) -> Any:
        return self._sign_in()

    def follow(self, record: JobRecord, job: Any, doubted: bool) -> None:
        """Store the id of a job that has just been submitted."""
        record.status, record.job_id = ledger.WAITING, job.job_id()
        record.doubted = time.time() if doubted else None
        self._jobs[record.job_id] = job
        self.run.save(record)

    def wait(self, records: list[JobRecord], timeout: float | None) -> None:
        """Return once these jobs all have their counts. One that ends with none is an error."""
        for _ in _polls(math.inf if timeout is None else timeout):
            self.cancel_duplicates()
            for record in records:
                self.update(record)
            for record in records:
                if not record.paid:
                    raise BackendError(_why_no_counts(record))
            waiting = [str(record.job_id) for record in records if record.pending]
            if not waiting:
                return
        raise PendingError(
            f"timed out waiting for job {', '.join(waiting)} of run {self.run.id}, which goes on; "
            "make the same call again to collect it"
        )

    def update(self, record: JobRecord) -> None:
        """Ask once after a pending job. If it has ended, store its counts or why it has none."""
        if record.status == ledger.SUBMITTING:
            self.search(record)
        if not record.pending:
            return
        if (job := self._job(record)) is None:
            record.status, record.message = ledger.LOST, "its instance no longer has it"
        elif (status := self._status(job)) == "DONE":
            self._fetch_counts(job, record)
        elif status in _ENDED:
            record.status = _ENDED[status]
            try:
                job.result()
            except Exception as error:  # the client says why only by raising
                record.message = client.scrubbed(getattr(error, "message", str(error)))
                if isinstance(error, client.runtime().exceptions.RuntimeJobMaxTimeoutError):
                    record.status = ledger.TIMED_OUT
        if not record.pending:
            record.billed, record.units = client.bill(job) if job else Usage()
            self.run.save(record)

    def recover(self, record: JobRecord) -> None:
        """Settle whether a job that an earlier process left behind has to be sent again."""
        if record.status == ledger.SUBMITTING:
            self.search(record)
        elif record.status == ledger.EMPTY and self._still_needed(record):
            # An empty result may have been a passing fault.
            job = self._job(record)
            if job:
                self._fetch_counts(job, record)
                self.run.save(record)

    def search(self, record: JobRecord) -> None:
        """Find by its tag a job whose id never came back, or conclude that it was never sent.

        It is given the whole LISTING_DELAY from now, as its upload may only just have ended.
        """
        if self.service is not None:
            record.doubted = time.time()
            for _ in _polls(LISTING_DELAY):
                self._keep_one_copy(record)
                if record.job_id:
                    return
        record.status = ledger.NEVER_SENT
        self.run.save(record)

    def cancel_duplicates(self) -> None:
        """Look again for the copies of each doubted job."""
        for record in self.records:
            if record.doubted is not None:
                self._keep_one_copy(record)

    def finish(self) -> None:
        """Look a last time for duplicates, once all could be listed, and read the missing bills."""
        doubts = [record.doubted for record in self.records if record.doubted is not None]
        if doubts and (left := max(doubts) + LISTING_DELAY - time.time()) > 0:
            time.sleep(min(left, LISTING_DELAY))  # the clock may have been set back
        self.cancel_duplicates()
        for record in self.records:
            ended = record.job_id and not record.pending
            if ended and record.billed is None and record.units is None and self.service:
                with suppress(BackendError):  # the bill can be fetched later
                    if job := self._job(record):
                        record.billed, record.units = client.bill(job)
                        self.run.save(record)

    def cancel(self, record: JobRecord) -> None:
        """Cancel a pending job. The record then says what the service says, whatever that is."""
        self.update(record)
        if record.pending:
            self._stop(self._job(record))
            self.update(record)

    def _keep_one_copy(self, record: JobRecord) -> None:
        """Keep one of the jobs with the record's tag, if it is still needed; cancel the others."""
        found = self._ask(
            f"search for the job tagged {record.tag}",
            record,
            lambda service: service.jobs(limit=None, job_tags=[record.tag], descending=False),
        )
        copies = {job.job_id(): job for job in found}
        if copies.keys() <= {record.job_id}:
            return  # nothing new
        self._jobs |= copies
        # The job whose id is known may not be in the listing yet.
        if record.job_id and record.job_id not in copies and (own := self._job(record)):
            copies[record.job_id] = own
        if record.pending or (record.status == ledger.NEVER_SENT and self._still_needed(record)):
            record.job_id = max(copies, key=lambda id_: _PROGRESS.get(self._status(copies[id_]), 0))
            record.status = ledger.WAITING
            record.duplicates.pop(record.job_id, None)
        for job_id in sorted(copies.keys() - {record.job_id}):
            # A duplicate is settled once its bill is known.
            if _unbilled(record.duplicates.get(job_id, {})):
                self._cancel_duplicate(copies[job_id], record)
        self.run.save(record)

    def _cancel_duplicate(self, job: Any, record: JobRecord) -> None:
        self._stop(job)
        status, bill = _ENDED[self._status(job)], client.bill(job)
        entry = {"status": status, "billed": bill.seconds, "units": bill.units}
        if entry != record.duplicates.get(job.job_id()):
            cost = f"at most {record.cap} s" if _unbilled(entry) else bill
            notice = "job %s of run %s was a duplicate; it is %s, and costs %s"
            client.log.warning(notice, job.job_id(), self.run.id, status, cost)
        record.duplicates[job.job_id()] = entry

    def _still_needed(self, record: JobRecord) -> bool:
        """Whether the run goes on, and no other job has taken over the record's circuits."""
        return not self.run.finished and not any(
            other.paid and other.round == record.round and set(other.keys) & set(record.keys)
            for other in self.records
        )

    def _fetch_counts(self, job: Any, record: JobRecord) -> None:
        counts = client.guarded(
            f"fetch job {record.job_id}", lambda: sampled_counts(job.result() or ()), self._advice
        )
        if len(counts) == len(record.measured) and all(counts):
            record.status, record.counts = ledger.DONE, counts
        else:
            record.status = ledger.EMPTY

    def _stop(self, job: Any) -> None:
        if self._status(job) in _ENDED:
            return
        try:
            client.guarded(f"cancel job {job.job_id()}", job.cancel, _RUN_AGAIN)
        except BackendError:
            # It may have ended meanwhile.
            if self._status(job) not in _ENDED:
                raise

    def _status(self, job: Any) -> str:
        return client.guarded(f"ask after job {job.job_id()}", job.status, _RUN_AGAIN)

    def _job(self, record: JobRecord) -> Any:
        """The client's job; None if the instance that it was sent to says that it has none."""

        def find(service: Any) -> Any:
            with suppress(client.runtime().exceptions.RuntimeJobNotFound):
                return service.job(record.job_id)
            return None

        if self.service is not None and self._jobs.get(record.job_id) is None:
            self._jobs[record.job_id] = self._ask(f"find job {record.job_id}", record, find)
        return self._jobs.get(record.job_id)

    def _ask(self, doing: str, record: JobRecord, question: Callable[[Any], T]) -> T:
        """Put a question to the service, in the instance that the job was sent to."""
        service = self.service

        def in_its_instance() -> T:
            client.switch_to(service, record.instance)
            return question(service)

        return client.guarded(doing, in_its_instance, self._advice)

    @property
    def _advice(self) -> str:
        return f"{_RUN_AGAIN}. If it stays out of reach: `qfr jobs cancel {self.run.id} --forget`"


def _polls(seconds: float) -> Iterator[None]:
    """Yield at once, and then after ever longer pauses until `seconds` have passed."""
    start = time.monotonic()
    yield
    while (waited := time.monotonic() - start) < seconds:
        # Pausing for a quarter of the wait so far adds at most a quarter to the whole wait.
        time.sleep(min(0.1 + waited / 4, _MAX_PAUSE, seconds - waited))
        yield


def _unbilled(duplicate: dict[str, Any]) -> bool:
    return duplicate.get("billed") is None and duplicate.get("units") is None


def _why_no_counts(record: JobRecord) -> str:
    endings = {
        ledger.CANCELLED: "was cancelled",
        ledger.TIMED_OUT: f"ran past its limit of device time, {record.cap} s",
        ledger.EMPTY: "came back without its counts, which the next run asks for once more",
        ledger.LOST: "is no longer on the service",
    }
    ending = endings.get(record.status, f"failed ({record.message})")
    return (
        f"job {record.job_id} {ending}. The run's other jobs are kept, and running it again sends "
        "only this one anew"
    )
