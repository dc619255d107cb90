"""Running rounds on IBM's service through the ledger, so that no job is lost or sent twice."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from qfr.errors import BackendError, InputError, PendingError, RefusedError
from qfr.execution.aer.local import run_batch
from qfr.execution.compile.batches import Batch, pack
from qfr.execution.cost.estimates import CAP_FACTOR, Estimate, total_cap
from qfr.execution.device import Device
from qfr.execution.hashing.fingerprints import circuit_key
from qfr.execution.ibm import client, ledger, posting
from qfr.execution.ibm.ledger import JobRecord, RunRecord
from qfr.execution.ibm.tracking import Tracker
from qfr.execution.mitigation import samples
from qfr.execution.rounds import Request, Sample

# Between two questions about a waiting job, in seconds.
_LONGEST_PAUSE = 30.0
# Only a submission that is known to have made no job is tried again.
_MAX_ATTEMPTS = 5
# IBM's limits: the seconds of one job, and a user's submissions in a minute, with 1 s spare.
_LONGEST_JOB = 3 * 3600
_SUBMISSIONS, _MINUTE = 5, 61.0


class RemoteRun:
    """Answers each round from the ledger where it can, and submits only what is missing."""

    def __init__(self, device: Device, run: RunRecord, timeout: float | None) -> None:
        self.device = device
        self.run = run
        self.timeout = timeout
        self.records = run.jobs()
        self.tracker = Tracker(device.job_service, run, self.records)
        self.round = 0
        #: A job's cap over its estimate.
        self.headroom: float = CAP_FACTOR
        self._compiled: dict[int, list[Any]] = {}
        self._compiler = None if device.job_service else device.compiler()
        self._notices: set[str] = set()

    def __call__(self, requests: list[Request]) -> list[Sample]:
        self.round += 1
        keys = request_keys(requests)
        try:
            self.tracker.sweep_doubted()
            for record in self._this_round():
                self.tracker.retry(record)
                if record.status == ledger.SUBMITTING:
                    self.tracker.search(record)
            held = {key for record in self._this_round() if record.paid for key in record.keys}
            if missing := [place for place, key in enumerate(keys) if key not in held]:
                if not held <= set(keys):
                    raise other_circuits(self.run)
                self._submit([requests[at] for at in missing], [keys[at] for at in missing])
            records = [r for r in self._this_round() if r.paid and set(r.keys) & set(keys)]
            self._wait(records)
        finally:
            self._count()
        found: dict[str, Sample] = {}
        for record in records:
            assert record.counts is not None
            read = samples(record.counts, record.measured, record.shares)
            sent = self._compiled.get(record.number) or self.run.circuits(record)
            for key, sample, circuit in zip(record.keys, read, sent, strict=False):
                found[key] = sample._replace(compiled=circuit)
        return [found[key] for key in keys]

    def approve(self, cost: Estimate, job_seconds: list[float]) -> None:
        """Check that the budget and the account cover these jobs, and share out what is spare."""
        least = [max(math.ceil(seconds), 1) for seconds in job_seconds]
        self._allow(replace(cost, seconds=sum(job_seconds)), least)
        self.headroom = min(self.device.left / sum(least), CAP_FACTOR)

    def close(self) -> None:
        self.tracker.settle()
        self._count()

    def _this_round(self) -> list[JobRecord]:
        return [record for record in self.records if record.round == self.round]

    def _count(self) -> None:
        """The run's jobs count against the budget, even those that an earlier process sent."""
        self.device.charges |= {record.tag: record.charge for record in self.records}

    def _allow(self, cost: Estimate, least: list[int]) -> None:
        """Refuse jobs that need at least these caps, unless account and budget have them."""
        device, most = self.device, self.device.style.most_seconds
        if most is not None and max(least) > most:
            raise RefusedError(
                f"a job needs up to {max(least)} s, and the Sampler's max_execution_time allows "
                f"{most} s, so it would be billed and give no counts"
            )
        if device.job_service:
            _require_rep_delay(device)
            if not device.force:
                self._require_allowance(cost)
            if posting.in_session(device.sampler):
                self._say_once(
                    "session",
                    "qfr's jobs do not join your session, as a session bills all the time that "
                    "passes and no budget could bound that; they may join a Batch",
                )
        self._count()
        device.allow(replace(cost, cap=total_cap(least, most)), sum(least))

    def _require_allowance(self, cost: Estimate) -> None:
        left = client.allowance(self.device.job_service, self.device.qiskit)
        if left.seconds is None:
            self._say_once(
                "allowance",
                f"it is unknown whether the account covers this run: it has {left} left",
            )
        elif (cost.seconds or 0) > left.seconds:
            raise RefusedError(
                f"this needs about {cost.seconds:.0f} s on {cost.backend}, and the account has "
                f"{left.seconds:.0f} s left; to queue it until there is more, insist with --force "
                "or qfr.Device(name, force=True)"
            )

    def _say_once(self, subject: str, notice: str) -> None:
        if subject not in self._notices:
            self._notices.add(subject)
            client.log.warning(notice)

    def _submit(self, requests: list[Request], keys: list[str]) -> None:
        device, backend = self.device, self.device.qiskit
        if device.job_service:
            # Hours may have passed in the queue, and a recalibration can retire gates.
            client.guarded(f"fetch the calibration of {backend.name}", backend.refresh)
        batches = list(pack(self._compiler or device.compiler(), requests, device))
        seconds = [batch.estimate(backend.name).seconds or 0.0 for batch in batches]
        least = [
            self._least_cap(estimate, {keys[place] for place in batch.places})
            for batch, estimate in zip(batches, seconds, strict=True)
        ]
        cost = Estimate.of(backend.name, [r for one in batches for r in one.runs()], len(least), 1)
        self._allow(cost, least)
        for at, batch in enumerate(batches):
            unclaimed = device.left - sum(least[at + 1 :])
            room = min(least[at] * self.headroom, unclaimed, self._most_cap)
            asked = [requests[place] for place in batch.places]
            blank = partial(
                JobRecord,
                round=self.round,
                shots=batch.shots,
                seconds=seconds[at],
                cap=max(math.floor(room), least[at]),
                instance=client.instance_of(backend),
                keys=[keys[place] for place in batch.places],
                names=[request.circuit.name for request in asked],
                shares=[request.shares for request in asked],
                measured=[compiled.measured for compiled in batch.circuits],
            )
            for attempt in range(1, _MAX_ATTEMPTS + 1):
                record = blank(max((record.number for record in self.records), default=0) + 1)
                worth_retrying = self._send(batch, asked, record)
                if record.paid:
                    break
                if not worth_retrying or attempt == _MAX_ATTEMPTS:
                    raise BackendError(f"{record.message}; no job was made, so run it again")
            self._count()

    def _least_cap(self, seconds: float, keys: set[str]) -> int:
        """Circuits that ran out of time before get more, or they would only run out again."""
        cut = [r for r in self._this_round() if r.status == ledger.TIMED_OUT and keys & {*r.keys}]
        too_little, most = max((r.cap or 0 for r in cut), default=0), self._most_cap
        if cut and too_little >= most:
            whose = "IBM" if most == _LONGEST_JOB else "the Sampler's max_execution_time"
            raise RefusedError(
                f"a job turned out to need more than {too_little} s, and {whose} allows {most} s, "
                "so it would be billed again and give no counts"
            )
        return max(math.ceil(seconds), 1, min(2 * too_little, most))

    @property
    def _most_cap(self) -> int:
        return min(self.device.style.most_seconds or _LONGEST_JOB, _LONGEST_JOB)

    def _send(self, batch: Batch, asked: list[Request], record: JobRecord) -> bool:
        """Make one attempt at a job. If none was made, return whether another attempt might."""
        device, run, post = self.device, self.run, posting.Post()
        if not device.job_service:
            self._enter(batch, record)
            record.counts, record.status = run_batch(device, batch), ledger.DONE
            record.job_id, record.billed = f"rehearsal-{record.tag[-8:]}", record.seconds
            run.save(record)
            return False
        sending = device.qiskit, device.sampler, batch, record.tag, record.cap or 0
        try:
            with _paced(post), post.watching(device.qiskit):
                self._enter(batch, record)
                job = client.guarded("submit a job", lambda: posting.submit(*sending))
        except BackendError as error:
            record.message = str(error)
            if post.rejected:
                record.status = ledger.REJECTED
                run.save(record)
                return post.too_soon
            client.log.warning("%s; searching for it before anything is sent again", error)
            self.tracker.search(record)
            return True
        record.status, record.job_id = ledger.WAITING, job.job_id()
        record.doubted = None if post.begun else time.time()
        self.tracker.jobs[job.job_id()] = job
        run.save(record)
        client.log.info("run %s, round %d: sent job %s", run.id, self.round, record.job_id)
        return False

    def _enter(self, batch: Batch, record: JobRecord) -> None:
        """Put a job in the ledger, before it is sent."""
        sent = [compiled.circuit for compiled in batch.circuits[: len(batch.places)]]
        self._compiled[record.number] = sent
        self.run.save()
        self.run.save_circuits(record, sent)
        self.run.save(record)
        self.records.append(record)

    def _wait(self, records: list[JobRecord]) -> None:
        start = time.monotonic()
        while True:
            self.tracker.sweep_doubted()
            for record in records:
                self.tracker.update(record)
            waiting = [str(record.job_id) for record in records if record.open]
            if ended := [record for record in records if not record.paid]:
                raise BackendError(_no_counts(ended[0]))
            if not waiting:
                return
            waited = time.monotonic() - start
            if self.timeout is not None and waited >= self.timeout:
                raise PendingError(
                    f"timed out waiting for job {', '.join(waiting)} of run {self.run.id}, which "
                    "goes on; make the same call again to collect it"
                )
            pause = min(0.1 + waited / 4, _LONGEST_PAUSE)
            time.sleep(pause if self.timeout is None else min(pause, self.timeout - waited))


@contextmanager
def _paced(post: posting.Post) -> Iterator[None]:
    """Wait until IBM takes another submission. Processes that share a ledger share the count."""
    with ledger.recent_submissions() as times:
        if len(times) >= _SUBMISSIONS:
            # The clock may have been set back.
            wait = min(times[-_SUBMISSIONS] + _MINUTE - time.time(), _MINUTE)
            if wait > 0:
                client.log.info("waiting %.0f s, as IBM takes five jobs a minute", wait)
                time.sleep(wait)
        try:
            yield
        finally:
            # If other programs have used up the minute, it is not known when it began.
            times += [time.time()] * (_SUBMISSIONS if post.too_soon else 1)
            del times[:-_SUBMISSIONS]


def _require_rep_delay(device: Device) -> None:
    """IBM would accept a job with a pause that the device cannot make, and then fail it."""
    pause = device.style.rep_delay
    if pause is not None:
        low, high = getattr(device.qiskit.configuration(), "rep_delay_range", (0, math.inf))
        if not low <= pause <= high:
            raise InputError(
                f"rep_delay on {device.name} is from {low:g} to {high:g} s, not {pause}"
            )


def request_keys(requests: list[Request]) -> list[str]:
    """A key for each logical circuit. Equal circuits are numbered, and each gets its own counts."""
    seen: Counter[str] = Counter()
    keys = []
    for request in requests:
        # Format 1 had no noise scale, and its keys must still match.
        scale = [] if request.noise_scale == 1 else [request.noise_scale]
        key = circuit_key(request.circuit, list(request.qubits), request.shots, *scale)
        seen[key] += 1
        keys.append(f"{key}-{seen[key]}")
    return keys


def other_circuits(run: RunRecord) -> RefusedError:
    return RefusedError(
        f"the unfinished run {run.id} of {run.call} has paid for other circuits than this call "
        "builds, so going on might pay twice. Finish it with the inputs and the version of qfr "
        f"that started it, or give it up with `qfr jobs cancel {run.id}`"
    )


def _no_counts(record: JobRecord) -> str:
    how = {
        ledger.CANCELLED: "was cancelled",
        ledger.TIMED_OUT: f"ran past its limit of device time, {record.cap} s",
        ledger.EMPTY: "came back without its counts, which the next run asks for once more",
        ledger.LOST: "is no longer on the service",
    }
    return (
        f"job {record.job_id} {how.get(record.status, f'failed ({record.message})')}. The run's "
        "other jobs are kept, and running it again sends only this one anew"
    )
