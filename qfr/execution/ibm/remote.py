"""Running rounds on IBM's service through the ledger, so that no job is lost or sent twice.

Each job goes out with a *cap* on its device time, which IBM enforces. A job's minimum cap is its
estimate in whole seconds. It gets more if the budget has room, and the caps together never exceed
the budget. A *rehearsal* does all of this for a fake device, and simulates the jobs.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

from qfr.errors import BackendError, InputError, RefusedError
from qfr.execution.aer.local import run_batch
from qfr.execution.compile.batches import Batch, pack
from qfr.execution.cost.estimates import CAP_FACTOR, Estimate, device_seconds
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
        #: Each job's cap is this many times its minimum, where the budget allows.
        self.cap_factor: float = CAP_FACTOR
        self._round = 0
        self._tracker = Tracker(run, self.records, lambda: device.job_service)
        # The circuits of the jobs that were sent from here, by job number. They are slow to read
        # back from the ledger.
        self._compiled: dict[int, list[Any]] = {}
        # A fake's calibration never changes, so one compiler can serve every round.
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
            if missing := [index for index, key in enumerate(keys) if key not in paid]:
                if not paid <= set(keys):
                    raise other_circuits_error(self.run)
                self._submit([requests[i] for i in missing], [keys[i] for i in missing])
            records = [r for r in self._this_round() if r.paid and set(r.keys) & set(keys)]
            self._tracker.wait(records, self.timeout)
        finally:
            self._charge()
        by_key: dict[str, Sample] = {}
        for record in records:
            assert record.counts is not None
            compiled = self._compiled.get(record.number) or self.run.circuits(record)
            samples = read_samples(record.counts, record.measured, record.shares, compiled)
            by_key |= zip(record.keys, samples, strict=True)
        return [by_key[key] for key in keys]

    def approve(self, cost: Estimate, job_seconds: list[float]) -> None:
        """Refuse jobs with these estimates unless they are covered, and set `cap_factor`.

        The jobs are those of all the rounds to come, so that none takes what a later one needs.
        """
        min_caps = [max(math.ceil(seconds), 1) for seconds in job_seconds]
        self._require_cover(replace(cost, seconds=sum(job_seconds)), min_caps)
        self.cap_factor = min(self.device.left / sum(min_caps), CAP_FACTOR)

    def finish(self) -> None:
        """Settle duplicates and bills, once the call has returned."""
        self._tracker.finish()
        self._charge()

    def _this_round(self) -> list[JobRecord]:
        return [record for record in self.records if record.round == self._round]

    def _charge(self) -> None:
        """The run's jobs count against the budget, even those that an earlier process sent."""
        self.device.charges |= {record.tag: record.charge for record in self.records}

    def _require_cover(self, cost: Estimate, min_caps: list[int]) -> None:
        """Refuse jobs with these minimum caps, unless the account and the budget cover them."""
        options = self.device.job_options
        if options.max_seconds is not None and max(min_caps) > options.max_seconds:
            raise RefusedError(
                f"a job needs up to {max(min_caps)} s, and the Sampler's max_execution_time allows "
                f"{options.max_seconds} s, so it would be billed and give no counts"
            )
        if self.device.job_service:
            self._check_with_service(cost, options.rep_delay)
        self._charge()
        self.device.allow(replace(cost, cap=options.total_cap(min_caps)), sum(min_caps))

    def _check_with_service(self, cost: Estimate, rep_delay: float | None) -> None:
        """Check the pause between shots and the account's allowance, and look for a session."""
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
        job_keys = [[keys[index] for index in batch.indices] for batch in batches]
        max_cap = min(device.job_options.max_seconds or MAX_JOB_SECONDS, MAX_JOB_SECONDS)
        min_caps = [
            self._min_cap(batch, its_keys, max_cap)
            for batch, its_keys in zip(batches, job_keys, strict=True)
        ]
        costs = sum((batch.costs for batch in batches), Counter())
        self._require_cover(Estimate.of(backend.name, costs, len(batches), rounds=1), min_caps)
        for index, batch in enumerate(batches):
            # The later jobs of this round must still get their minimum.
            available = device.left - sum(min_caps[index + 1 :])
            generous = math.floor(min(min_caps[index] * self.cap_factor, available, max_cap))
            self._send(batch, job_keys[index], cap=max(generous, min_caps[index]))
            self._charge()

    def _min_cap(self, batch: Batch, keys: list[str], max_cap: int) -> int:
        """A job's estimate or, if its circuits ran out of time before, twice the cap they had."""
        timed_out = [r for r in self._this_round() if r.status == ledger.TIMED_OUT]
        too_little = max((r.cap or 0 for r in timed_out if set(keys) & set(r.keys)), default=0)
        if too_little >= max_cap:
            whose = "IBM" if max_cap == MAX_JOB_SECONDS else "the Sampler's max_execution_time"
            raise RefusedError(
                f"a job turned out to need more than {too_little} s, and {whose} allows "
                f"{max_cap} s, so it would be billed again and give no counts"
            )
        return max(math.ceil(device_seconds(batch.costs)), 1, min(2 * too_little, max_cap))

    def _send(self, batch: Batch, keys: list[str], cap: int) -> None:
        """Make one job. Each attempt has its own record and tag."""
        for _ in range(_MAX_ATTEMPTS):
            record = self._new_record(batch, keys, cap)
            if not self.device.job_service:
                self._rehearse(batch, record)
                return
            attempt = self._attempt(batch, record)
            if record.paid:
                return
            if attempt.rejected and not attempt.too_soon:
                break  # it would be rejected again
        raise BackendError(f"{record.message}; no job was made, so run it again")

    def _new_record(self, batch: Batch, keys: list[str], cap: int) -> JobRecord:
        return JobRecord(
            number=max((record.number for record in self.records), default=0) + 1,
            round=self._round,
            shots=batch.shots,
            seconds=device_seconds(batch.costs),
            cap=cap,
            instance=client.instance_of(self.device.qiskit),
            keys=keys,
            names=[request.circuit.name for request in batch.requests],
            shares=[request.histogram for request in batch.requests],
            measured=[compiled.measured for compiled in batch.circuits],
        )

    def _rehearse(self, batch: Batch, record: JobRecord) -> None:
        self._store(batch, record)
        record.counts, record.status = run_batch(self.device, batch), ledger.DONE
        record.job_id, record.billed = f"rehearsal-{record.tag[-8:]}", record.seconds
        self.run.save(record)

    def _attempt(self, batch: Batch, record: JobRecord) -> submitting.Attempt:
        """Submit a job once. Its record's status then says whether the job exists."""
        backend, run, attempt = self.device.qiskit, self.run, submitting.Attempt()
        try:
            with attempt.in_turn(), attempt.watching(backend):
                self._store(batch, record)
                job = client.guarded(
                    "submit a job",
                    lambda: submitting.submit(backend, self.device.sampler, batch, record),
                )
        except BackendError as error:
            record.message = str(error)
            if attempt.rejected:
                record.status = ledger.REJECTED
                run.save(record)
            else:
                client.log.warning("%s; searching for it before anything is sent again", error)
                self._tracker.search(record)
        else:
            # If the request was not seen, the client may have repeated it.
            self._tracker.follow(record, job, doubted=not attempt.request_sent)
            client.log.info("run %s, round %d: sent job %s", run.id, self._round, record.job_id)
        return attempt

    def _store(self, batch: Batch, record: JobRecord) -> None:
        """Put a job in the ledger, before it is sent."""
        circuits = [compiled.circuit for compiled in batch.circuits[: len(batch.requests)]]
        self._compiled[record.number] = circuits
        self.run.save()
        self.run.save_circuits(record, circuits)
        self.run.save(record)
        self.records.append(record)


def other_circuits_error(run: RunRecord) -> RefusedError:
    """The refusal of a call that may be an unfinished run's, but asks for other circuits."""
    origin = ""
    if not run.key_is_reliable:
        origin = ", from another version of qfr or before an edit of its source,"
    return RefusedError(
        f"the unfinished run {run.id} of {run.call}{origin} has paid for other circuits than this "
        "call builds, so going on might pay twice. Finish it with the inputs that started it, and "
        f"if need be with the same qfr, or give it up with `qfr jobs cancel {run.id}`"
    )
