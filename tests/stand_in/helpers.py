"""What the tests against the stand-in share."""

from functools import partial

import pytest

import qfr
from qfr.execution.ibm import client
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable
from tests.stand_in.ordeal import Killed, mortal
from tests.stand_in.service import INSTANCES

# Twirling and decoupling are slow in IBM's client.
quick = partial(qfr.Device, "ibm:ibm_manila", budget=1e4, twirl=False, decouple=False)


def once(*faults, on=("POST", "/jobs")):
    """A fault for each of the next requests of one kind."""
    left = list(faults)
    return lambda *request: left.pop(0) if left and request == on else None


def killed(step, call, *args):
    with mortal(lambda name: name == step), pytest.raises(Killed):
        call(*args, backend=quick())


def switch_instance(monkeypatch):
    monkeypatch.setenv("QISKIT_IBM_INSTANCE", INSTANCES[1])
    client.default_service.cache_clear()


@resumable
def sample(circuit, copies=1, *, backend, shots=16):
    runner, qubits = Runner(backend, shots), range(circuit.num_qubits)
    runner.each(lambda _: runner.counts(circuit, qubits, shots), range(copies))
    return runner.runs
