"""Finding the pictures in a folder."""

import re
from pathlib import Path

from qfr.errors import InputError
from qfr.io.files import PathLike, folder_entries, skip
from qfr.io.pictures.decoding import NotAPictureError
from qfr.io.pictures.reader import read_image

_PICTURE_SUFFIX = re.compile(r"\.(png|jpe?g|jp2|tiff?|p[bgpn]m|bmp|gif|webp|hei[cf]|npy)", re.I)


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
    """Whether a file is named as a picture, or reads as one. If neither, it is reported skipped."""
    try:
        if not _PICTURE_SUFFIX.fullmatch(path.suffix):
            read_image(path)
    except NotAPictureError:
        skip(path, "it is not a picture")
        return False
    return True
