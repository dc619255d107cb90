"""Reading a folder of faces, and telling whose each is from its folder, its name or a table."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from qfr._util.keywords import explicit
from qfr.errors import InputError, about
from qfr.faces.pictures.exposure import counted_photons
from qfr.imaging import read_image
from qfr.imaging.pictures import as_picture, resize
from qfr.io.files import PathLike, folder_entries, shown_name, skip
from qfr.io.pictures.folders import files_under, is_picture, read_list

# Larger photographs are shrunk as they are read, so that a folder of them fits in memory.
_MAX_KEPT_SIDE = 640
# A file's name with a letter in it, and then a number: alice_1, alice (2) or alice3.
_NUMBERED = re.compile(r"(.*?[^\W\d_].*?)[ _.-]*\(?\d+\)?")
# After one of these words or a single letter, the number says who it is: person_1, s2.
_NOT_NAMES = re.compile(r".|id|person|subject|user|face|im(g|age)?|pic(ture)?|photo|dscn?", re.I)
# A number at the end of a name that is set off from it, as in alice_1 but not in alice1.
_SEPARATE_NUMBER = re.compile(r"[ _.(-]\d+\)?$")
# Patterns for the headings of a table's column of files, and of its column of people.
_COLUMNS = (
    "(file|picture|image|photo|path)[ _]?(name|path)?",
    "label|name|person|subject|identity|id|class",
)


@dataclass(frozen=True)
class FaceSet:
    """Labelled pictures, as `read_faces` gives them.

    Attributes:
        images: The pictures, as 2-D arrays.
        labels: Whose each is.
        paths: The file that each came from.
        scales: How many of its file's pixels each picture's pixel is across: 1, or more for a
            photograph that was shrunk to 640 pixels as it was read.

    Examples:
        >>> from qfr.studies import datasets
        >>> people = datasets.faces(people=2)
        >>> people.labels[0], people.images[0].shape
        ('p1', (25, 25))
    """

    images: list[np.ndarray]
    labels: list[str]
    paths: list[Path]
    scales: list[float] = field(default_factory=list)


@explicit
def read_faces(folder: PathLike, *, labels: PathLike | None = None) -> FaceSet:
    """The faces in a folder.

    Each sub-folder is a person. If there are none, each file is, and numbered files such as
    alice_1.jpg and alice_2.jpg are one person. Files that are not pictures are skipped with a
    SkippedFileWarning. A file that is named as a picture and cannot be read is an error.

    Args:
        folder: Where the pictures are.
        labels: A table that says whose each is instead: a column of file names, relative to
            `folder`, and a column of people.

    Returns:
        The pictures, their labels and their files.

    Examples:
        >>> from pathlib import Path
        >>> import numpy as np
        >>> from qfr.faces import read_faces
        >>> Path("faces").mkdir()
        >>> for name in ("alice_1", "alice_2", "bob"):
        ...     np.save(f"faces/{name}", np.eye(4))
        >>> read_faces("faces").labels
        ['alice', 'alice', 'bob']
    """
    faces = FaceSet([], [], [])
    if labels is not None:
        for path, label in _read_labels(Path(folder), labels).items():
            add_picture(faces, path, label, read_image(path))
        return faces
    entries = folder_entries(folder)
    for person in filter(Path.is_dir, entries):
        before = len(faces.images)
        for path in filter(is_picture, files_under(person)):
            add_picture(faces, path, person.name, read_image(path))
        if len(faces.images) == before:
            skip(person, "it holds no pictures")
    by_folder = bool(faces.images)
    for path in entries:
        if path.is_dir():
            continue
        if by_folder:
            skip(path, "it is in no person's folder")
        elif is_picture(path):
            add_picture(faces, path, path.stem, read_image(path))
    if not faces.images:
        raise InputError(f"{folder}: the folder holds no pictures")
    if by_folder:
        return faces
    return replace(faces, labels=_people_from_file_names(faces.labels))


def add_picture(faces: FaceSet, path: Path, label: str, picture: np.ndarray) -> None:
    """Add a file's picture, at a size that is cheap to keep. Photon counts stay as they are."""
    with about(path):
        as_picture(picture, "the picture", lit=True)  # refuses one that is unfit, by its file
    scale = max(picture.shape) / _MAX_KEPT_SIDE
    if scale > 1 and not counted_photons(picture, None):
        picture = resize(picture, *(max(round(side / scale), 1) for side in picture.shape))
    else:
        scale = 1.0
    faces.images.append(picture)
    faces.labels.append(shown_name(label))
    faces.paths.append(path)
    faces.scales.append(scale)


def _people_from_file_names(stems: list[str]) -> list[str]:
    """Each file's person: its name less a trailing number, if that gives anybody several files."""
    names = [_without_number(stem) for stem in stems]
    # Files such as face1 and face2, with one name and no separator, are different people.
    if len(set(names)) == 1 and not any(map(_SEPARATE_NUMBER.search, stems)):
        return stems
    file_counts = Counter(name for name in names if not _NOT_NAMES.fullmatch(name))
    if max(file_counts.values(), default=0) < 2:
        return stems
    return [name if name in file_counts else stem for name, stem in zip(names, stems, strict=True)]


def _without_number(stem: str) -> str:
    numbered = _NUMBERED.fullmatch(stem)
    return numbered[1] if numbered else stem


def _read_labels(folder: Path, table: PathLike) -> dict[Path, str]:
    """The files that a table lists, each with its person. The folder's others get a warning."""
    files = set(files_under(folder)) - {Path(table)}
    has_header, rows = read_list(table, _COLUMNS)
    listed: dict[Path, str] = {}
    for row in rows:
        with about(f"{table}, line {row.line}"):
            cells = [cell.strip() for cell in row.cells]
            if len(cells) != 2 or not all(cells):
                raise InputError("needs a file and a person; name those columns file and label")
            file, person = cells
            path, other_path = (folder / cell.replace("\\", "/") for cell in cells)
            if not has_header and not path.is_file():
                if other_path.is_file():  # the person comes first
                    file, person, path = person, file, other_path
                elif row is rows[0] and not path.suffix and not other_path.suffix:
                    continue  # a header in words that `_COLUMNS` does not know
            if not path.is_file():
                raise InputError(f"there is no file {path}")
            if listed.setdefault(path, person) != person:
                raise InputError(f"{file} is listed for two people")
    if not listed:
        raise InputError(f"{table}: lists no pictures")
    for path in sorted(files - set(listed)):
        skip(path, f"it is not in {table}")
    return listed
