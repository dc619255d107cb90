"""What a graph matcher has learned, and its file format."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.io.files import PathLike, reading, replacing, require_version
from qfr.matching.graphs.learning import Round
from qfr.result import jsonable

FORMAT = "qfr-kbgmw"
VERSION = 1


@dataclass(frozen=True)
class SavedModel:
    """`channels` is a built-in bank's name, or the names of the families in a user's bank."""

    channels: str | list[str]
    settings: dict[str, float]
    names: tuple[str, ...]
    weights: np.ndarray
    scales: np.ndarray
    outlier_cost: float | None
    history: list[Round]


def save_model(path: PathLike, model: SavedModel) -> None:
    """Write JSON, atomically."""
    document = {"format": FORMAT, "version": VERSION} | vars(model)
    with replacing(path) as file:
        file.write(json.dumps(jsonable(document), indent=1).encode())


def load_model(path: PathLike) -> SavedModel:
    with reading(path) as file:
        try:
            return _parse(json.load(file))
        except InputError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise InputError("is not a qfr graph model, or is damaged") from error


def _parse(document: dict[str, Any]) -> SavedModel:
    require_version(document, FORMAT, VERSION)
    names = tuple(map(str, document["names"]))
    weights, scales = (np.array(document[key], float) for key in ("weights", "scales"))
    if not (weights.shape == scales.shape == (len(names),) and weights.min() >= 0 < scales.min()):
        raise ValueError("weights or scales")
    return SavedModel(
        channels=document["channels"],
        settings={key: document["settings"][key] for key in ("C", "rounds", "tol")},
        names=names,
        weights=weights,
        scales=scales,
        outlier_cost=document["outlier_cost"],
        history=[Round(*entry) for entry in document["history"]],
    )
