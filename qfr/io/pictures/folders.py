"""Finding the pictures in a folder."""

from contextlib import suppress
from pathlib import Path

from qfr.errors import InputError
from qfr.io.arrays import format_of
from qfr.io.containers import CONTAINERS, load_array
from qfr.io.files import PathLike, folder_entries, reading, skip
from qfr.io.pictures.decoding import NotAPictureError, Wanted, decode
from qfr.io.pictures.reader import PICTURE_SUFFIX, could_be_picture


def pictures_in(folder: PathLike) -> list[Path]:
    """The pictures in a folder and its sub-folders, in natural order. There must be some."""
    if not (paths := [path for path in files_under(folder) if is_picture(path)]):
        raise InputError(f"{folder}: the folder holds no pictures")
    return paths


def files_under(folder: PathLike) -> list[Path]:
    """The visible files of a folder and its sub-folders, in natural order."""
    entries = folder_entries(folder)
    return [file for one in entries for file in (files_under(one) if one.is_dir() else [one])]


def is_picture(path: Path) -> bool:
    """Whether a file is named as a picture, or holds one. If neither, it is reported skipped.

    A table is not taken for a picture here, as it is more likely a list that belongs to them.
    """
    if PICTURE_SUFFIX.fullmatch(path.suffix) or path.suffix.lower() == ".npy":
        return True
    with reading(path) as file:
        with suppress(NotAPictureError):
            return bool(next(decode(file, Wanted())))
        with suppress(InputError):
            kind = format_of(file)
            if kind in CONTAINERS and could_be_picture(
                load_array(file, kind, None, could_be_picture)[0].shape
            ):
                return True
    skip(path, "it is not a picture")
    return False
