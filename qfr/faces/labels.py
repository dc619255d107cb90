"""People's labels, which may be names or numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr.errors import InputError


def as_labels(labels: ArrayLike, count: int) -> np.ndarray:
    """One name or number for each of `count` pictures. Numbers among names become names."""
    array = np.array(np.asarray(labels, dtype=object).tolist())
    if array.shape != (count,):
        raise InputError(f"there are {count} pictures, and labels of shape {array.shape}")
    if array.dtype.kind not in "biufU" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise InputError("labels must be names or numbers, with none missing")
    return array


def places(labels: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Each label's index in `people`, or -1. The number 7 and the name "7" are one person."""
    index: dict[Any, int] = {str(one): place for place, one in enumerate(people.tolist())}
    index |= {one: place for place, one in enumerate(people.tolist())}
    return np.array([index.get(one, index.get(str(one), -1)) for one in labels.tolist()], int)


def enrolled_places(labels: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The same, refusing a label that is nobody's."""
    found = places(labels, people)
    if (found < 0).any():
        some = ", ".join(map(str, people[:8]))
        if len(people) > 8:
            some += ", ..."
        raise InputError(f"nobody called {labels[found < 0][0].item()!r} is enrolled, only {some}")
    return found
