"""Trying a gallery on its own pictures, a few held out at a time. All classical."""

from collections.abc import Iterator
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from qfr.faces.pictures.amplitudes import warps
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.probes import Probe

# This many probes put about five strangers past a limit at 3%. Each fold costs an enrolment.
_ENOUGH_PROBES, _MAX_FOLDS = 160, 5
# More noisy or altered copies of one picture say nothing new.
_MAX_COPIES = 8
# Each held-out picture is exposed afresh until a fold has this many noisy probes.
_NOISY_PROBES = 80


class Fold(NamedTuple):
    """Pictures to enrol, and probes of the same people. All owners are indices of people."""

    intensities: np.ndarray
    owners: np.ndarray
    probes: list[Probe]
    truths: np.ndarray


def has_spares(owners: np.ndarray) -> bool:
    """Whether enough people have a second picture for real ones to be held out."""
    return bool(np.mean(np.bincount(owners) > 1) >= 0.5)


def folds(intensities: np.ndarray, owners: np.ndarray, exposure: Exposure) -> Iterator[Fold]:
    """The same few folds for the same pictures. With no spare picture, altered copies stand in."""
    rng = np.random.default_rng(0)
    if not has_spares(owners):
        chosen = rng.permutation(len(owners))[:_ENOUGH_PROBES]
        copies = np.tile(chosen, min(_MAX_COPIES, _ENOUGH_PROBES // len(chosen)))
        changed = np.array([altered(intensities[index], rng) for index in copies])
        yield Fold(intensities, owners, *_exposed(changed, owners[copies], exposure, rng))
        return
    people = [rng.permutation(np.flatnonzero(owners == one)) for one in np.unique(owners)]
    people = [pictures for pictures in people if len(pictures) > 1]
    count = min(ceil(_ENOUGH_PROBES / len(people)), _MAX_FOLDS, max(map(len, people)))
    for fold in range(count):
        held = [pictures[fold] for pictures in people if fold < len(pictures)]
        held = rng.permutation(held)[:_ENOUGH_PROBES].tolist()
        kept = np.delete(intensities, held, axis=0), np.delete(owners, held)
        yield Fold(*kept, *_exposed(intensities[held], owners[held], exposure, rng))


def _exposed(
    intensities: np.ndarray, owners: np.ndarray, exposure: Exposure, rng: np.random.Generator
) -> tuple[list[Probe], np.ndarray]:
    if exposure.noisy:
        copies = min(_MAX_COPIES, ceil(_NOISY_PROBES / len(owners)))
        intensities, owners = np.tile(intensities, (copies, 1)), np.tile(owners, copies)
    if exposure.noisy and exposure.camera:
        means = exposure.photons * intensities / intensities.sum(axis=1, keepdims=True)
        # A frame with no photon at all would have no state.
        intensities = rng.poisson(means) + 1e-9
    return [Probe(row, None, exposure) for row in intensities], owners


def altered(intensity: np.ndarray, rng: np.random.Generator, reach: float = 0.8) -> np.ndarray:
    """The picture after three small moves at random, in a light that slopes at random."""
    size = isqrt(len(intensity))
    moves = warps(size, reach, True)[2:]
    for index in rng.choice(len(moves), 3, replace=False):
        intensity = moves[index] @ intensity
    ramps = np.indices((size, size)).reshape(2, -1) / size - 0.5
    return intensity * np.exp(rng.normal(0, 0.2, 2) @ ramps)
