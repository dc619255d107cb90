"""The options and the reading that the face commands share."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qfr.cli.execution import Execution
from qfr.cli.output import say
from qfr.cli.reading import CameraOptions, announce
from qfr.errors import InputError
from qfr.io.notes import counted

if TYPE_CHECKING:
    from qfr.faces import FaceRecognizer, FaceSet
    from qfr.faces.pictures.framing import Crops, Framing

Threshold = Annotated[
    float | None, Option(help='Answer "unknown" past this divergence; inf names everyone.')
]
Labels = Annotated[Path | None, Option(help="A table of file names, each with its person.")]
Detect = Annotated[
    bool | None, Option("--detect/--no-detect", help="Find and crop faces in photographs.")
]


@dataclass
class GalleryOptions:
    """How a gallery is made. Each field is a FaceRecognizer parameter, or None for its default."""

    photons: Annotated[float | None, Option(help="The dose that probes will have.")] = None
    size: Annotated[int | None, Option(help="Resample to this many pixels a side: 32.")] = None
    descriptor: Annotated[
        str | None, Option(help="state, reduced (the default under noise), weights or image.")
    ] = None
    features: Annotated[str | None, Option(help="qpca or qica, for weights and image.")] = None
    sparsity: Annotated[float | None, Option(help="Share of each face matrix to set to zero.")] = (
        None
    )
    solver: Annotated[str | None, Option(help="eigenbasis or qsvt, for state.")] = None
    rank: Annotated[int | None, Option(help="Eigenvectors to keep of each person.")] = None
    resolution: Annotated[int | None, Option(help="Frequencies to keep on each axis.")] = None
    classical: Annotated[
        bool | None, Option("--classical", help="Use NumPy in place of each circuit.")
    ] = None
    detect: Detect = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def recognizer(self, how: Execution) -> "FaceRecognizer":
        from qfr.faces import FaceRecognizer

        return _running(FaceRecognizer(**self.given), how)


@contextmanager
def _hidden(module: str) -> Iterator[None]:
    """Inside the block, a module that has not been imported yet seems not to be installed."""
    if module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]


def load(gallery: Path, how: Execution, detect: bool | None = None) -> "FaceRecognizer":
    """A gallery's recognizer, to be run as the command says."""
    with _hidden("pandas"):  # scikit-learn loads it if it can, at a seventh of a command's time
        from qfr.faces import FaceRecognizer

    recognizer = FaceRecognizer.load(gallery)
    if recognizer.classical and not how.keywords["backend"].ideal:
        # A device's circuits are made afresh from the pictures, whoever enrolled them.
        recognizer.set_params(classical=False)
    stored = recognizer.gallery_
    if stored.format_2_rules and len(stored.people) < 10 and recognizer.threshold is None:
        say(f"notice: {gallery} is small and of an earlier qfr, so it may accept many strangers")
    recognizer = _running(recognizer, how)
    return recognizer if detect is None else recognizer.set_params(detect=detect)


def read_people(folder: Path, labels: Path | None) -> "FaceSet":
    from qfr.faces import read_faces

    faces = read_faces(folder, labels=labels)
    people = counted(len(set(faces.labels)), "person", "people")
    announce(f"{folder}: {people}, {counted(len(faces.images), 'picture')}")
    return faces


def read_probes(given: Sequence[Path], reader: CameraOptions) -> "FaceSet":
    """The pictures of some files, and of those in some folders, each labelled with its path."""
    from qfr.faces.pictures.folders import FaceSet, add_picture
    from qfr.io.pictures.folders import pictures_in

    probes = FaceSet([], [], [])
    for one in given:
        for path in pictures_in(one) if one.is_dir() else [one]:
            add_picture(probes, path, str(path), reader.read(path))
    if len(probes.paths) > 3:
        announce(counted(len(probes.paths), "probe"))
    return probes


def crop(faces: "FaceSet", detect: bool, framing: "Framing | None" = None) -> "Crops":
    """The faces to enrol. The recognizer would crop them too, but its notices name no files."""
    import numpy as np

    from qfr.faces.pictures.framing import WHOLE, Crops, crops_to_enrol

    if not detect:
        return Crops(faces.images, np.array(faces.labels), [WHOLE] * len(faces.images))
    return crops_to_enrol(faces.images, np.array(faces.labels), faces.paths, framing)


def mention_duplicates(faces: "FaceSet") -> list[list[str]]:
    from qfr.faces.evaluation.splits import find_duplicates

    named = [[str(faces.paths[i]) for i in group] for group in find_duplicates(faces.images)]
    for group in named:
        say(f"notice: duplicate pictures, which distort accuracy: {', '.join(group)}")
    return named


def _running(recognizer: "FaceRecognizer", how: Execution) -> "FaceRecognizer":
    if recognizer.classical and (how.shots or how.backend != "aer"):
        raise InputError("the classical twin runs no circuits, so it takes no --shots or --backend")
    return recognizer.set_params(**how.keywords)
