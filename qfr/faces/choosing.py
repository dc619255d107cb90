"""How a gallery chooses the settings that the user left open, from its own pictures. All classical.

A few named candidates, such as "loose" and "aligned", are cross-validated, and the best is kept.
A "state" gallery then takes the smallest rank and resolution that hold nearly all of a person's
variance. docs/face-protocol.md has a table of the candidates.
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
# To save time, a candidate that trails by this many standard errors is tried on no further fold.
_HOPELESS_DEFICIT = 3
# Likewise, the usual candidate wins at once if it leads after this many probes.
_DECISIVE_PROBES = 80
# The slope of the logistic loss. A probe that leads by the spread of its other divergences counts
# as 2% of an error.
_LOSS_SLOPE = 4
# Where every candidate is nearly perfect, their order says nothing about harder probes, so a
# loss this small is not held against the usual one.
_NEGLIGIBLE_LOSS = 0.003
# Below this dose, poses mostly give the noise more shapes to fit. At 300 photons, "steady" is
# 3 points more accurate on ORL than "loose".
_MIN_PHOTONS_FOR_POSES = 600
# Changes of light are under 1% of an ordinary portrait's squared norm, and several times that in
# hard light. Past this, starting from "relit" adds 1.5 points in small galleries of Yale B.
_HARD_LIGHT = 0.02
# The share of a person's variance that truncation may drop. At ten times this, ORL loses a point of
# accuracy and Georgia Tech four. At 0, their circuits are two to seven times as large for no gain.
_MAX_DROPPED_VARIANCE = 4.5e-4
# The most rank x resolution^2, which keeps a person's circuit under 100,000 CX.
_MAX_GATES = 80 * 1024
# People's spectra are much alike, so to save time a sample of them sets the size.
_SAMPLED_PEOPLE = 12
# With shots, each direction takes tomography of its own and is less accurate than the one before.
# So there are only this many shared directions, and this many eigenvectors for each person.
_COMPONENTS_WITH_SHOTS, _RANK_WITH_SHOTS = 2, 8
# The default eigenfaces of "weights" and "image", and the side of a "weights" matrix: five qubits.
_EIGENFACES, _MATRIX_SIZE = 64, 32
# Under noise a face's matrix is 2 x 2, and for HHL this ridge keeps its condition number to 3.5.
_MATRIX_RIDGE_UNDER_NOISE = 0.4


def choose_settings(
    descriptor: str, params: dict[str, Any], pictures: Pictures, seed: int
) -> Settings:
    """What a gallery of these pictures is made with. `params` has the recognizer's parameters."""
    readout = Readout(params["backend"], params["shots"])
    components = None if params["n_components"] is None else int(params["n_components"])
    fixed = {key: params[key] for key in ("ridge", "poses", "photons") if params[key] is not None}
    if descriptor == "reduced":
        if components:
            fixed["qubits"] = qubits_for(components)
        return choose_reduced(pictures, fixed)
    if descriptor == "state":
        if readout.shots:
            ridge = rows.LOOSE.ridge + counting_ridge(readout.shots)
            fixed = {"components": _COMPONENTS_WITH_SHOTS, "views": 1, "ridge": ridge} | fixed
        if components:
            fixed["components"] = components
        settings = _choose_state(pictures, fixed | {"solver": params["solver"]})
        if settings.solver == "qsvt":
            return settings
        max_rank = _RANK_WITH_SHOTS if readout.shots else math.inf
        return _truncated(settings, pictures, params["rank"], params["resolution"], max_rank)
    count, side, ridge = _EIGENFACES, _MATRIX_SIZE, RIDGES[descriptor]
    if not readout.ideal:
        count, side, ridge = 2, 2, _MATRIX_RIDGE_UNDER_NOISE
    return MatrixSettings(
        descriptor=descriptor,
        features=params["features"],
        components=components or count,
        matrix_size=int(params["matrix_size"] or side),
        ridge=params["ridge"] or ridge,
        sparsity=params["sparsity"],
        photons=params["photons"],
        seed=seed,
    )


def choose_reduced(pictures: Pictures, fixed: dict[str, Any]) -> ReducedSettings:
    """The best settings for descriptor="reduced", but for the fields that are `fixed`."""
    return _best_candidate([replace(one, **fixed) for one in REDUCED_CANDIDATES], pictures)


def _choose_state(pictures: Pictures, fixed: dict[str, Any]) -> rows.StateSettings:
    candidates = [rows.LOOSE, rows.STEADY, rows.ALIGNED]
    # The shared directions learn how light varies from each picture after a person's first.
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
    # The loss needs a held-out picture, and two other people to give a spread.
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
    if usual in losses and not trails(usual, best, standard_errors=1):
        return usual
    return best


def _losses(settings: Settings, fold: Fold) -> np.ndarray:
    """For each probe, near 1 if it is misnamed and near 0 if its person leads by far."""
    model = enrol_model(ClassicalEngine(), settings, fold.pictures)
    table = safe_log(model.calculate(fold.probes).values)
    others = without_owners(table, fold.owners)
    lead = others.min(axis=1) - table[np.arange(len(table)), fold.owners]
    # Errors are too rare to rank by, so near misses count too, in units of the others' spread.
    return expit(-_LOSS_SLOPE * lead / (others.std(axis=1).mean() + 1e-9))


def _truncated(
    settings: rows.StateSettings,
    pictures: Pictures,
    rank: int | None,
    resolution: int | None,
    max_rank: float,
) -> rows.StateSettings:
    """The settings, with the rank and resolution that drop little variance in the fewest gates.

    If none within the limit of gates drops little enough, it takes those that drop the least.
    A `rank` or `resolution` that is given is kept.
    """
    # Entry 0 is the background model, so the people start at 1.
    entries = np.unique(np.linspace(1, pictures.people, _SAMPLED_PEOPLE).round().astype(int))
    people = StateModel.enrol(ClassicalEngine(), settings, pictures).matrices(entries)
    total = np.mean([np.sum(z**2) for z in people])
    if resolution:
        sides = [int(resolution)]
    else:
        sides = [2**bits for bits in range(1, qubits_for(pictures.size))] + [pictures.size]
    dropped, gates = {}, {}
    for side in sides:
        spectrum = exact_values([rows.low_frequencies(z, side) for z in people]).mean(axis=0)
        kept = spectrum.cumsum()
        ranks = [int(rank)] if rank else _ranks(min(len(spectrum), max_rank))
        for count in ranks:
            # All the sizes that drop little enough tie, so that their gates decide.
            dropped[count, side] = max(total - kept[:count][-1], _MAX_DROPPED_VARIANCE)
            gates[count, side] = count * 4 ** qubits_for(side)
    # A size that the user fixed may be past the limit in any case.
    affordable = [size for size in gates if gates[size] <= max(_MAX_GATES, min(gates.values()))]
    rank, resolution = min(affordable, key=lambda size: (dropped[size], gates[size]))
    return replace(settings, rank=rank, resolution=resolution)


def _ranks(most: float) -> list[int]:
    """The ranks that `to_eigenbasis` takes with no padding, up to the first to reach `most`."""
    ladder = sorted({int(2**bits * step) for bits in range(11) for step in (1, 1.25, 1.5)})
    return ladder[: bisect_left(ladder, most) + 1]
