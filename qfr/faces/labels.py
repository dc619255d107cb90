"""People's labels, which may be names or numbers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from qfr.errors import InputError

#: The answer for a probe that gets no name.
UNKNOWN = "unknown"


def as_labels(labels: ArrayLike, count: int) -> np.ndarray:
    """One name or number for each of `count` pictures. Numbers among names become names."""
    array = np.array(np.asarray(labels, dtype=object).tolist())
    if array.shape != (count,):
        raise InputError(f"there are {count} pictures, and labels of shape {array.shape}")
    if array.dtype.kind not in "biufU" or (array.dtype.kind == "f" and np.isnan(array).any()):
        raise InputError("labels must be names or numbers, with none missing")
    return array


def indices_of(labels: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Each label's index in `people`, or -1. The number 7 and the name "7" are one person."""
    indices: dict[Any, int] = {str(person): index for index, person in enumerate(people.tolist())}
    indices |= {person: index for index, person in enumerate(people.tolist())}
    keys = [label if label in indices else str(label) for label in labels.tolist()]
    return np.array([indices.get(key, -1) for key in keys], int)


def enrolled_indices(labels: ArrayLike, count: int, people: np.ndarray) -> np.ndarray:
    """The index in `people` of each of `count` labels, refusing one that is nobody's."""
    labels = as_labels(labels, count)
    indices = indices_of(labels, people)
    if (indices < 0).any():
        some = ", ".join(map(str, people[:8]))
        if len(people) > 8:
            some += ", ..."
        missing = labels[indices < 0][0].item()
        raise InputError(f"nobody called {missing!r} is enrolled, only {some}")
    return indices
