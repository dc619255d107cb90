"""Running circuits: lowering, readout, and the record of what ran."""

from qfr.execution.runner import Runner, register
from qfr.execution.synthesis import synthesise

__all__ = ["Runner", "register", "synthesise"]
