"""Checking a whole recognition against the classical twin, probe by probe.

Small errors in each stage can add up to a wrong name, which no stage's own check sees.
"""

import math
from collections.abc import Sequence

import numpy as np

from qfr.checks import Objection, Status
from qfr.faces.comparison import Comparison, leads
from qfr.faces.engines import Engine
from qfr.faces.gallery import Gallery
from qfr.faces.probes import Probe
from qfr.faces.reduced.model import FIT_TOL, ReducedModel
from qfr.linalg.accuracy import ErrorBudget

# How far amplitudes may put a divergence from the twin's: the 2% of the determinants and traces,
# and a little for the other stages.
_WHOLE_TOL = 0.03
# Two people whose divergences differ by less than this share are a tie, and either name is right.
_TIE = 0.005
# On a noisy backend, a name must lead the runner-up by this many standard errors.
_CLEAR_LEAD = 2


def check_recognition(
    engine: Engine,
    gallery: Gallery,
    probes: Sequence[Probe],
    found: Comparison,
    named: np.ndarray | bool = True,
) -> list[Status | None]:
    """Each probe's status, or None where nothing is checked. The engine gets the whole's Result.

    `named` marks the probes that are not unknown, whose nearest person must be the twin's too.
    """
    if engine.classical or not engine.check:
        return [None] * len(probes)
    values, twin = found.values, gallery.twin.calculate(probes).values
    tol, counted = max(_WHOLE_TOL, engine.given.tol or 0), probes[0].photon_budget > 0
    if isinstance(gallery.model, ReducedModel):
        errors, tol = gallery.model.errors(values, twin), max(tol, FIT_TOL)
    elif counted:
        # The photons go to the leaders, so only the smallest divergence is precise.
        errors = _relative_errors(values.min(axis=1), twin.min(axis=1))
    else:
        errors = _relative_errors(values, twin).max(axis=1)
    # No formula carries the shot noise of eigenfaces through to a divergence.
    noise = math.inf if engine.shots or counted else 0
    budget, error = ErrorBudget(engine.runner.fork(), tol, noise, engine.given.tol), errors.max()
    advice = "allow more photons" if counted else budget.advice(error, budget.cap)

    chosen = twin[np.arange(len(twin)), values.argmin(axis=1)]
    misnamed = named & (chosen > twin.min(axis=1) + _TIE * np.maximum(chosen, 1))
    lead, stderr = leads(values, found.stderr)
    unclear = named & (lead < _CLEAR_LEAD * stderr) & (not engine.runner.ideal)
    doubted, reason = misnamed | unclear, ""
    if engine.checks.passed is False:
        doubted[:], reason = True, "an earlier stage did not pass"
    elif misnamed.any():
        reason = f"{misnamed.sum()} of the probes got another name than the twin gives; {advice}"
    elif unclear.any():
        reason = f"{unclear.sum()} of the probes have no clear lead over the runner-up"
        reason += "; take more shots"
    objection = Objection("inconclusive", reason) if reason else None
    result = budget.result("recognition", values, classical_steps=[])
    engine.checks.append(
        result.checked(twin, float(error), noise=noise, advice=advice, objection=objection)
    )

    verdicts: list[Status | None] = []
    for one, doubt in zip(errors, doubted, strict=True):
        if one <= result.tolerance:
            verdicts.append("inconclusive" if doubt else "passed")
        else:
            verdicts.append("inconclusive" if one <= noise else "failed")
    return verdicts


def _relative_errors(values: np.ndarray, twin: np.ndarray) -> np.ndarray:
    return np.abs(values - twin) / np.maximum(np.abs(twin), 1)
