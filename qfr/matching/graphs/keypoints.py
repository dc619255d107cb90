"""Keypoint files, and training pairs from keypoints that are listed in one order."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from qfr._util.validation import as_array, as_seed
from qfr.errors import InputError, about
from qfr.io.arrays import is_npy, read_matrix, read_text
from qfr.io.files import PathLike, folder_entries, reading, skip
from qfr.io.text_tables import named_columns, numbers_in, split_rows

_SUFFIXES = ("", ".mat", ".npy", ".csv", ".tsv", ".txt", ".dat")
_HEADER = [rf"(\w+[ _.])?{axis}([ _].*)?" for axis in "xy"]


def read_keypoints(path: PathLike) -> np.ndarray:
    """(n, 2) points from a table, .npy or .mat file that holds n rows of x and y, or two rows.

    If a header names the columns x and y, they may be in any order among others.
    """
    points = _read_mat(path) if Path(path).suffix.lower() == ".mat" else _read_table(path)
    with about(path):
        points = as_array(points, "the keypoints", real=True)
        if points.ndim != 2 or 2 not in points.shape:
            raise InputError(f"keypoints need two columns, x and y, not shape {points.shape}")
    return points if points.shape[1] == 2 else points.T


def read_keypoint_folder(folder: PathLike) -> list[np.ndarray]:
    """The keypoint files of a folder in natural order, skipping those with an unusual count."""
    found = {}
    for path in folder_entries(folder):
        notes = path.stem.lower() in ("readme", "license", "source")
        if path.is_file() and path.suffix.lower() in _SUFFIXES and not notes:
            found[path] = read_keypoints(path)
        else:
            skip(path, "it is not a keypoint file")
    if len(found) < 2:
        raise InputError(f"{folder}: the folder holds fewer than two keypoint files")
    usual = Counter(map(len, found.values())).most_common(1)[0][0]
    for path, points in found.items():
        if len(points) != usual:
            skip(path, f"it has {len(points)} keypoints, and most have {usual}")
    return [points for points in found.values() if len(points) == usual]


def shuffled_pairs(
    graphs: Sequence[np.ndarray],
    indices: Iterable[tuple[int, int]] | None = None,
    *,
    most: int | None = None,
    seed: int | None = None,
) -> tuple[list[tuple[np.ndarray, np.ndarray]], list[np.ndarray]]:
    """Pairs and their matchings, from point sets in which row i is always the same part.

    The second of each pair is shuffled, so that a matcher cannot gain from the order. `indices`
    are the pairs to make, all by default, of which `most` are drawn at random.
    """
    rng = np.random.default_rng(as_seed(seed))
    chosen = list(combinations(range(len(graphs)), 2) if indices is None else indices)
    if most is not None and len(chosen) > most:
        chosen = [chosen[i] for i in np.sort(rng.choice(len(chosen), most, replace=False))]
    orders = [rng.permutation(len(graphs[j])) for _, j in chosen]
    pairs = [(graphs[i], graphs[j][order]) for (i, j), order in zip(chosen, orders, strict=True)]
    return pairs, [np.argsort(order) for order in orders]


def _read_table(path: PathLike) -> np.ndarray:
    with reading(path) as file:
        if not is_npy(file):
            return numbers_in(list(named_columns(split_rows(read_text(file)), _HEADER)[1]))
    return read_matrix(path)


def _read_mat(path: PathLike) -> np.ndarray:
    with reading(path) as file:
        try:
            variables = loadmat(file)
        except (
            MatReadError,
            ValueError,
            OSError,
            LookupError,
            TypeError,
            zlib.error,
            NotImplementedError,
        ) as error:
            raise InputError("is damaged, or not a MATLAB file of version 7 or older") from error
        arrays = [value for value in variables.values() if np.ndim(value) == 2 and 2 in value.shape]
        if len(arrays) != 1:
            raise InputError(f"holds {len(arrays)} arrays that could be keypoints; it needs one")
        return arrays[0]
