"""What a graph matcher has learned, and its file format."""

import json
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.io.files import PathLike, reading, replacing, require_version
from qfr.matching.graphs.cues import STEPS, Cues
from qfr.matching.graphs.shape_cue import Shape
from qfr.matching.graphs.svm import SvmRound
from qfr.result import jsonable

FORMAT = "qfr-kbgmw"
VERSION = 2


@dataclass(frozen=True)
class SavedModel:
    """`channels` is a built-in bank's name, or the names of the families in a user's bank."""

    channels: str | list[str]
    settings: dict[str, Any]
    names: tuple[str, ...]
    weights: np.ndarray
    scales: np.ndarray
    outlier_cost: float | None
    history: list[SvmRound]
    C: float | None
    cues: Cues


def save_model(path: PathLike, model: SavedModel) -> None:
    """Write JSON, atomically."""
    document = {"format": FORMAT, "version": VERSION} | vars(model)
    document["cues"] = asdict(model.cues)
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
    settings = {key: document["settings"][key] for key in ("C", "rounds", "tol")}
    if document["version"] == 1:
        document |= {"C": settings["C"], "cues": {"weights": {}, "shape": None}}
    else:
        settings["cues"] = bool(document["settings"]["cues"])
    return SavedModel(
        channels=document["channels"],
        settings=settings,
        names=names,
        weights=weights,
        scales=scales,
        outlier_cost=document["outlier_cost"],
        history=[SvmRound(*entry) for entry in document["history"]],
        C=document["C"],
        cues=_parse_cues(**document["cues"]),
    )


def _parse_cues(weights: dict[str, float], shape: dict[str, Any] | None) -> Cues:
    weights = {name: float(weight) for name, weight in dict(weights).items()}
    if not all(name in STEPS and 0 <= weight < np.inf for name, weight in weights.items()):
        raise ValueError("cues")
    if shape is None:
        return Cues(weights)
    examples = np.array(shape["examples"], float)
    if examples.shape[2:] != (2,) or len(examples) < 2 or not np.isfinite(examples).all():
        raise ValueError("shape")
    return Cues(weights, Shape(examples, bool(shape["upright"])))
