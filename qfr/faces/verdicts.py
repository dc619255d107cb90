"""Checking a whole recognition against the classical twin, probe by probe.

Small errors in each stage can add up to a wrong name, which no stage's own check sees.
"""

import math

import numpy as np

from qfr.checks import Objection, Status
from qfr.faces.engines import QuantumEngine
from qfr.faces.gallery import Model
from qfr.faces.probes import Comparison
from qfr.faces.state.reduced import FIT_TOL, ReducedModel
from qfr.linalg.accuracy import ErrorBudget

#: How far amplitudes may put a divergence from the twin's, over all the stages together.
WHOLE_TOL = 0.03
# Two people whose divergences differ by less than this share are a tie.
_TIE = 0.005
# On a noisy backend, a name must lead the runner-up by this many standard errors.
_CLEAR_LEAD = 2


def check_recognition(
    engine: QuantumEngine,
    model: Model,
    found: Comparison,
    twin: np.ndarray,
    named: np.ndarray,
    budget: int | None,
) -> list[Status]:
    """Each probe's status. The Result "recognition" joins the engine's checks.

    `twin` has the twin's divergences, and `named` marks the probes that are not unknown.
    """
    values, tol = found.values, max(WHOLE_TOL, engine.asked or 0)
    if isinstance(model, ReducedModel):
        errors, tol = model.errors(values, twin), max(tol, FIT_TOL)
    elif budget:
        # The photons go to the leaders, so only the smallest divergence is precise.
        errors = _relative(values.min(axis=1), twin.min(axis=1))
    else:
        errors = _relative(values, twin).max(axis=1)
    # No formula carries the shot noise of eigenfaces through to a divergence.
    noise = math.inf if engine.runner.shots or budget else 0
    allowance = ErrorBudget(engine.runner.fork(), tol, noise, engine.asked)
    error = float(errors.max())
    advice = "allow more photons" if budget else allowance.advice(max(error, 0.05), allowance.cap)

    chosen = twin[np.arange(len(twin)), values.argmin(axis=1)]
    misnamed = named & (chosen > twin.min(axis=1) + _TIE * np.maximum(chosen, 1))
    lead, stderr = leads(values, found.stderr)
    unclear = named & (lead < _CLEAR_LEAD * stderr) & (not engine.runner.ideal)
    doubted, objection = misnamed | unclear, None
    if engine.checks.passed is False:
        doubted[:], objection = True, Objection("inconclusive", "an earlier stage did not pass")
    elif misnamed.any():
        reason = f"{misnamed.sum()} of the probes got another name than the twin gives; {advice}"
        objection = Objection("inconclusive", reason)
    elif unclear.any():
        reason = f"{unclear.sum()} of the probes have no clear lead over the runner-up"
        objection = Objection("inconclusive", f"{reason}; take more shots")
    result = allowance.result("recognition", values, classical_steps=[])
    engine.checks.append(
        result.checked(twin, error, noise=noise, advice=advice, objection=objection)
    )

    verdicts: list[Status] = []
    for one, doubt in zip(errors, doubted, strict=True):
        if one <= result.tolerance:
            verdicts.append("inconclusive" if doubt else "passed")
        else:
            verdicts.append("inconclusive" if one <= noise else "failed")
    return verdicts


def leads(values: np.ndarray, stderr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the second smallest of `values` less the smallest, and its standard error."""
    nearest = np.argsort(values, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(values, nearest, axis=1).T
    return second - first, np.linalg.norm(np.take_along_axis(stderr, nearest, axis=1), axis=1)


def _relative(values: np.ndarray, twin: np.ndarray) -> np.ndarray:
    return np.abs(values - twin) / np.maximum(np.abs(twin), 1)
