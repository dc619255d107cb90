"""What is to be named: a picture, photon counts, or a circuit that prepares a photon's state."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr._util.validation import as_count
from qfr.errors import InputError
from qfr.execution.runner import MAX_SHOTS
from qfr.faces.pictures.amplitudes import as_pictures, to_amplitudes, to_intensities
from qfr.faces.pictures.exposure import Exposure, amplitudes_from_counts, counted_photons
from qfr.faces.pictures.framing import NO_FACE, WHOLE, FacePlace, Framing
from qfr.imaging.frames import require_plausible
from qfr.imaging.ghost import ghost_images
from qfr.imaging.pictures import as_picture

# Fewer photons than this cannot tell a face from a lamp.
_MIN_PHOTONS = 100


@dataclass(frozen=True, eq=False)
class Probe:
    """One face to name.

    Attributes:
        intensity: Its picture at the gallery's size, unless it is a `circuit`.
        circuit: A circuit that prepares its photon's state.
        exposure: Its dose, or number of photons, rounded; and whether a camera caught them.
        photon_budget: With no camera, exactly how many photons it may send into the circuits.
        refusal: Why it must get no name, whatever its divergences are. Usually empty.
        place: Where its face was, in the picture that the user gave.
    """

    intensity: np.ndarray | None = None
    circuit: QuantumCircuit | None = None
    exposure: Exposure = field(default_factory=Exposure)
    photon_budget: int = 0
    refusal: str = ""
    place: FacePlace = WHOLE

    def amplitudes(self) -> np.ndarray:
        """Its picture as one row of amplitudes."""
        assert self.intensity is not None
        if self.exposure.noisy_picture:
            return amplitudes_from_counts(self.intensity[None], self.exposure.photons)
        return to_amplitudes(self.intensity[None])


def as_probes(
    given: Iterable[Any],
    size: int,
    framing: Framing | None,
    expected_photons: float | None,
    photons: float | None,
    camera: bool,
    seed: int,
) -> list[Probe]:
    """Probes from a user's pictures and circuits. With a `framing`, faces are found and cropped.

    With `photons` and a camera, a ghost image of each face is taken. Without `photons`, a picture's
    own noise tells its dose, with `expected_photons` as a hint.
    """
    if photons is None and not camera:
        raise InputError("camera=False needs photons, the number that each probe may use")
    budget = 0 if camera else as_count(photons, "photons", 1, MAX_SHOTS)
    rng, probes = np.random.default_rng(seed), []
    for item in _pictures_and_circuits(given):
        if isinstance(item, QuantumCircuit):
            if photons is not None and camera:
                raise InputError("a camera cannot take a circuit's picture; pass camera=False")
            exposure = Exposure.of(photons, camera)
            probes.append(Probe(circuit=item, exposure=exposure, photon_budget=budget))
            continue
        refusal, place = _reason_to_refuse(item), WHOLE
        counted = counted_photons(item, expected_photons) if photons is None else None
        # The detector would miss a face in photon counts, so those are used whole.
        if framing and not refusal and counted is None:
            place = framing.place(item)
            item = place.cut(item)
            if not place.faces:
                refusal = NO_FACE
        if photons is not None and camera:
            [item] = ghost_images([item], photons, int(rng.integers(2**31)))
        dose = counted if photons is None else photons
        if dose is not None and dose < _MIN_PHOTONS and not refusal:
            refusal = f"{dose:.0f} photons are too few to show a face"
        [intensity] = to_intensities([item], size)
        probes.append(Probe(intensity, None, Exposure.of(dose, camera), budget, refusal, place))
    if not probes:
        raise InputError("there are no pictures")
    return probes


def _pictures_and_circuits(given: Iterable[Any]) -> Iterator[Any]:
    """Each of a user's probes: a circuit as it is, or a picture once it has been checked."""
    if isinstance(given, QuantumCircuit):
        raise InputError("probes must be a sequence; for a single circuit, pass [circuit]")
    if not isinstance(given, Iterable) or isinstance(given, np.ndarray | str):
        yield from as_pictures(given)
        return
    for index, item in enumerate(given):
        if isinstance(item, QuantumCircuit):
            yield item
        else:
            yield as_picture(item, f"picture {index}", lit=True)


def _reason_to_refuse(picture: np.ndarray) -> str:
    """Why an array cannot be a picture of a face, such as that it is a list of events; or ""."""
    try:
        require_plausible(picture, "it")
    except InputError as error:
        return str(error)
    if np.ptp(picture) <= 1e-9 * picture.max():
        return "it is one flat grey"
    return ""
