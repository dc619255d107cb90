"""Data for studies and notebooks: a folder, a set under QFR_DATA, or a bundled stand-in."""

import hashlib
import os
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from qfr._util.validation import as_count, as_number
from qfr.circuits.operators import MAX_SIZE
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
Truth = Callable[[np.ndarray], np.ndarray]


def find(name: PathLike, beside: PathLike = ".") -> Path | None:
    """A file or folder, looked for at `beside` and then under QFR_DATA."""
    homes = [beside, *filter(None, [os.environ.get("QFR_DATA")])]
    places = [Path(home) / Path(name).expanduser() for home in homes]
    return next((place.resolve() for place in places if place.exists()), None)


def best(name: str) -> str:
    """`name` if that data set is at hand, and otherwise "bundled"."""
    return name if find(name) else BUNDLED


def sized(full: T, small: T) -> T:
    """`small` if the variable QFR_SMALL asks the notebooks to hurry, and otherwise `full`."""
    return small if os.environ.get("QFR_SMALL", "0") not in ("", "0") else full


def digest(path: Path) -> str:
    """A hash of the visible files at or under `path`, through symbolic links as readers go."""
    files = sorted(file for file in _files(path, ()) if file == path or file.name[0] != ".")
    parts = hashlib.sha256()
    for file in files:
        with file.open("rb") as stream:
            parts.update(hashlib.file_digest(stream, "sha256").digest())
        parts.update(os.fsencode(file.relative_to(path).as_posix()))
    return parts.hexdigest()


def located(name: PathLike) -> Path:
    """`find`, with an error for a miss."""
    if (path := find(name)) is None:
        raise InputError(f"the data set {str(name)!r} is no file or folder, here or under QFR_DATA")
    return path


def faces(name: PathLike = BUNDLED, people: int | None = None) -> "FaceSet":
    """The faces of the first `people` in a folder.

    The bundled faces are one picture each of 100 people, listed twice. A probe is then a ghost
    image of the enrolled picture itself, as in the paper, which is far easier than a new picture.
    """
    from qfr.faces import FaceSet, read_faces

    if name == BUNDLED:
        from skimage.data import lfw_subset

        labels = [f"p{index // 2 + 1}" for index in range(200)]
        found = FaceSet(list(np.repeat(lfw_subset()[:100], 2, axis=0)), labels, [])
    else:
        with warnings.catch_warnings(action="ignore", category=SkippedFileWarning):
            found = read_faces(located(name))
    everyone = list(dict.fromkeys(found.labels))
    kept = everyone[: None if people is None else as_count(people, "people", 2, len(everyone))]
    chosen = np.flatnonzero(np.isin(found.labels, kept))
    images, labels = [found.images[i] for i in chosen], [found.labels[i] for i in chosen]
    return FaceSet(images, labels, [found.paths[i] for i in chosen] if found.paths else [])


def picture(name: PathLike = BUNDLED, size: int | None = None) -> np.ndarray:
    """A picture file, or a bundled portrait, with its longer side resampled to `size`."""
    image = _portrait().copy() if name == BUNDLED else read_image(located(name))
    if size is None:
        return image
    scale = as_count(size, "size", 2, 8192) / max(image.shape)
    return np.minimum(resize(image, *(max(1, round(side * scale)) for side in image.shape)), 1)


def photographs(name: PathLike = BUNDLED, pair: int = 2) -> tuple[np.ndarray, np.ndarray, Truth]:
    """Two views of a scene, and the map from rows of (x, y) in the first to the second.

    A folder is laid out as Oxford's scenes are. `pair` is the second view, from 2 (near) to 6.
    """
    from skimage.transform import ProjectiveTransform, warp

    pair = as_count(pair, "pair", 2, 6)
    if name != BUNDLED:
        home = located(name)
        truth = ProjectiveTransform(read_matrix(home / f"H1to{pair}p"))
        return read_image(home / "img1.png"), read_image(home / f"img{pair}.png"), truth
    first, angle, slant = picture(), 0.15 * (pair - 1), 3e-4 * (pair - 1)
    centre = np.array([[1, 0, 256], [0, 1, 256], [0, 0, 1]])
    cos, sin = 0.85 * np.cos(angle), 0.85 * np.sin(angle)
    view = np.array([[cos, -sin, 0], [sin, cos, 0], [slant, 0, 1]])
    truth = ProjectiveTransform(centre @ view @ np.linalg.inv(centre))
    return first, warp(first, truth.inverse), truth


def keypoints(name: PathLike = BUNDLED, size: int = 10, jitter: float = 0.08) -> list[np.ndarray]:
    """Point sets in which row i is always the same part.

    The bundled ones are 30 stretched copies of `size` random points, which move by `jitter`, and
    three times as far across as up and down.
    """
    from qfr.matching.graphs import read_keypoint_folder

    if name != BUNDLED:
        with warnings.catch_warnings(action="ignore", category=SkippedFileWarning):
            return read_keypoint_folder(located(name))
    rng = np.random.default_rng(0)
    parts = rng.random((as_count(size, "size", 2, 600), 2))
    moves = jitter * rng.normal(size=(30, *parts.shape)) * [1.5, 0.5]
    return list((parts + moves) * rng.uniform(0.8, 1.2, (30, 1, 2)))


def hadamard_scan(name: PathLike = BUNDLED) -> tuple[np.ndarray, np.ndarray]:
    """Patterns and bucket signals: Scheidt's scan of a car in the set "ghost", or a simulation."""
    if name == BUNDLED:
        patterns = hadamard_patterns(32)
        return patterns, bucket_signals(picture(size=32), patterns, 1e10, seed=0)
    with np.load(located(name) / "hadamard_scheidt" / "complex_hologram.npz") as scans:
        return scans["patterns"], scans["buckets"][0, 0]


def matrix(size: int, condition: float = 4, seed: int = 0) -> np.ndarray:
    """A random positive definite matrix with exactly that condition number."""
    rng, size = np.random.default_rng(seed), as_count(size, "size", 2, MAX_SIZE)
    exponents = np.concatenate([[0, 1], rng.random(size - 2)])
    basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
    # The factor keeps eigenvalues off the clock's grid.
    values = as_number(condition, "condition", 1) ** exponents * rng.uniform(1, 2)
    product = (basis * values) @ basis.T
    return (product + product.T) / 2


def conflicts(size: int, seed: int = 0) -> np.ndarray:
    """A graph like a conflict graph: a third are true matches, and others clash with 60% of all."""
    rng, size = np.random.default_rng(seed), as_count(size, "size", 2, 5000)
    edges, true = np.triu(rng.random((size, size)) < 0.6, 1), rng.permutation(size) < size / 3
    return (edges | edges.T) & ~np.outer(true, true)


def _files(path: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if path.is_file():
        yield path
    elif path.is_dir() and (real := path.resolve()) not in above:
        for entry in path.iterdir():
            yield from _files(entry, (*above, real))


@lru_cache(maxsize=1)
def _portrait() -> np.ndarray:
    from skimage.data import astronaut

    return as_grey(astronaut(), "the portrait") / 255
