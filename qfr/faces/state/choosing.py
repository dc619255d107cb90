"""How a gallery chooses its settings, from its enrolled pictures alone. All classical."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit

from qfr._util.validation import qubits_for
from qfr.faces.engines import ClassicalEngine
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.state import whitening
from qfr.faces.state.model import StateModel
from qfr.faces.state.reduced import ReducedModel
from qfr.faces.state.rows import (
    ALIGNED,
    LOOSE,
    RELIT,
    STEADY,
    Settings,
    lighting_variance,
    low_frequencies,
)
from qfr.faces.state.whitening import ReducedSettings
from qfr.faces.strangers.holdout import Fold, folds, has_spares
from qfr.faces.strangers.rule import without_owners

S = TypeVar("S", Settings, ReducedSettings)
CANDIDATES = LOOSE, STEADY, ALIGNED
# A candidate that trails by this many standard errors is not tried on further folds.
_HOPELESS = 3
_ENOUGH_PROBES = 80
# Where every candidate is nearly perfect, their order says nothing about harder probes.
_NEGLIGIBLE_LOSS = 0.003
# Below this dose, poses mostly give the noise more shapes to fit.
_MIN_PHOTONS_FOR_POSES = 600
# Changes of light make up under 1% of an ordinary portrait, and several times that if it is hard.
_HARD_LIGHT = 0.02
# The share of a person's variance that truncation may drop. At three times this, a hard gallery
# loses about a point of accuracy.
_MAX_DROPPED_VARIANCE = 4.5e-4
# Rank times frequencies, which keeps a person's circuit under 100,000 CX.
_MAX_PARAMETERS = 80 * 1024
# People's spectra are much alike, so a sample of them is enough.
_SAMPLED_PEOPLE = 12


def choose(
    intensities: np.ndarray,
    owners: np.ndarray,
    exposure: Exposure,
    fixed: dict[str, Any],
    max_rank: float = math.inf,
) -> Settings:
    """The settings for these pictures, but for the fields that are `fixed`."""
    sizes = {name: fixed.get(name) for name in ("rank", "resolution")}
    others = {name: value for name, value in fixed.items() if name not in sizes}
    candidates: tuple[Settings, ...] = CANDIDATES
    few = len(owners) - len(np.unique(owners)) < ALIGNED.components
    if exposure.photons < _MIN_PHOTONS_FOR_POSES:
        candidates = STEADY, LOOSE, ALIGNED
    elif few and lighting_variance(intensities, owners) > _HARD_LIGHT:
        candidates = RELIT, *CANDIDATES
    settings = _best_candidate(
        [replace(one, **others) for one in candidates], intensities, owners, exposure
    )
    if settings.solver == "qsvt":
        return settings
    model = StateModel.enrol(ClassicalEngine(), settings, intensities, owners)
    rank, resolution = _cheapest_size(model, max_rank, **sizes)
    return replace(settings, rank=rank, resolution=resolution)


def choose_reduced(
    intensities: np.ndarray, owners: np.ndarray, fixed: dict[str, Any]
) -> ReducedSettings:
    """The same for descriptor="reduced"."""
    candidates = [replace(one, **fixed) for one in whitening.CANDIDATES]
    return _best_candidate(candidates, intensities, owners, Exposure.of(fixed.get("photons")))


def _best_candidate(
    candidates: Sequence[S], intensities: np.ndarray, owners: np.ndarray, exposure: Exposure
) -> S:
    """The one that best names held-out pictures.

    The first is the usual one, and stays unless another leads it by a standard error.
    """
    losses: dict[S, list[float]] = {one: [] for one in candidates}
    usual = candidates[0]
    if not has_spares(owners) or owners.max() < 2:
        return usual

    def trails(settings: S, best: S, errors: float) -> bool:
        behind = np.subtract(losses[settings], losses[best])
        stderr = behind.std() / np.sqrt(len(behind))
        return bool(behind.mean() - _NEGLIGIBLE_LOSS > errors * stderr)

    for fold in folds(intensities, owners, exposure):
        for settings, seen in losses.items():
            seen += _losses(settings, fold).tolist()
        best = min(losses, key=lambda settings: np.mean(losses[settings]))
        losses = {one: seen for one, seen in losses.items() if not trails(one, best, _HOPELESS)}
        if len(losses) == 1 or (best == usual and len(losses[best]) >= _ENOUGH_PROBES):
            break
    return usual if usual in losses and not trails(usual, best, 1) else best


def _cheapest_size(
    model: StateModel, max_rank: float, rank: int | None, resolution: int | None
) -> tuple[int, int]:
    """The rank and resolution of fewest gates that drop little enough of the variance.

    If none within the limit of gates does, they are those that drop the least. Either may be given.
    """
    entries = np.unique(np.linspace(1, model.owners.max() + 1, _SAMPLED_PEOPLE).round().astype(int))
    people = model.stacked([model.own(entry) for entry in entries])
    total = np.mean([np.sum(rows**2) for rows in people])
    sides = [2**bits for bits in range(1, qubits_for(model.size))] + [model.size]
    dropped, gates = {}, {}
    for side in [resolution] if resolution else sides:
        kept = _kept_variance([low_frequencies(rows, side) for rows in people])
        for count in [rank] if rank else _ranks(min(len(kept), max_rank)):
            dropped[count, side] = total - kept[min(count, len(kept)) - 1]
            gates[count, side] = count * 4 ** qubits_for(side)
    affordable = [
        size for size in gates if gates[size] <= max(_MAX_PARAMETERS, min(gates.values()))
    ]
    return min(
        affordable, key=lambda size: (max(dropped[size], _MAX_DROPPED_VARIANCE), gates[size])
    )


def _kept_variance(people: list[np.ndarray]) -> np.ndarray:
    """For each rank from 1 up, the mean over the people of the sum of their leading s^2."""
    spectra = [np.linalg.eigvalsh(rows @ rows.T)[::-1][: rows.shape[1]] for rows in people]
    longest = max(map(len, spectra))
    return np.mean([np.pad(one, (0, longest - len(one))) for one in spectra], axis=0).cumsum()


def _ranks(most: float) -> list[int]:
    """The ranks that isometries take with no padding, up to the first that is at least `most`."""
    ladder = sorted({int(2**bits * step) for bits in range(11) for step in (1, 1.25, 1.5)})
    return ladder[: bisect_left(ladder, most) + 1]


def _losses(settings: Settings | ReducedSettings, fold: Fold) -> np.ndarray:
    """For each probe, near 1 if it is misnamed and near 0 if its person leads by far."""
    kind: Any = StateModel if isinstance(settings, Settings) else ReducedModel
    model = kind.enrol(ClassicalEngine(), settings, fold.intensities, fold.owners)
    table = np.log(np.maximum(model.calculate(fold.probes).values, 1e-9))
    others = without_owners(table, fold.truths)
    lead = others.min(axis=1) - table[np.arange(len(table)), fold.truths]
    # Errors are too rare to rank by, so near misses count too, in units of the others' spread.
    return expit(-4 * lead / (others.std(axis=1).mean() + 1e-9))
