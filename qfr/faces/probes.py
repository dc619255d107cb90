"""What is to be named: a picture, photon counts, or a circuit that prepares a photon's state."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit

from qfr.errors import InputError
from qfr.faces.pictures.amplitudes import as_pictures, to_intensities
from qfr.faces.pictures.exposure import Exposure, counted_photons
from qfr.faces.pictures.framing import NO_FACE, WHOLE, FacePlace, Framing
from qfr.imaging.frames import require_plausible
from qfr.imaging.ghost import ghost_images
from qfr.imaging.pictures import as_picture

#: Fewer photons than this cannot tell a face from a lamp.
MIN_PHOTONS = 100
#: With fewer pixels a side, a face is itself nearly blank.
MIN_SIZE_FOR_BLANKS = 8


@dataclass(frozen=True, eq=False)
class Probe:
    """One face to name: its `intensity` at the gallery's size, or else a `circuit`.

    `doubt` says why it should get no name, and `place` where in the given picture its face was.
    """

    intensity: np.ndarray | None = None
    circuit: QuantumCircuit | None = None
    exposure: Exposure = field(default_factory=Exposure)
    doubt: str = ""
    place: FacePlace = WHOLE


class Comparison(NamedTuple):
    """Divergences of probes (rows) from people and the background model.

    For each of `values`, `photons` has those that were counted and `stderr` its standard error.
    `blank` marks the probes whose picture alone shows that it is of no face.
    """

    values: np.ndarray
    background: np.ndarray
    photons: np.ndarray
    stderr: np.ndarray
    blank: np.ndarray


def prepare(
    given: Iterable[Any],
    size: int,
    framing: Framing | None,
    *,
    expected: float | None,
    photons: float | None,
    camera: bool,
    seed: int,
) -> list[Probe]:
    """Probes from a user's pictures and circuits.

    With `photons` and a camera, a ghost image of each face is taken. Otherwise a picture's own
    noise tells its dose, with `expected` as the hint.
    """
    if photons is None and not camera:
        raise InputError("camera=False needs photons, the number that each probe may use")
    rng, probes = np.random.default_rng(seed), []
    for item in _items(given):
        if isinstance(item, QuantumCircuit):
            if photons is not None and camera:
                raise InputError("a camera cannot take a circuit's picture; pass camera=False")
            probes.append(Probe(None, item, Exposure.of(photons, camera)))
            continue
        doubt, place = _doubt(item), WHOLE
        dose = counted_photons(item, expected) if photons is None else photons
        if framing and not doubt and (photons or dose is None):
            place = framing.place(item)
            item, doubt = place.cut(item), "" if place.faces else NO_FACE
        if photons is not None and camera:
            [item] = ghost_images([item], photons, int(rng.integers(2**31)))
        if dose is not None and dose < MIN_PHOTONS:
            doubt = doubt or f"{dose:.0f} photons are too few to show a face"
        [intensity] = to_intensities([item], size)
        probes.append(Probe(intensity, None, Exposure.of(dose, camera), doubt, place))
    if not probes:
        raise InputError("there are no pictures")
    return probes


def _items(given: Iterable[Any]) -> Iterator[Any]:
    if isinstance(given, QuantumCircuit):
        raise InputError("probes must be a sequence; for a single circuit, pass [circuit]")
    if not isinstance(given, Iterable) or isinstance(given, np.ndarray | str):
        yield from as_pictures(given)
        return
    for index, item in enumerate(given):
        circuit = isinstance(item, QuantumCircuit)
        yield item if circuit else as_picture(item, f"picture {index}", lit=True)


def _doubt(picture: np.ndarray) -> str:
    try:
        require_plausible(picture, "it")
    except InputError as error:
        return str(error)
    return "it is one flat grey" if np.ptp(picture) <= 1e-9 * picture.max() else ""
