"""Cross-validation of a gallery on its own pictures, a few held out at a time. All classical.

A stored gallery derives further rules from these folds, so changing them would move its thresholds.
"""

from collections.abc import Iterator
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from qfr.faces.comparison import Comparison, without_owners
from qfr.faces.engines import ClassicalEngine
from qfr.faces.models import Settings, enrol_model
from qfr.faces.pictures.amplitudes import Pictures
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.pictures.poses import warps
from qfr.faces.probes import Probe
from qfr.faces.state.model import StateModel

# This many probes put about five strangers past a limit at 3%. Each fold costs an enrolment.
_ENOUGH_PROBES, _MAX_FOLDS = 160, 5
# More noisy or altered copies of one picture say nothing new.
_MAX_COPIES = 8


class Fold(NamedTuple):
    """Pictures to enrol, and probes of the same people with the index of each one's person."""

    pictures: Pictures
    probes: list[Probe]
    owners: np.ndarray


class HeldOut(NamedTuple):
    """How a gallery's held-out pictures fared, over all the folds.

    Attributes:
        genuine: Their comparison with everyone.
        strangers: The same with each one's own person left out, so that it plays a stranger.
        owners: Whose each is.
        altered: Whether they are only altered copies of enrolled pictures, and so easier than new.
    """

    genuine: Comparison
    strangers: Comparison
    owners: np.ndarray
    altered: bool


def has_spares(owners: np.ndarray) -> bool:
    """Whether enough people have a second picture for real ones to be held out."""
    return bool(np.mean(np.bincount(owners) > 1) >= 0.5)


def hold_out(settings: Settings, pictures: Pictures, exposure: Exposure) -> HeldOut:
    """Enrol each fold in NumPy, and compare its probes with it."""
    engine, genuine, strangers, owners = ClassicalEngine(), [], [], []
    for fold in folds(pictures, exposure):
        model = enrol_model(engine, settings, fold.pictures)
        if isinstance(model, StateModel) and not exposure.camera:
            # Who gets flags depends on who is enrolled, so a stranger takes a run of its own.
            found = model.draw_counts(fold.probes, engine.rng)
            played = model.draw_counts(fold.probes, engine.rng, absent=fold.owners)
        else:
            found = played = model.calculate(fold.probes)
        others = without_owners(played.values, fold.owners)
        genuine.append(found)
        strangers.append(Comparison.of(others, played.background, blank=played.blank))
        owners.append(fold.owners)
    tables = Comparison.concatenate(genuine), Comparison.concatenate(strangers)
    return HeldOut(*tables, np.concatenate(owners), altered=not has_spares(pictures.owners))


def folds(pictures: Pictures, exposure: Exposure) -> Iterator[Fold]:
    """The same few folds for the same pictures. With no spare picture, altered copies stand in."""
    rng, owners = np.random.default_rng(0), pictures.owners
    if not has_spares(owners):
        chosen = rng.permutation(len(owners))[:_ENOUGH_PROBES]
        copies = pictures.take(np.tile(chosen, min(_MAX_COPIES, _ENOUGH_PROBES // len(chosen))))
        changed = np.array([altered(row, rng) for row in copies.intensities])
        yield _fold(pictures, Pictures(changed, copies.owners), exposure, rng)
        return
    orders = [rng.permutation(np.flatnonzero(owners == one)) for one in range(pictures.people)]
    orders = [order for order in orders if len(order) > 1]
    for turn in range(min(ceil(_ENOUGH_PROBES / len(orders)), _MAX_FOLDS, max(map(len, orders)))):
        held = rng.permutation([order[turn] for order in orders if turn < len(order)])
        held = held[:_ENOUGH_PROBES]
        kept = np.delete(np.arange(len(owners)), held)
        yield _fold(pictures.take(kept), pictures.take(held), exposure, rng)


def altered(intensity: np.ndarray, rng: np.random.Generator, reach: float = 0.8) -> np.ndarray:
    """The picture after three small moves at random, in a light that slopes at random."""
    size = isqrt(len(intensity))
    moves = warps(size, reach, turns=True)
    for index in rng.choice(len(moves), 3, replace=False):
        intensity = moves[index] @ intensity
    ramps = np.indices((size, size)).reshape(2, -1) / size - 0.5
    return intensity * np.exp(rng.normal(0, 0.2, 2) @ ramps)


def _fold(kept: Pictures, held: Pictures, exposure: Exposure, rng: np.random.Generator) -> Fold:
    if exposure.noisy:
        # Noise is drawn several times for each picture, so that two folds give enough probes.
        copies = min(_MAX_COPIES, ceil(_ENOUGH_PROBES / 2 / len(held.owners)))
        held = held.take(np.tile(np.arange(len(held.owners)), copies))
    rows, budget = held.intensities, 0 if exposure.camera else round(exposure.photons)
    if exposure.noisy_picture:
        # A frame with no photon at all would have no state.
        rows = rng.poisson(exposure.photons * rows / rows.sum(axis=1, keepdims=True)) + 1e-9
    return Fold(kept, [Probe(row, None, exposure, budget) for row in rows], held.owners)
