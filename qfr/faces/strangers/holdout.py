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

# Of this many probes, about five pass a limit that accepts 3% of strangers: enough to place it.
_ENOUGH_PROBES = 160
# Each fold costs an enrolment.
_MAX_FOLDS = 5
# More noisy or altered copies of one picture say nothing new.
_MAX_COPIES = 8
# An altered copy is moved in this many ways. The log of its light slopes from edge to edge by an
# amount with this standard deviation.
_MOVES_PER_COPY = 3
_LIGHT_SLOPE = 0.2


class Fold(NamedTuple):
    """Pictures to enrol, and probes of the same people with the index of each one's person."""

    pictures: Pictures
    probes: list[Probe]
    owners: np.ndarray


class HeldOut(NamedTuple):
    """How a gallery's held-out pictures fared, over all the folds.

    Attributes:
        genuine: Their comparison with everyone.
        strangers: The same with each one's own person left out, so that it acts as a stranger.
        owners: The index of each one's person.
        altered: Whether they are only altered copies of enrolled pictures, and so easier to name.
    """

    genuine: Comparison
    strangers: Comparison
    owners: np.ndarray
    altered: bool

    @property
    def people(self) -> int:
        return self.genuine.values.shape[1]


def has_spares(owners: np.ndarray) -> bool:
    """Whether at least half of the people have a second picture, which can be held out."""
    return bool(np.mean(np.bincount(owners) > 1) >= 0.5)


def hold_out(settings: Settings, pictures: Pictures, exposure: Exposure) -> HeldOut:
    """Enrol each fold in NumPy, and compare its probes with it."""
    engine = ClassicalEngine()
    genuine, strangers, owners = [], [], []
    for fold in folds(pictures, exposure):
        model = enrol_model(engine, settings, fold.pictures)
        if isinstance(model, StateModel) and not exposure.camera:
            # With no camera, a probe's photons are shared out among the likeliest people. So as a
            # stranger it needs a run of its own, in which its person gets none.
            found = model.draw_counts(fold.probes, engine.rng)
            as_strangers = model.draw_counts(fold.probes, engine.rng, absent=fold.owners)
        else:
            found = as_strangers = model.calculate(fold.probes)
        others = without_owners(as_strangers.values, fold.owners)
        genuine.append(found)
        strangers.append(Comparison.of(others, as_strangers.background, blank=as_strangers.blank))
        owners.append(fold.owners)
    return HeldOut(
        Comparison.concatenate(genuine),
        Comparison.concatenate(strangers),
        np.concatenate(owners),
        altered=not has_spares(pictures.owners),
    )


def folds(pictures: Pictures, exposure: Exposure) -> Iterator[Fold]:
    """A few folds, always the same for the same pictures.

    Each holds out one picture of each person who has several. Without `has_spares`, there is one
    fold, which enrols every picture and has altered copies of them as its probes.
    """
    rng, owners = np.random.default_rng(0), pictures.owners
    if not has_spares(owners):
        chosen = rng.permutation(len(owners))[:_ENOUGH_PROBES]
        repeats = min(_MAX_COPIES, _ENOUGH_PROBES // len(chosen))
        copies = pictures.take(np.tile(chosen, repeats))
        changed = np.array([altered(row, rng) for row in copies.intensities])
        yield _fold(pictures, Pictures(changed, copies.owners), exposure, rng)
        return
    # For each person who has several pictures, the order in which those are held out.
    orders = [rng.permutation(np.flatnonzero(owners == one)) for one in range(pictures.people)]
    orders = [order for order in orders if len(order) > 1]
    most_pictures = max(len(order) for order in orders)
    count = min(ceil(_ENOUGH_PROBES / len(orders)), _MAX_FOLDS, most_pictures)
    for number in range(count):
        held = [order[number] for order in orders if number < len(order)]
        chosen = rng.permutation(held)[:_ENOUGH_PROBES]
        kept = np.delete(np.arange(len(owners)), chosen)
        yield _fold(pictures.take(kept), pictures.take(chosen), exposure, rng)


def altered(intensity: np.ndarray, rng: np.random.Generator, reach: float = 0.8) -> np.ndarray:
    """A stand-in for another picture of the same face: this row, moved and relit at random.

    Each move goes `reach` times as far as a pose does.
    """
    size = isqrt(len(intensity))
    moves = warps(size, reach, turns=True)
    for index in rng.choice(len(moves), _MOVES_PER_COPY, replace=False):
        intensity = moves[index] @ intensity
    # Each pixel's row and column, from -1/2 to 1/2.
    positions = np.indices((size, size)).reshape(2, -1) / size - 0.5
    return intensity * np.exp(rng.normal(0, _LIGHT_SLOPE, 2) @ positions)


def _fold(kept: Pictures, held: Pictures, exposure: Exposure, rng: np.random.Generator) -> Fold:
    """The fold that enrols `kept`, and whose probes are the `held` pictures at this exposure."""
    if exposure.noisy:
        # Noise is drawn several times for each picture, so that two folds give enough probes.
        repeats = min(_MAX_COPIES, ceil(_ENOUGH_PROBES / 2 / len(held.owners)))
        held = held.take(np.tile(np.arange(len(held.owners)), repeats))
    rows = held.intensities
    if exposure.noisy_picture:
        # The tiny offset lets a picture that caught no photon be normalised.
        rows = rng.poisson(exposure.photons * rows / rows.sum(axis=1, keepdims=True)) + 1e-9
    photon_budget = 0 if exposure.camera else round(exposure.photons)
    return Fold(kept, [Probe(row, None, exposure, photon_budget) for row in rows], held.owners)
