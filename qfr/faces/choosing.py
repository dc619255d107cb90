"""How a gallery chooses the settings that the user left open, from its own pictures. All classical.

A few candidates are cross-validated, and the best is kept. A "state" gallery then takes the
smallest rank and resolution that hold nearly all of a person's variance.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy.special import expit

from qfr._util.validation import qubits_for
from qfr.execution.runner import Readout
from qfr.faces.comparison import without_owners
from qfr.faces.engines import ClassicalEngine
from qfr.faces.matrix.descriptors import RIDGES, MatrixSettings
from qfr.faces.models import Settings, enrol_model
from qfr.faces.pictures.amplitudes import Pictures
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.reduced.whitening import REDUCED_CANDIDATES, ReducedSettings
from qfr.faces.state import rows
from qfr.faces.state.model import StateModel, counting_ridge
from qfr.faces.state.spectra import exact_values
from qfr.faces.strangers.holdout import Fold, folds, has_spares
from qfr.faces.strangers.rule import safe_log

S = TypeVar("S", rows.StateSettings, ReducedSettings)
# To save time, a candidate that trails by this many standard errors is tried on no further fold,
# and the usual one wins once it leads after this many probes.
_HOPELESS_DEFICIT, _DECISIVE_PROBES = 3, 80
# Where every candidate is nearly perfect, their order says nothing about harder probes, so a
# loss this small is not held against the usual one.
_NEGLIGIBLE_LOSS = 0.003
# Below this dose, poses mostly give the noise more shapes to fit. At 300 photons, "steady" names
# 3 points more of ORL than "loose" does.
_MIN_PHOTONS_FOR_POSES = 600
# Changes of light make up under 1% of an ordinary portrait, and several times that if it is hard.
# Starting from "relit" then adds 1.5 points in small galleries of Extended Yale B.
_HARD_LIGHT = 0.02
# The share of a person's variance that truncation may drop. At three times this, a hard gallery
# loses about a point of accuracy.
_MAX_DROPPED_VARIANCE = 4.5e-4
# Rank times frequencies, which keeps a person's circuit under 100,000 CX.
_MAX_GATES = 80 * 1024
# People's spectra are much alike, so to save time a sample of them sets the size.
_SAMPLED_PEOPLE = 12
# From counts, each further direction takes tomography of its own, and is the less accurate.
_COUNTED_COMPONENTS, _COUNTED_RANK = 2, 8
# Under noise a face's matrix is 2 x 2, and for HHL this ridge keeps its condition number to 3.5.
_MATRIX_RIDGE_UNDER_NOISE = 0.4


def choose_settings(
    descriptor: str, given: dict[str, Any], pictures: Pictures, seed: int
) -> Settings:
    """What a gallery of these pictures is made with. `given` has the recognizer's parameters."""
    readout = Readout(given["backend"], given["shots"])
    components = None if given["n_components"] is None else int(given["n_components"])
    fixed = {name: given[name] for name in ("ridge", "poses", "photons") if given[name] is not None}
    if descriptor == "reduced":
        if components:
            fixed["qubits"] = qubits_for(components)
        return choose_reduced(pictures, fixed)
    if descriptor == "state":
        if readout.shots:
            ridge = rows.LOOSE.ridge + counting_ridge(readout.shots)
            fixed = {"components": _COUNTED_COMPONENTS, "views": 1, "ridge": ridge} | fixed
        if components:
            fixed["components"] = components
        settings = _choose_state(pictures, fixed | {"solver": given["solver"]})
        if settings.solver == "qsvt":
            return settings
        max_rank = _COUNTED_RANK if readout.shots else math.inf
        return _truncated(settings, pictures, given["rank"], given["resolution"], max_rank)
    count, side, ridge = 64, 32, RIDGES[descriptor]
    if not readout.ideal:
        count, side, ridge = 2, 2, _MATRIX_RIDGE_UNDER_NOISE
    sizes = components or count, int(given["matrix_size"] or side), given["ridge"] or ridge
    features, sparsity = given["features"], given["sparsity"]
    return MatrixSettings(descriptor, features, *sizes, sparsity, given["photons"], seed)


def choose_reduced(pictures: Pictures, fixed: dict[str, Any]) -> ReducedSettings:
    """The best settings for descriptor="reduced", but for the fields that are `fixed`."""
    return _best_candidate([replace(one, **fixed) for one in REDUCED_CANDIDATES], pictures)


def _choose_state(pictures: Pictures, fixed: dict[str, Any]) -> rows.StateSettings:
    candidates = [rows.LOOSE, rows.STEADY, rows.ALIGNED]
    too_few_for_light = len(pictures.owners) - pictures.people < rows.ALIGNED.components
    if Exposure.of(fixed.get("photons")).photons < _MIN_PHOTONS_FOR_POSES:
        candidates = [rows.STEADY, rows.LOOSE, rows.ALIGNED]
    elif too_few_for_light and rows.lighting_variance(pictures) > _HARD_LIGHT:
        candidates.insert(0, rows.RELIT)
    return _best_candidate([replace(one, **fixed) for one in candidates], pictures)


def _best_candidate(candidates: Sequence[S], pictures: Pictures) -> S:
    """The one that best names held-out pictures.

    The first is the usual one, and stays unless another leads it by a standard error.
    """
    usual = candidates[0]
    if not has_spares(pictures.owners) or pictures.people < 3:
        return usual
    losses: dict[S, list[float]] = {one: [] for one in candidates}

    def trails(settings: S, best: S, standard_errors: float) -> bool:
        behind = np.subtract(losses[settings], losses[best])
        stderr = behind.std() / np.sqrt(len(behind))
        return bool(behind.mean() - _NEGLIGIBLE_LOSS > standard_errors * stderr)

    for fold in folds(pictures, Exposure.of(usual.photons)):
        for settings, seen in losses.items():
            seen += _losses(settings, fold).tolist()
        best = min(losses, key=lambda settings: np.mean(losses[settings]))
        losses = {one: losses[one] for one in losses if not trails(one, best, _HOPELESS_DEFICIT)}
        if len(losses) == 1 or (best == usual and len(losses[best]) >= _DECISIVE_PROBES):
            break
    return usual if usual in losses and not trails(usual, best, 1) else best


def _losses(settings: Settings, fold: Fold) -> np.ndarray:
    """For each probe, near 1 if it is misnamed and near 0 if its person leads by far."""
    model = enrol_model(ClassicalEngine(), settings, fold.pictures)
    table = safe_log(model.calculate(fold.probes).values)
    others = without_owners(table, fold.owners)
    lead = others.min(axis=1) - table[np.arange(len(table)), fold.owners]
    # Errors are too rare to rank by, so near misses count too, in units of the others' spread.
    return expit(-4 * lead / (others.std(axis=1).mean() + 1e-9))


def _truncated(
    settings: rows.StateSettings,
    pictures: Pictures,
    rank: int | None,
    resolution: int | None,
    max_rank: float,
) -> rows.StateSettings:
    """With the rank and resolution of fewest gates that drop little enough of the variance.

    If none within the limit of gates does, they are those that drop the least. Either may be given.
    """
    entries = np.unique(np.linspace(1, pictures.people, _SAMPLED_PEOPLE).round().astype(int))
    people = StateModel.enrol(ClassicalEngine(), settings, pictures).matrices(entries)
    total = np.mean([np.sum(z**2) for z in people])
    sides = [2**bits for bits in range(1, qubits_for(pictures.size))] + [pictures.size]
    dropped, gates = {}, {}
    for side in [int(resolution)] if resolution else sides:
        kept = exact_values([rows.low_frequencies(z, side) for z in people]).mean(axis=0).cumsum()
        for count in [int(rank)] if rank else _ranks(min(len(kept), max_rank)):
            dropped[count, side] = max(total - kept[:count][-1], _MAX_DROPPED_VARIANCE)
            gates[count, side] = count * 4 ** qubits_for(side)
    # A size that the user fixed may be past the limit in any case.
    affordable = [size for size in gates if gates[size] <= max(_MAX_GATES, min(gates.values()))]
    rank, resolution = min(affordable, key=lambda size: (dropped[size], gates[size]))
    return replace(settings, rank=rank, resolution=resolution)


def _ranks(most: float) -> list[int]:
    """The ranks that isometries take with no padding, up to the first that is at least `most`."""
    ladder = sorted({int(2**bits * step) for bits in range(11) for step in (1, 1.25, 1.5)})
    return ladder[: bisect_left(ladder, most) + 1]
