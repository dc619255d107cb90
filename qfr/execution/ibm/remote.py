"""Running rounds on IBM's service through the ledger, so that no job is lost or sent twice."""

import time
from collections import Counter
from functools import partial
from typing import Any

from qfr.errors import BackendError, PendingError
from qfr.execution.backends import is_remote
from qfr.execution.batches import Batch, pack
from qfr.execution.device import Device
from qfr.execution.fingerprints import circuit_key
from qfr.execution.ibm import client, ledger, tracking
from qfr.execution.ibm.ledger import JobRecord, RunRecord
from qfr.execution.mitigation import samples
from qfr.execution.rounds import Request, Sample

_LONGEST_PAUSE = 30.0


class RemoteRun:
    """Answers each round from the ledger where it can, and submits only what is missing."""

    def __init__(self, device: Device, run: RunRecord, timeout: float | None) -> None:
        self.device = device
        self.run = run
        self.timeout = timeout
        self.service = device.keeper
        self.records = run.jobs()
        self.round = 0

    def __call__(self, requests: list[Request]) -> list[Sample]:
        self.round += 1
        keys = _keys(requests)
        jobs = {
            record.number: tracking.locate(self.service, self.run, record)
            for record in self._holding(keys)
            if record.open
        }
        held = {key for record in self._holding(keys) for key in record.keys}
        if missing := [place for place, key in enumerate(keys) if key not in held]:
            jobs |= self._submit([requests[at] for at in missing], [keys[at] for at in missing])
        records = self._holding(keys)
        self._wait(records, jobs)
        found: dict[str, Sample] = {}
        for record in records:
            assert record.counts is not None
            read = samples(record.counts, record.measured, record.shares)
            found |= zip(record.keys, read, strict=True)
        return [found[key] for key in keys]

    def _holding(self, keys: list[str]) -> list[JobRecord]:
        """This round's jobs that have, or may yet have, counts for any of the keys."""
        return [
            record
            for record in self.records
            if record.round == self.round and record.paid and not set(record.keys).isdisjoint(keys)
        ]

    def _submit(self, requests: list[Request], keys: list[str]) -> dict[int, Any]:
        device, backend = self.device, self.device.qiskit
        if is_remote(backend):
            # Hours may have passed in the queue, and a recalibration can retire gates.
            client.guarded(f"fetch the calibration of {backend.name}", backend.refresh)
        jobs = {}
        for batch in list(pack(device.compiler(), requests, device)):
            cost = batch.estimate(backend.name)
            device.allow(cost)
            device.spent += cost.seconds or 0
            record = JobRecord(
                number=max((record.number for record in self.records), default=0) + 1,
                round=self.round,
                shots=batch.shots,
                seconds=cost.seconds or 0,
                instance=getattr(backend, "_instance", None),
                keys=[keys[place] for place in batch.places],
                names=[requests[place].circuit.name for place in batch.places],
                shares=[requests[place].shares for place in batch.places],
                measured=[compiled.measured for compiled in batch.circuits],
            )
            jobs[record.number] = self._send(batch, record)
        return jobs

    def _send(self, batch: Batch, record: JobRecord) -> Any:
        self.run.save()
        self.run.save(record)
        self.records.append(record)
        # IBM's client can neither twirl nor decouple a circuit with control flow.
        start = partial(
            client.start,
            self.device.qiskit,
            [compiled.circuit for compiled in batch.circuits],
            batch.shots,
            record.tag,
            twirl=self.device.twirl and not batch.dynamic,
            decouple=self.device.decouple and not batch.dynamic,
        )
        job = client.guarded("submit a job", start, "; running it again will not send it twice")
        if self.service is None:
            tracking.LOCAL_JOBS[record.tag] = job
        record.status, record.job_id = ledger.WAITING, job.job_id()
        self.run.save(record)
        client.log.info("run %s, round %d: sent job %s", self.run.id, self.round, record.job_id)
        return job

    def _wait(self, records: list[JobRecord], jobs: dict[int, Any]) -> None:
        start = time.monotonic()
        while True:
            for record in records:
                if record.open:
                    tracking.update(jobs[record.number], self.run, record)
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


def _keys(requests: list[Request]) -> list[str]:
    """A key for each logical circuit. Equal circuits are numbered, and each gets its own counts."""
    seen: Counter[str] = Counter()
    keys = []
    for request in requests:
        key = circuit_key(request.circuit, list(request.qubits), request.shots)
        seen[key] += 1
        keys.append(f"{key}-{seen[key]}")
    return keys


def _no_counts(record: JobRecord) -> str:
    how = {
        ledger.CANCELLED: "was cancelled",
        ledger.TIMED_OUT: f"ran past its limit of device time ({record.message})",
        ledger.FAILED: f"failed ({record.message})",
    }
    return (
        f"job {record.job_id} {how[record.status]}. The run's other jobs are kept, and running "
        "it again sends only this one anew"
    )
