"""Data for studies and notebooks: a folder, a set under QFR_DATA, or a bundled stand-in."""

import os
import warnings
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from qfr._util.validation import as_count, as_number
from qfr.circuits.operators.base import MAX_SIZE
from qfr.errors import InputError, SkippedFileWarning
from qfr.imaging import bucket_signals, hadamard_patterns, read_image, resize
from qfr.imaging.pictures import as_grey
from qfr.io.arrays import read_matrix
from qfr.io.files import PathLike

if TYPE_CHECKING:
    from qfr.faces import FaceSet

__all__ = [
    "best",
    "conflicts",
    "faces",
    "hadamard_scan",
    "keypoints",
    "matrix",
    "photographs",
    "picture",
    "sized",
]

T = TypeVar("T")
#: Stands for scikit-image's pictures, or generated data, which need no download.
BUNDLED = "bundled"
#: Maps rows of (x, y) in one view of a scene to the same points in another.
Truth = Callable[[np.ndarray], np.ndarray]


def find(name: PathLike, folder: PathLike = ".") -> Path | None:
    """The file or folder `name`, looked for in `folder` and then under QFR_DATA; else None."""
    folders = [folder]
    if data_folder := os.environ.get("QFR_DATA"):
        folders.append(data_folder)
    paths = [Path(one) / Path(name).expanduser() for one in folders]
    return next((path.resolve() for path in paths if path.exists()), None)


def require(name: PathLike) -> Path:
    """The same as `find`, but it is an error if there is no such file or folder."""
    if (path := find(name)) is None:
        raise InputError(f"the data set {str(name)!r} is no file or folder, here or under QFR_DATA")
    return path


def best(name: str) -> str:
    """Choose a data set if it is at hand, and otherwise the bundled stand-in.

    Args:
        name: A path, or a name under QFR_DATA.

    Returns:
        That name, or "bundled".

    Examples:
        >>> best("no-such-set")
        'bundled'
    """
    return name if find(name) else BUNDLED


def sized(full: T, small: T) -> T:
    """Choose a notebook's quicker setting if the environment variable QFR_SMALL is 1.

    Args:
        full: The usual setting.
        small: A quicker one.

    Returns:
        One of the two.

    Examples:
        >>> from unittest.mock import patch
        >>> with patch.dict("os.environ", QFR_SMALL="1"):
        ...     sized(1000, 10)
        10
        >>> with patch.dict("os.environ", QFR_SMALL="0"):
        ...     sized(1000, 10)
        1000
    """
    return small if os.environ.get("QFR_SMALL", "0") not in ("", "0") else full


def faces(name: PathLike = BUNDLED, people: int | None = None) -> "FaceSet":
    """The faces in a folder.

    The bundled faces are one picture each of 100 people, listed twice. A probe is then a ghost
    image of the enrolled picture itself, as in the paper, which is far easier than a new picture.

    Args:
        name: A path, a name under QFR_DATA, or "bundled".
        people: Keep only the first so many.

    Returns:
        The pictures, with their labels and paths.

    Examples:
        >>> faces(people=2).labels
        ['p1', 'p1', 'p2', 'p2']
    """
    from qfr.faces import FaceSet, read_faces

    if name == BUNDLED:
        from skimage.data import lfw_subset

        twice = np.repeat(lfw_subset()[:100], 2, axis=0)  # the later pictures show no face
        labels = [f"p{index // 2 + 1}" for index in range(len(twice))]
        found = FaceSet(list(twice), labels, [])
    else:
        with warnings.catch_warnings(action="ignore", category=SkippedFileWarning):
            found = read_faces(require(name))
    everyone = list(dict.fromkeys(found.labels))
    count = len(everyone) if people is None else as_count(people, "people", 2, len(everyone))
    chosen = np.flatnonzero(np.isin(found.labels, everyone[:count]))
    images, labels = [found.images[i] for i in chosen], [found.labels[i] for i in chosen]
    if not found.paths:
        return FaceSet(images, labels, [])
    paths, scales = [found.paths[i] for i in chosen], [found.scales[i] for i in chosen]
    return FaceSet(images, labels, paths, scales)


def picture(name: PathLike = BUNDLED, size: int | None = None) -> np.ndarray:
    """A picture file, or a bundled portrait.

    Args:
        name: A path, a name under QFR_DATA, or "bundled".
        size: Resample its longer side to this many pixels.

    Returns:
        Grey levels from 0 to 1.

    Examples:
        >>> picture(size=32).shape
        (32, 32)
    """
    image = _portrait().copy() if name == BUNDLED else read_image(require(name))
    if size is None:
        return image
    scale = as_count(size, "size", 2, 8192) / max(image.shape)
    height, width = (max(1, round(side * scale)) for side in image.shape)
    return np.minimum(resize(image, height, width), 1)


def photographs(name: PathLike = BUNDLED, pair: int = 2) -> tuple[np.ndarray, np.ndarray, Truth]:
    """Two views of a scene, with the truth about which points correspond.

    Args:
        name: A folder laid out as Oxford's scenes are, or "bundled".
        pair: The second view, from 2 (near) to 6.

    Returns:
        The two pictures, and a function from rows of (x, y) in the first to those in the second.

    Examples:
        >>> first, second, truth = photographs(pair=3)
        >>> truth([[256, 256]]).round()
        array([[256., 256.]])
    """
    from skimage.transform import ProjectiveTransform, warp

    pair = as_count(pair, "pair", 2, 6)
    if name != BUNDLED:
        folder = require(name)
        truth = ProjectiveTransform(read_matrix(folder / f"H1to{pair}p"))
        return read_image(folder / "img1.png"), read_image(folder / f"img{pair}.png"), truth
    # The second view is turned, shrunk and slanted about the centre, the more so for a later pair.
    first, angle, slant = picture(), 0.15 * (pair - 1), 3e-4 * (pair - 1)
    centre = np.array([[1, 0, 256], [0, 1, 256], [0, 0, 1]])  # the portrait is 512x512
    cos, sin = 0.85 * np.cos(angle), 0.85 * np.sin(angle)
    view = np.array([[cos, -sin, 0], [sin, cos, 0], [slant, 0, 1]])
    truth = ProjectiveTransform(centre @ view @ np.linalg.inv(centre))
    return first, warp(first, truth.inverse), truth


def keypoints(name: PathLike = BUNDLED, size: int = 10, jitter: float = 0.08) -> list[np.ndarray]:
    """Point sets in which row i is always the same part.

    Args:
        name: A folder of keypoint files, or "bundled" for 30 stretched copies of random points.
        size: How many points a bundled set has.
        jitter: How far they move, which is three times as far across as up and down.

    Returns:
        An array for each set, with a row for each point.

    Examples:
        >>> keypoints(size=6)[0].shape
        (6, 2)
    """
    from qfr.matching.graphs import read_keypoint_folder

    if name != BUNDLED:
        with warnings.catch_warnings(action="ignore", category=SkippedFileWarning):
            return read_keypoint_folder(require(name))
    rng = np.random.default_rng(0)
    parts = rng.random((as_count(size, "size", 2, 600), 2))
    moves = jitter * rng.normal(size=(30, *parts.shape)) * [1.5, 0.5]
    return list((parts + moves) * rng.uniform(0.8, 1.2, (30, 1, 2)))


def hadamard_scan(name: PathLike = BUNDLED) -> tuple[np.ndarray, np.ndarray]:
    """A complete single-pixel scan of 32x32 pixels.

    Args:
        name: "ghost" for Scheidt's scan of a car under QFR_DATA, or "bundled" for a simulation.

    Returns:
        The patterns, and the bucket signal of each.

    Examples:
        >>> patterns, buckets = hadamard_scan()
        >>> len(patterns), len(buckets)
        (1024, 1024)
    """
    if name == BUNDLED:
        patterns = hadamard_patterns(32)
        return patterns, bucket_signals(picture(size=32), patterns, photons=1e10, seed=0)
    with np.load(require(name) / "hadamard_scheidt" / "complex_hologram.npz") as scans:
        return scans["patterns"], scans["buckets"][0, 0]


def matrix(size: int, condition: float = 4, seed: int = 0) -> np.ndarray:
    """A random positive definite matrix.

    Args:
        size: Its rows.
        condition: Its largest eigenvalue over its smallest.
        seed: Picks the matrix.

    Returns:
        A real symmetric array.

    Examples:
        >>> print(np.linalg.cond(matrix(5, condition=10)).round(6))
        10.0
    """
    rng, size = np.random.default_rng(seed), as_count(size, "size", 2, MAX_SIZE)
    exponents = np.concatenate([[0, 1], rng.random(size - 2)])
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    # The random factor avoids eigenvalues such as 1 and 4, which phase estimation reads exactly.
    values = as_number(condition, "condition", 1) ** exponents * rng.uniform(1, 2)
    product = (basis * values) @ basis.T
    return (product + product.T) / 2


def conflicts(size: int, seed: int = 0) -> np.ndarray:
    """A random graph like the conflict graph of two photographs.

    A third of its vertices are true matches, with no edge among them. Any other pair has an edge
    with probability 0.6.

    Args:
        size: Its vertices.
        seed: Picks the graph.

    Returns:
        Its adjacency matrix.

    Examples:
        >>> conflicts(12).shape
        (12, 12)
    """
    rng, size = np.random.default_rng(seed), as_count(size, "size", 2, 5000)
    edges = np.triu(rng.random((size, size)) < 0.6, 1)
    true_matches = rng.permutation(size) < size / 3
    return (edges | edges.T) & ~np.outer(true_matches, true_matches)


@lru_cache(maxsize=1)
def _portrait() -> np.ndarray:
    """The bundled picture. It is cached, as decoding it takes longer than an imaging cell."""
    from skimage.data import astronaut

    return as_grey(astronaut(), "the portrait") / 255
