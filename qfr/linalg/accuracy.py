"""Tolerances, and what a check allows.

`tol` is the error that circuits are built for. A Result's `tolerance` is the error that its check
lets pass: `tol` plus a bound on the shot noise, up to a cap.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from qfr._util.validation import as_number
from qfr.checks import MAX_ERROR, Objection
from qfr.execution import is_dry_run
from qfr.execution.evidence.counts import mostly_noise
from qfr.execution.runner import Runner
from qfr.execution.runs import Circuits
from qfr.result import Result, worst_error

#: The default on amplitudes, and the default of a method that converges slowly, as the flat clock.
DEFAULT_TOL, COARSE_TOL = 1e-6, 1e-2
#: Rounding hides anything finer, and anything coarser would be no answer.
MIN_TOL, MAX_TOL = 1e-12, 0.5
# Caveats that a Result shows beside its standard errors.
_DEVICE_NOTE = "these are shot noise only: the backend's noise adds a bias that they cannot cover"
_EXTRAPOLATED_NOTE = "these are widened for the extrapolation and its likely bias: no bound"
_UNCOVERED_NOTE = "these do not cover the reference: the value has a bias that counts do not show"
# A normal error passes this many standard errors about twice in a billion, so more is a bias.
_MAX_STANDARD_ERRORS = 6


def as_tol(tol: Any) -> float:
    return as_number(tol, "tol", MIN_TOL, MAX_TOL)


@dataclass(frozen=True)
class ErrorBudget:
    """What a check allows, all of it fixed before the run. It makes the Result, then checks it.

    Attributes:
        runner: What runs the circuits.
        tol: The error that the circuits are built for.
        noise: A bound on the error from shot noise, for the least favourable input.
        asked: The `tol` that the user gave, if any. It alone can lift the cap of 10%.
        averages: True if the value is an average of counts, which a backend's noise biases. False
            if it is read from peaks, which an even floor of noise leaves alone.
    """

    runner: Runner
    tol: float
    noise: float = 0.0
    asked: float | None = None
    averages: bool = True

    @property
    def cap(self) -> float:
        """The most that can pass, however large the shot noise may be."""
        return max(MAX_ERROR, self.asked or 0)

    @property
    def tolerance(self) -> float:
        return min(self.tol + self.noise, self.cap)

    def result(self, name: str, value: Any, **fields: Any) -> Result:
        """The unchecked Result of the runner's circuits, with this tolerance."""
        if not self.runner.ideal:
            fields["stderr_note"] = _EXTRAPOLATED_NOTE if self.runner.zne else _DEVICE_NOTE
        return self.runner.result(name, value, tolerance=self.tolerance, **fields)

    def check(
        self, result: Result, reference: Any, error: float, objection: Objection | None = None
    ) -> Result:
        """`result` with its verdict. A miss that noise could explain is inconclusive."""
        if result.stderr is not None and not _covers(result, reference):
            result = replace(result, details={"stderr_note": _UNCOVERED_NOTE, **result.details})
        if self.averages and not (self.runner.ideal or is_dry_run()):
            objection = objection or mostly_noise(cast(Circuits, result.circuits).runs)
        noise = self.tol + self.noise  # unlike the tolerance, it is not capped
        advice = self.advice(error, self.cap)
        return result.checked(reference, error, noise=noise, advice=advice, objection=objection)

    def check_sum(self, result: Result, reference: Any, terms: Any) -> Result:
        """The same for a sum, whose error is measured against the size of its `terms`.

        Where they nearly cancel, such an error can still be a large share of the sum itself.
        """
        # A sum that is zero but for rounding has no size of its own to compare with.
        is_zero = np.abs(reference) <= MIN_TOL * terms
        relative = worst_error(result.value, reference, floor=np.where(is_zero, np.inf, 0))
        objection = None
        if relative > self.cap:
            reason = (
                f"its terms nearly cancel, and the value is off by {relative:.3g} of its own size"
            )
            advice = self.advice(relative, self.cap) if self.noise else "ask for a smaller tol"
            objection = Objection("inconclusive", f"{reason}; {advice}")
        return self.check(result, reference, worst_error(result.value, reference, terms), objection)

    def advice(self, error: float, allowed: float) -> str:
        """What would bring an error of this size within what is `allowed`."""
        if not self.runner.ideal:
            return "use a quieter backend or a smaller problem, or a smaller tol and more shots"
        if not self.runner.shots:
            return "ask for a smaller tol"
        # Noise falls as the root of the shots, and the aim is half of what is allowed. The limits
        # only keep the advice sensible where the error is tiny, huge or not a number.
        excess = np.clip(error / allowed, 1, 1000) if math.isfinite(error) else 5
        shots = (2 * excess) ** 2 * self.runner.shots
        to_one_digit = float(f"{shots:.0e}")
        return f"take about {to_one_digit:,.0f} shots"


def _covers(result: Result, reference: Any) -> bool:
    """Whether the reference is within a few of the value's standard errors."""
    value, stderr = result.value, result.stderr
    if isinstance(value, tuple):
        # Of eigenpairs, only the eigenvalues: a repeated one fixes no vector to compare with.
        value, stderr, reference = value[0], stderr[0], reference[0]
    rounding = 1e-9 * np.abs(reference).max()
    return bool(np.all(np.abs(value - reference) / _MAX_STANDARD_ERRORS <= stderr + rounding))
