"""One seeded run under random faults and kills, and what must hold at its end."""

import os
import tempfile
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import numpy as np
from qiskit import QuantumCircuit
from requests.adapters import HTTPAdapter

import qfr
from qfr.execution import list_runs, show_run
from qfr.execution.ibm import client, ledger, submitting
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from tests.stand_in import serving
from tests.stand_in.service import INSTANCES

_MAX_STARTS = 30


class Killed(BaseException):
    """Stands for the process's death: nothing catches it."""


@resumable
def count_up(start, rounds=2, *, backend, shots=16):
    """`start + rounds`, modulo 8. Each round's circuit holds the last one's outcome plus one."""
    runner = Runner(backend, shots)
    for _ in range(rounds):
        circuit = QuantumCircuit(3, name="count")
        # An angle from the run's own seed: a rerun that forgot the seed would send other circuits.
        circuit.rz(runner.rng.random(), 0)
        for bit in range(3):
            circuit.rx(np.pi * ((start + 1) >> bit & 1), bit)
        counts = runner.counts(circuit, range(3), shots)
        start = max(counts, key=counts.get)
    return start


@contextmanager
def mortal(dies):
    """Ask `dies(step)` before and after each HTTP request and each write to the ledger."""

    def guarded(real, describe):
        def step(*args, **keywords):
            if dies(f"before {describe(*args)}"):
                raise Killed
            value = real(*args, **keywords)
            if dies(f"after {describe(*args)}"):
                raise Killed
            return value

        return step

    send = guarded(HTTPAdapter.send, lambda _, sent: f"{sent.method} {sent.url.split('/')[-1]}")
    write = guarded(ledger.write_text, lambda path, _: path.name)
    with (
        patch.object(HTTPAdapter, "send", send),
        patch.object(ledger, "write_text", write),
        patch.object(submitting, "write_text", write),
    ):
        yield


def with_the_clients_retries():
    """As if a later client hid its session, so that it repeats submissions after all."""
    return patch.object(submitting, "http_session", lambda backend: None)


def ordeal(seed):
    """Odd seeds leave the client's retries of submissions on. Returns a tally of what happened."""
    rng, tally = np.random.default_rng(seed), Counter()
    start, budget = int(rng.integers(8)), 100

    def fault(method, path):
        submitting = (method, path) == ("POST", "/jobs")
        if rng.random() < (0.5 if submitting else 0.04):
            tally["faults"] += 1
            return [502, 503, "524", "524", "drop", "slow"][rng.integers(5 + submitting)]
        return None

    def dies(step):
        return tally["kills"] < 3 and rng.random() < (0.15 if "POST jobs" in step else 0.01)

    with ExitStack() as stack:
        service = stack.enter_context(serving())
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        stack.enter_context(patch.dict(os.environ, {"QFR_JOBS": folder}))
        if seed % 2:
            stack.enter_context(with_the_clients_retries())
        service.listing_delay, service.queue_wait = rng.uniform(0, 25), rng.choice([0, 5, 60])
        service.fault, value = fault, None
        for _ in range(_MAX_STARTS):
            device = qfr.Device("ibm:ibm_manila", budget=budget, twirl=False, decouple=False)
            try:
                # As in a command, the run is over only once its answer is out.
                with mortal(dies), suppress(qfr.BackendError), qfr.one_run():
                    value = count_up(start, backend=device)
            except Killed:
                tally["kills"] += 1
            if value is not None:
                break
            client.default_service.cache_clear()
            os.environ["QISKIT_IBM_INSTANCE"] = INSTANCES[rng.integers(2)]
            service.recalibrated = rng.random() < 0.5
            service.clock.sleep(rng.choice([0, 100]))
        service.clock.sleep(1e4)
        service.advance()
        (run,) = list_runs()
        records = show_run(run["id"])["jobs"]

    assert value == (start + 2) % 8
    kept = {record["job_id"] for record in records if record["status"] == "done"}
    reported = {k: v for record in records for k, v in record["duplicates"].items()}
    assert len(kept) == 2
    assert {job.id for job in service.jobs} == kept | reported.keys()
    for job in service.jobs:
        if job.id in reported:
            assert reported[job.id]["billed"] == job.billed
            tally["duplicates billed" if job.billed else "duplicates cancelled unbilled"] += 1
    assert seed % 2 or not reported
    assert abs(run["billed"] - sum(job.billed for job in service.jobs)) < 1e-6
    assert sum(job.cap for job in service.jobs if job.billed) == device.committed <= budget
    return tally + Counter(jobs=len(service.jobs))
