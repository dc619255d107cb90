"""Running circuits: lowering, readout, devices, jobs, and the record of what ran."""

from qfr.circuits.fault_tolerant import FaultTolerant, fault_tolerant
from qfr.circuits.synthesis import synthesise
from qfr.execution.aer.shortcuts import gate_by_gate
from qfr.execution.backends import depolarizing
from qfr.execution.calls import estimate, is_dry_run
from qfr.execution.compile.commuting import CommutingRouter
from qfr.execution.compile.exporting import export
from qfr.execution.cost.estimates import Estimate
from qfr.execution.device import Device
from qfr.execution.ibm.jobs import cancel_run, fetch_run, list_runs, show_run
from qfr.execution.submissions import Submission, one_run, submit

__all__ = [
    "CommutingRouter",
    "Device",
    "Estimate",
    "FaultTolerant",
    "Submission",
    "cancel_run",
    "depolarizing",
    "estimate",
    "export",
    "fault_tolerant",
    "fetch_run",
    "gate_by_gate",
    "is_dry_run",
    "list_runs",
    "one_run",
    "show_run",
    "submit",
    "synthesise",
]
