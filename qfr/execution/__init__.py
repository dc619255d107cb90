"""Running circuits: lowering, readout, devices, jobs, and the record of what ran."""

from qfr.execution.backends import depolarizing
from qfr.execution.calls import estimate, is_dry_run, one_run
from qfr.execution.compile.exporting import export
from qfr.execution.compile.synthesis import synthesise
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device
from qfr.execution.ibm.jobs import cancel_run, fetch_run, list_runs, show_run
from qfr.execution.submissions import Submission, submit

__all__ = [
    "Device",
    "Estimate",
    "Submission",
    "cancel_run",
    "depolarizing",
    "estimate",
    "export",
    "fetch_run",
    "is_dry_run",
    "list_runs",
    "one_run",
    "show_run",
    "submit",
    "synthesise",
]
