"""Signing in and asking about usage: errors name their cause, and never a token."""

import logging
import os
import sys
import traceback

import numpy as np
import pytest
from typer.testing import CliRunner

import qfr
from qfr.cli.jobs import jobs
from qfr.execution import list_runs
from tests.offline import TOKEN, refuse_lookups
from tests.stand_in.helpers import once, quick
from tests.stand_in.ordeal import count_up

A, B = np.array([[2.0, 1], [1, 3]]), np.array([1.0, -2])


@pytest.mark.parametrize(
    ("fields", "shown"), [({"ru"}, "  0.0435 RU"), ({"seconds", "ru"}, "2.0 s, 0.0435 RU")]
)
def test_a_bill_in_resource_units_is_shown_and_never_converted(ibm, fields, shown):
    ibm.usage_fields = fields
    count_up(0, 1, backend=quick())
    (run,) = list_runs()
    assert run["units"] == ibm.jobs[0].billed * ibm.units_per_second
    assert run["billed"] == (ibm.jobs[0].billed if "seconds" in fields else None)
    for words in ["list"], ["show", run["id"]]:
        assert shown in CliRunner().invoke(jobs, words).output


@pytest.mark.parametrize(("fields", "left"), [({"ru"}, "0.0651 RU"), ((), "an unknown amount")])
def test_an_allowance_that_is_not_in_seconds_is_reported_as_unknown(ibm, caplog, fields, left):
    ibm.usage_fields, ibm.allowance = fields, 3
    with caplog.at_level(logging.WARNING, "qfr"):
        count_up(0, 1, backend=quick())
    assert caplog.messages == [
        f"it is unknown whether the account covers this run: it has {left} left"
    ]


@pytest.mark.parametrize("fields", [{"ru"}, {"seconds"}])
def test_an_account_with_nothing_left_is_refused(ibm, fields):
    ibm.usage_fields, ibm.allowance = fields, 1
    count_up(0, 1, backend=quick(force=True))
    for ibm.allowance in (1, 0):
        with pytest.raises(qfr.RefusedError, match="the account has 0 s left"):
            count_up(0, 1, backend=quick())


def test_a_job_that_cost_no_units_gives_its_cap_back(ibm):
    ibm.usage_fields, ibm.limits["executions"], device = {"ru"}, 1, quick()
    with pytest.raises(qfr.BackendError, match="too many executions"):
        count_up(0, 1, backend=device)
    assert device.committed == 0


@pytest.mark.parametrize("on", [("POST", "/jobs"), ("GET", "/jobs/job000/results")])
def test_a_refusal_shows_no_token_and_costs_no_job(ibm, caplog, on):
    ibm.fault = once(401, on=on)
    with caplog.at_level(logging.DEBUG, "qfr"), pytest.raises(qfr.BackendError) as caught:
        count_up(0, 1, backend=quick())
    assert "[token]" in str(caught.value)
    assert TOKEN not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert count_up(0, 1, backend=quick()) == 1
    assert len(ibm.jobs) == 1


def test_a_missing_account_or_device_is_named(ibm, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delenv("QISKIT_IBM_TOKEN")
        with pytest.raises(qfr.InputError, match="no IBM Quantum account"):
            qfr.trace(A, backend="ibm:ibm_manila")
    with pytest.raises(qfr.InputError, match="it has ibm_manila, ibm_fractional"):
        qfr.trace(A, backend="ibm:manila")


@pytest.mark.parametrize("backend", ["ibm:ibm_torino", "fake_berlin"])
def test_without_the_extra_the_message_says_how_to_install_it(ibm, monkeypatch, backend):
    for name in ("qiskit_ibm_runtime", "qiskit_ibm_runtime.fake_provider"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(qfr.InputError, match=r'pip install "\.\[ibm\]"'):
        qfr.trace(A, backend=backend)


def test_no_test_can_reach_ibm():
    """The hook is called by hand, so that nothing is looked up even if it is broken."""
    with pytest.raises(PermissionError):
        refuse_lookups("socket.getaddrinfo", ("example.invalid", 443))
    for name in ("QISKIT_IBM_URL", "IAM_URL", "GLOBAL_SEARCH_URL", "GLOBAL_CATALOG_URL"):
        assert os.environ[name].startswith("http://127.0.0.1:")
