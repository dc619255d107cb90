"""Reading a folder of faces."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qfr.errors import InputError, about
from qfr.imaging import read_image
from qfr.imaging.decoding import NotAPictureError
from qfr.imaging.pictures import as_picture, resize
from qfr.io.files import PathLike, folder_entries, skip

# Larger photographs are shrunk as they are read, so that a folder of them fits in memory.
MAX_KEPT_SIDE = 512
_PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g|jp2|tiff?|p[bgpn]m|bmp|gif|webp|hei[cf]|npy)", re.I)


@dataclass(frozen=True)
class FaceSet:
    """Pictures, whose each is, and the files they came from."""

    images: list[np.ndarray]
    labels: list[str]
    paths: list[Path]


def read_faces(folder: PathLike) -> FaceSet:
    """The faces in a folder with one sub-folder per person, or one file per person.

    Files that are not pictures are skipped with a SkippedFileWarning. A file that is named as
    a picture and cannot be read is an error.
    """
    faces = FaceSet([], [], [])
    entries = folder_entries(folder)
    for person in filter(Path.is_dir, entries):
        before = len(faces.images)
        for path in _files(person):
            _add(faces, path, person.name)
        if len(faces.images) == before:
            skip(person, "it holds no pictures")
    by_folder = bool(faces.images)
    for path in entries:
        if path.is_dir():
            continue
        if by_folder:
            skip(path, "it is in no person's folder")
        else:
            _add(faces, path, path.stem)
    if not faces.images:
        raise InputError(f"{folder}: the folder holds no pictures")
    return faces


def read_face(path: PathLike) -> np.ndarray:
    """One face, refused if it is all black."""
    picture = read_image(path)
    with about(path):
        as_picture(picture, "the picture", lit=True)
    return (
        resize(picture, *np.minimum(picture.shape, MAX_KEPT_SIDE))
        if max(picture.shape) > MAX_KEPT_SIDE
        else picture
    )


def _add(faces: FaceSet, path: Path, label: str) -> None:
    try:
        faces.images.append(read_face(path))
    except NotAPictureError:
        if _PICTURE_SUFFIX.fullmatch(path.suffix):
            raise
        skip(path, "it is not a picture")
    else:
        faces.labels.append(label)
        faces.paths.append(path)


def _files(folder: Path) -> list[Path]:
    entries = folder_entries(folder)
    return [file for entry in entries for file in (_files(entry) if entry.is_dir() else [entry])]
