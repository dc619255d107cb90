"""Packing a round into jobs."""

from functools import partial

import numpy as np
import pytest

import qfr
from qfr import circuits as qc
from qfr.execution.cost.job_options import JOB_LIMITS
from tests.stand_in.helpers import quick, sample
from tests.stand_in.ordeal import count_up

A, B = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -1])

device = partial(qfr.Device, "ibm:ibm_manila", budget=1e4)

HERON = {"backend": "fake_torino", "seed": 0}


def test_a_round_is_split_within_the_limits(ibm, monkeypatch):
    ibm.limits |= {"executions": 5000, "broadcasts": 6}
    monkeypatch.setitem(JOB_LIMITS, "shots", 5000)
    monkeypatch.setitem(JOB_LIMITS, "conditions", 6)
    sample(qc.amplitude_encoding(B), 4, backend=quick(), shots=1000)
    sample(qc.qft_adder([1, 2]), 3, backend=device(dynamic=True))
    assert [len(job.program.items) for job in ibm.jobs] == [3, 1, 2, 1]
    with pytest.raises(qfr.InputError, match="limit of 5,000 shots"):
        count_up(0, backend=quick(), shots=2000)


def test_only_noise_is_refused_unless_forced(rng):
    vector = rng.random(2**12)
    with pytest.raises(qfr.RefusedError, match="only noise"):
        qfr.encode(vector, **HERON)
    deep = {"tol": 1e-6, "shots": 100, "seed": 0, "backend": qfr.Device("fake_manila", force=True)}
    with pytest.warns(qfr.CheckWarning):
        assert not qfr.solve([[1, 0], [0, 1.1]], [1, 1], clock_bits=2, amplify=20, **deep).passed
