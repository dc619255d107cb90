"""Running circuits: lowering, readout, devices, jobs, and the record of what ran."""

from qfr.execution.backends import depolarizing
from qfr.execution.calls import Submission, estimate, one_run, resumable, submit
from qfr.execution.device import Device, is_noisy
from qfr.execution.estimates import Estimate
from qfr.execution.exporting import export
from qfr.execution.jobs import cancel_run, fetch_run, list_runs, show_run
from qfr.execution.runner import Readout, Runner, register
from qfr.execution.synthesis import synthesise

__all__ = [
    "Device",
    "Estimate",
    "Readout",
    "Runner",
    "Submission",
    "cancel_run",
    "depolarizing",
    "estimate",
    "export",
    "fetch_run",
    "is_noisy",
    "list_runs",
    "one_run",
    "register",
    "resumable",
    "show_run",
    "submit",
    "synthesise",
]
