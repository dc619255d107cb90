"""Reading a folder of faces."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qfr.errors import InputError, SkippedFileWarning, about
from qfr.files import PathLike
from qfr.imaging.pictures import NotAPictureError, as_picture, read_image, resize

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
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{folder}: {'is not a folder' if root.exists() else 'no such folder'}")
    faces = FaceSet([], [], [])
    entries = _entries(root)
    for person in filter(Path.is_dir, entries):
        before = len(faces.images)
        for path in _files(person):
            _add(faces, path, person.name)
        if len(faces.images) == before:
            _skip(person, "it holds no pictures")
    by_folder = bool(faces.images)
    for path in entries:
        if path.is_dir():
            continue
        if by_folder:
            _skip(path, "it is in no person's folder")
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
        _skip(path, "it is not a picture")
    else:
        faces.labels.append(label)
        faces.paths.append(path)


def _entries(folder: Path) -> list[Path]:
    """The folder's visible entries in natural order: s2 before s10."""
    try:
        entries = sorted(folder.iterdir(), key=_natural)
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from error
    hidden = [entry for entry in entries if entry.name.startswith((".", "__MACOSX"))]
    for entry in hidden:
        _skip(entry, "it is hidden")
    return [entry for entry in entries if entry not in hidden]


def _files(folder: Path) -> list[Path]:
    return [f for entry in _entries(folder) for f in (_files(entry) if entry.is_dir() else [entry])]


def _natural(path: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name


def _skip(path: Path, reason: str) -> None:
    warnings.warn(f"skipped {path}: {reason}", SkippedFileWarning, stacklevel=2)
