"""Bringing the records of a run's jobs up to date with the service."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from qfr.errors import BackendError
from qfr.execution.backends import sampled_counts
from qfr.execution.ibm import client, ledger
from qfr.execution.ibm.client import Usage
from qfr.execution.ibm.ledger import JobRecord, RunRecord

T = TypeVar("T")
#: Seconds that a job which the service has accepted may take to show in its listing.
LISTING_DELAY = 30.0
_SEARCH_PAUSE = 2.0
_KEPT = "; nothing is lost, so run it again"
_ENDED = {"CANCELLED": ledger.CANCELLED, "ERROR": ledger.FAILED}
# Of several jobs with one tag, the one that is furthest along is kept.
_PROGRESS = {"DONE": 3, "RUNNING": 2, "QUEUED": 1, "INITIALIZING": 1}


class Tracker:
    """Follows one run's jobs, each in the instance that it was sent to.

    A rehearsal has no `service`: its jobs end as they are sent.
    """

    def __init__(self, service: Any, run: RunRecord, records: list[JobRecord]) -> None:
        self.service = service
        self.run = run
        self.records = records
        self.jobs: dict[str, Any] = {}

    def update(self, record: JobRecord) -> None:
        """Ask once after an open job. If it has ended, store its counts or why it has none."""
        if record.status == ledger.SUBMITTING:
            self.search(record)
        if not record.open:
            return
        if (job := self._job(record)) is None:
            record.status, record.message = ledger.LOST, "its instance no longer has it"
        elif (status := self._status(job)) == "DONE":
            self._fetch(job, record)
        elif status in _ENDED:
            record.status = _ENDED[status]
            try:
                job.result()
            except Exception as error:  # the client says why only by raising
                record.message = client.scrubbed(getattr(error, "message", str(error)))
                if isinstance(error, client.client().exceptions.RuntimeJobMaxTimeoutError):
                    record.status = ledger.TIMED_OUT
        if not record.open:
            record.billed, record.units = client.bill(job) if job else Usage()
            self.run.save(record)

    def retry(self, record: JobRecord) -> None:
        """Ask again for a result that was empty, as that may have been a passing fault."""
        if record.status == ledger.EMPTY and self._wanted(record) and (job := self._job(record)):
            self._fetch(job, record)
            self.run.save(record)

    def search(self, record: JobRecord) -> None:
        """Find by its tag a job whose id never came back, or conclude that it was never sent.

        The wait counts from now. Its upload may have ended at any time since it was recorded.
        """
        if self.service is not None:
            record.doubted = time.time()
            self.sweep(record)
            while not record.job_id and (left := record.doubted + LISTING_DELAY - time.time()) > 0:
                time.sleep(min(left, _SEARCH_PAUSE))
                self.sweep(record)
        if not record.job_id:
            record.status = ledger.NEVER_SENT
            self.run.save(record)

    def sweep(self, record: JobRecord) -> None:
        """Keep one of the jobs with the record's tag, if it is still wanted; cancel the others."""
        found = self._ask(
            f"search for the job tagged {record.tag}",
            record,
            lambda: self.service.jobs(limit=None, job_tags=[record.tag], descending=False),
        )
        copies = {job.job_id(): job for job in found}
        if not copies or copies.keys() == {record.job_id}:
            return
        self.jobs |= copies
        if record.job_id and record.job_id not in copies and (own := self._job(record)):
            copies[record.job_id] = own
        if record.open or (record.status == ledger.NEVER_SENT and self._wanted(record)):
            record.job_id = max(copies, key=lambda id_: _PROGRESS.get(self._status(copies[id_]), 0))
            record.status = ledger.WAITING
            record.duplicates.pop(record.job_id, None)
        for job_id in sorted(copies.keys() - {record.job_id}):
            if _unbilled(record.duplicates.get(job_id, {})):
                self._drop(copies[job_id], record)
        self.run.save(record)

    def sweep_doubted(self) -> None:
        for record in self.records:
            if record.doubted is not None:
                self.sweep(record)

    def settle(self) -> None:
        """Look a last time for duplicates, once all could be listed, and read the missing bills."""
        doubts = [record.doubted for record in self.records if record.doubted is not None]
        if doubts and (left := max(doubts) + LISTING_DELAY - time.time()) > 0:
            time.sleep(min(left, LISTING_DELAY))
        self.sweep_doubted()
        for record in self.records:
            if record.job_id and not record.open and _unbilled(vars(record)) and self.service:
                with suppress(BackendError):  # the bill can be fetched later
                    if job := self._job(record):
                        record.billed, record.units = client.bill(job)
                        self.run.save(record)

    def cancel(self, record: JobRecord) -> None:
        """Cancel an open job. The record then says what the service says, whatever that is."""
        self.update(record)
        if record.open:
            self._stop(self._job(record))
            self.update(record)

    def _wanted(self, record: JobRecord) -> bool:
        """Whether no other job has taken over the record's circuits."""
        return not self.run.finished and not any(
            other.paid and other.round == record.round and set(other.keys) & set(record.keys)
            for other in self.records
        )

    def _fetch(self, job: Any, record: JobRecord) -> None:
        counts = client.guarded(
            f"fetch job {record.job_id}", lambda: sampled_counts(job.result() or ()), self._advice
        )
        whole = len(counts) == len(record.measured) and all(counts)
        record.status, record.counts = (ledger.DONE, counts) if whole else (ledger.EMPTY, None)

    def _drop(self, job: Any, record: JobRecord) -> None:
        self._stop(job)
        status = "done" if self._status(job) == "DONE" else _ENDED[self._status(job)]
        bill = client.bill(job)
        entry = {"status": status, "billed": bill.seconds, "units": bill.units}
        if entry != record.duplicates.get(job.job_id()):
            cost = f"at most {record.cap} s" if _unbilled(entry) else bill
            said = "job %s of run %s was a duplicate; it is %s, and costs %s"
            client.log.warning(said, job.job_id(), self.run.id, status, cost)
        record.duplicates[job.job_id()] = entry

    def _stop(self, job: Any) -> None:
        if self._status(job) in ("DONE", *_ENDED):
            return
        try:
            client.guarded(f"cancel job {job.job_id()}", job.cancel, _KEPT)
        except BackendError:
            # It may have ended meanwhile.
            if self._status(job) not in ("DONE", *_ENDED):
                raise

    def _status(self, job: Any) -> str:
        return client.guarded(f"ask after job {job.job_id()}", job.status, _KEPT)

    def _job(self, record: JobRecord) -> Any:
        """The client's job; None if the instance that it was sent to says that it has none."""

        def find() -> Any:
            with suppress(client.client().exceptions.RuntimeJobNotFound):
                return self.service.job(record.job_id)
            return None

        assert record.job_id is not None
        if self.service is not None and self.jobs.get(record.job_id) is None:
            self.jobs[record.job_id] = self._ask(f"find job {record.job_id}", record, find)
        return self.jobs.get(record.job_id)

    def _ask(self, doing: str, record: JobRecord, question: Callable[[], T]) -> T:
        def in_its_instance() -> T:
            client.enter(self.service, record.instance)
            return question()

        return client.guarded(doing, in_its_instance, self._advice)

    @property
    def _advice(self) -> str:
        return f"{_KEPT}. If it stays out of reach: `qfr jobs cancel {self.run.id} --forget`"


def _unbilled(entry: dict[str, Any]) -> bool:
    return entry.get("billed") is None and entry.get("units") is None
