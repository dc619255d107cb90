"""Running rounds on IBM's service through the ledger, so that no job is lost or sent twice.

Each job goes out with a cap on its device time, which IBM enforces. The *least* cap that a job
needs is its estimate in whole seconds. It gets more if the budget has room, and the caps together
never exceed the budget.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

from qfr.errors import BackendError, InputError, RefusedError
from qfr.execution.aer.local import run_batch
from qfr.execution.compile.batches import Batch, pack
from qfr.execution.cost.estimates import CAP_FACTOR, Estimate
from qfr.execution.cost.job_options import MAX_JOB_SECONDS
from qfr.execution.device import Device
from qfr.execution.hashing.fingerprints import request_keys
from qfr.execution.ibm import client, ledger, submitting
from qfr.execution.ibm.ledger import JobRecord, RunRecord
from qfr.execution.ibm.tracking import Tracker
from qfr.execution.mitigation import read_samples
from qfr.execution.rounds import Request, Sample

# A submission is repeated only if it is known to have made no job, and a failing service is not
# tried for ever.
_MAX_ATTEMPTS = 5


class RemoteRun:
    """Answers each round from the ledger where it can, and submits only what is missing."""

    def __init__(self, device: Device, run: RunRecord, timeout: float | None) -> None:
        self.device = device
        self.run = run
        self.timeout = timeout
        self.records = run.jobs()
        #: A job's cap over the least that it needs.
        self.headroom: float = CAP_FACTOR
        self._round = 0
        self._tracker = Tracker(run, self.records, lambda: device.job_service)
        # The circuits of the jobs that were sent from here, which are slow to read back.
        self._compiled: dict[int, list[Any]] = {}
        self._rehearsal_compiler = None if device.job_service else device.compiler()
        self._notices: set[str] = set()

    def __call__(self, requests: list[Request]) -> list[Sample]:
        self._round += 1
        keys = request_keys(requests)
        try:
            self._tracker.cancel_duplicates()
            for record in self._this_round():
                self._tracker.recover(record)
            paid = {key for record in self._this_round() if record.paid for key in record.keys}
            if missing := [place for place, key in enumerate(keys) if key not in paid]:
                if not paid <= set(keys):
                    raise other_circuits(self.run)
                self._submit([requests[at] for at in missing], [keys[at] for at in missing])
            records = [r for r in self._this_round() if r.paid and set(r.keys) & set(keys)]
            self._tracker.wait(records, self.timeout)
        finally:
            self._charge()
        found: dict[str, Sample] = {}
        for record in records:
            assert record.counts is not None
            compiled = self._compiled.get(record.number) or self.run.circuits(record)
            samples = read_samples(record.counts, record.measured, record.shares, compiled)
            found |= zip(record.keys, samples, strict=True)
        return [found[key] for key in keys]

    def approve(self, cost: Estimate, job_seconds: list[float]) -> None:
        """Check that the budget and the account cover these jobs, and share out what is spare."""
        least = [max(math.ceil(seconds), 1) for seconds in job_seconds]
        self._require_cover(replace(cost, seconds=sum(job_seconds)), least)
        self.headroom = min(self.device.left / sum(least), CAP_FACTOR)

    def finish(self) -> None:
        self._tracker.finish()
        self._charge()

    def _this_round(self) -> list[JobRecord]:
        return [record for record in self.records if record.round == self._round]

    def _charge(self) -> None:
        """The run's jobs count against the budget, even those that an earlier process sent."""
        self.device.charges |= {record.tag: record.charge for record in self.records}

    def _require_cover(self, cost: Estimate, least: list[int]) -> None:
        """Refuse jobs that need at least these caps, unless account and budget have them."""
        options = self.device.job_options
        if options.max_seconds is not None and max(least) > options.max_seconds:
            raise RefusedError(
                f"a job needs up to {max(least)} s, and the Sampler's max_execution_time allows "
                f"{options.max_seconds} s, so it would be billed and give no counts"
            )
        if self.device.job_service:
            self._check_with_service(cost, options.rep_delay)
        self._charge()
        self.device.allow(replace(cost, cap=options.total_cap(least)), sum(least))

    def _check_with_service(self, cost: Estimate, rep_delay: float | None) -> None:
        """The checks that a rehearsal has no need of."""
        device = self.device
        if rep_delay is not None:
            # IBM would accept a job with a pause that the device cannot make, and then fail it.
            low, high = getattr(device.qiskit.configuration(), "rep_delay_range", (0, math.inf))
            if not low <= rep_delay <= high:
                raise InputError(
                    f"rep_delay on {device.name} is from {low:g} to {high:g} s, not {rep_delay}"
                )
        if not device.force:
            left = client.allowance(device.job_service, device.qiskit)
            if left.seconds is None:
                notice = "it is unknown whether the account covers this run: it has %s left"
                self._warn_once(notice, left)
            elif (cost.seconds or 0) > left.seconds:
                raise RefusedError(
                    f"this needs about {cost.seconds:.0f} s on {cost.backend}, and the account has "
                    f"{left.seconds:.0f} s left; to queue it until there is more, insist with "
                    "--force or qfr.Device(name, force=True)"
                )
        if submitting.in_session(device.sampler):
            self._warn_once(
                "qfr's jobs do not join your session, as a session bills all the time that passes "
                "and no budget could bound that; they may join a Batch"
            )

    def _warn_once(self, notice: str, *values: Any) -> None:
        if notice not in self._notices:
            self._notices.add(notice)
            client.log.warning(notice, *values)

    def _submit(self, requests: list[Request], keys: list[str]) -> None:
        """Send the requests in as few jobs as possible, once all of those are covered."""
        device, backend = self.device, self.device.qiskit
        if device.job_service:
            # Hours may have passed in the queue, and a recalibration can retire gates.
            client.guarded(f"fetch the calibration of {backend.name}", backend.refresh)
        batches = list(pack(self._rehearsal_compiler or device.compiler(), requests))
        job_keys = [[keys[place] for place in batch.places] for batch in batches]
        seconds = [Estimate.of(backend.name, one.costs, 1, 1).seconds or 0.0 for one in batches]
        most = min(device.job_options.max_seconds or MAX_JOB_SECONDS, MAX_JOB_SECONDS)
        least = [self._least_cap(*job, most) for job in zip(seconds, job_keys, strict=True)]
        costs = sum((batch.costs for batch in batches), Counter())
        self._require_cover(Estimate.of(backend.name, costs, len(batches), 1), least)
        for at, batch in enumerate(batches):
            unclaimed = device.left - sum(least[at + 1 :])
            cap = max(math.floor(min(least[at] * self.headroom, unclaimed, most)), least[at])
            for attempt in range(1, _MAX_ATTEMPTS + 1):
                record = self._new_record(batch, job_keys[at], seconds[at], cap)
                worth_retrying = self._send(batch, record)
                if record.paid:
                    break
                if not worth_retrying or attempt == _MAX_ATTEMPTS:
                    raise BackendError(f"{record.message}; no job was made, so run it again")
            self._charge()

    def _least_cap(self, seconds: float, keys: list[str], most: int) -> int:
        """Circuits that ran out of time before get twice as much, or they would run out again."""
        timed_out = [r for r in self._this_round() if r.status == ledger.TIMED_OUT]
        too_little = max((r.cap or 0 for r in timed_out if set(keys) & set(r.keys)), default=0)
        if too_little >= most:
            whose = "IBM" if most == MAX_JOB_SECONDS else "the Sampler's max_execution_time"
            raise RefusedError(
                f"a job turned out to need more than {too_little} s, and {whose} allows {most} s, "
                "so it would be billed again and give no counts"
            )
        return max(math.ceil(seconds), 1, min(2 * too_little, most))

    def _new_record(self, batch: Batch, keys: list[str], seconds: float, cap: int) -> JobRecord:
        return JobRecord(
            number=max((record.number for record in self.records), default=0) + 1,
            round=self._round,
            shots=batch.shots,
            seconds=seconds,
            cap=cap,
            instance=client.instance_of(self.device.qiskit),
            keys=keys,
            names=[request.circuit.name for request in batch.requests],
            shares=[request.histogram for request in batch.requests],
            measured=[compiled.measured for compiled in batch.circuits],
        )

    def _send(self, batch: Batch, record: JobRecord) -> bool:
        """Make one attempt at a job. If none was made, return whether another attempt might."""
        device, backend, run = self.device, self.device.qiskit, self.run
        if not device.job_service:
            self._store(batch, record)
            record.counts, record.status = run_batch(device, batch), ledger.DONE
            record.job_id, record.billed = f"rehearsal-{record.tag[-8:]}", record.seconds
            run.save(record)
            return False
        attempt = submitting.Attempt()
        try:
            with attempt.in_turn(), attempt.watching(backend):
                self._store(batch, record)
                job = client.guarded(
                    "submit a job",
                    lambda: submitting.submit(backend, device.sampler, batch, record),
                )
        except BackendError as error:
            record.message = str(error)
            if attempt.rejected:
                record.status = ledger.REJECTED
                run.save(record)
                return attempt.too_soon
            client.log.warning("%s; searching for it before anything is sent again", error)
            self._tracker.search(record)
            return True
        # If the request was not seen, the client may have repeated it.
        self._tracker.follow(record, job, doubted=not attempt.request_sent)
        client.log.info("run %s, round %d: sent job %s", run.id, self._round, record.job_id)
        return False

    def _store(self, batch: Batch, record: JobRecord) -> None:
        """Put a job in the ledger, before it is sent."""
        circuits = [compiled.circuit for compiled in batch.circuits[: len(batch.requests)]]
        self._compiled[record.number] = circuits
        self.run.save()
        self.run.save_circuits(record, circuits)
        self.run.save(record)
        self.records.append(record)


def other_circuits(run: RunRecord) -> RefusedError:
    """The refusal of a call that may be an unfinished run's, but asks for other circuits."""
    return RefusedError(
        f"the unfinished run {run.id} of {run.call} has paid for other circuits than this call "
        "builds, so going on might pay twice. Finish it with the inputs and the version of qfr "
        f"that started it, or give it up with `qfr jobs cancel {run.id}`"
    )
