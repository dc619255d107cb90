"""How a gallery chooses its settings, from its enrolled pictures alone. All classical."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from qfr.faces.engines import ClassicalEngine
from qfr.faces.exposure import Exposure
from qfr.faces.holdout import Fold, folds, has_spares
from qfr.faces.state.model import StateModel
from qfr.faces.state.rows import Settings
from qfr.faces.strangers import without_owners

#: Poses and blur help loose crops, and ruin aligned faces under hard light, where fine detail
#: is all that the lighting leaves alone. No one setting suits both.
CANDIDATES = (
    Settings("loose", 0.2, 0.025, 5, 16, 0.15, False, 1e-5),
    Settings("steady", 0.03, 0.02, 1, 24, 0.5, True, 1e-5),
    Settings("aligned", 0.0, 0.0, 1, 48, 1.0, True, 3e-5),
)
# A candidate that trails by this many standard errors is not tried on further folds.
_HOPELESS = 3
_ENOUGH_PROBES = 80
# Where every candidate is nearly perfect, their order says nothing about harder probes.
_NEGLIGIBLE = 0.003
# Below this dose, poses mostly give the noise more shapes to fit.
_DIM = 600


def choose(
    intensities: np.ndarray, owners: np.ndarray, exposure: Exposure, fixed: dict[str, Any]
) -> Settings:
    """The candidate that best names held-out pictures. `fixed` overrides fields of them all.

    The usual one for the dose stays unless another leads it by a standard error.
    """
    losses: dict[Settings, list[float]] = {replace(one, **fixed): [] for one in CANDIDATES}
    usual = replace(CANDIDATES[exposure.photons < _DIM], **fixed)
    if not has_spares(owners) or owners.max() < 2:
        return usual

    def trails(settings: Settings, best: Settings, errors: float) -> bool:
        behind = np.subtract(losses[settings], losses[best])
        return bool(behind.mean() - _NEGLIGIBLE > errors * behind.std() / np.sqrt(len(behind)))

    for fold in folds(intensities, owners, exposure):
        for settings, seen in losses.items():
            seen += _losses(settings, fold).tolist()
        best = min(losses, key=lambda settings: np.mean(losses[settings]))
        losses = {one: seen for one, seen in losses.items() if not trails(one, best, _HOPELESS)}
        if len(losses) == 1 or (best == usual and len(losses[best]) >= _ENOUGH_PROBES):
            break
    return usual if usual in losses and not trails(usual, best, 1) else best


def _losses(settings: Settings, fold: Fold) -> np.ndarray:
    """For each probe, near 1 if it is misnamed and near 0 if its person leads by far."""
    engine = ClassicalEngine()
    model = StateModel.enrol(engine, settings, fold.intensities, fold.owners)
    table = np.log(np.maximum(model.compare(engine, fold.probes).values, 1e-9))
    others = without_owners(table, fold.truths)
    lead = others.min(axis=1) - table[np.arange(len(table)), fold.truths]
    # Errors are too rare to rank by, so near misses count too, in units of the others' spread.
    return expit(-4 * lead / (others.std(axis=1).mean() + 1e-9))
