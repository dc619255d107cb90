"""The graph matcher's file: JSON with its settings and all that it learned."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np

from qfr.checks import Checks
from qfr.errors import InputError
from qfr.io.files import PathLike, reading, require_version, write_text
from qfr.matching.graphs.channels import Families
from qfr.matching.graphs.cues import MIN_POINTS, STEPS, Cues
from qfr.matching.graphs.objective import as_outlier_cost
from qfr.matching.graphs.shape_cue import Shape
from qfr.matching.graphs.svm import SvmIteration
from qfr.result import jsonable

if TYPE_CHECKING:
    from qfr.matching.graphs.model import KBGMw

# Version 1 has no cues, and does not store the C that was chosen.
_FORMAT, _VERSION = "qfr-kbgmw", 2


def write_model(model: KBGMw, path: PathLike) -> None:
    shape = model.cues_.shape
    stored_shape = {"examples": shape.examples, "upright": shape.upright} if shape else None
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "channels": model.channels if isinstance(model.channels, str) else list(model.channels),
        "settings": {"C": model.C, "rounds": model.rounds, "tol": model.tol, "cues": model.cues},
        "names": model.channel_names_,
        "weights": model.weights_,
        "scales": model.scales_,
        "outlier_cost": model.outlier_cost_,
        "history": model.history_,
        "C": model.C_,
        "cues": {"weights": model.cues_.weights, "shape": stored_shape},
    }
    write_text(path, json.dumps(jsonable(document), indent=1))


def read_model(model_type: type[KBGMw], path: PathLike, families: Families) -> KBGMw:
    """The model in a file of any version. `families` has the channel functions that it names."""
    with reading(path) as file:
        try:
            return _from_document(model_type, json.load(file), families)
        except InputError:
            raise
        except (ValueError, LookupError, TypeError) as error:
            raise InputError("is not a qfr graph model, or is damaged") from error


def _from_document(model_type: type[KBGMw], document: dict[str, Any], families: Families) -> KBGMw:
    """The model in a parsed file. `read_model` reports any error but an InputError as damage."""
    require_version(document, _FORMAT, _VERSION)
    settings, channels = document["settings"], document["channels"]
    if not isinstance(channels, str):
        if missing := [name for name in channels if name not in families]:
            raise InputError(f"uses the channel {missing[0]!r}; pass it in channels")
        channels = {name: families[name] for name in channels}
    model = model_type(channels, C=settings["C"], rounds=settings["rounds"], tol=settings["tol"])
    if document["version"] == 1:
        model.C_, model.cues_ = model.C, Cues()
    else:
        model.cues = bool(settings["cues"])
        model.C_, model.cues_ = document["C"], _stored_cues(**document["cues"])
    model.channel_names_ = tuple(map(str, document["names"]))
    terms = np.array([document["weights"], document["scales"]], float)
    if terms.shape != (2, len(model.channel_names_)) or not np.isfinite(terms).all():
        raise ValueError("there must be a finite weight and scale for each name")
    model.weights_, model.scales_ = terms
    if model.weights_.min() < 0 or model.scales_.min() <= 0:
        raise ValueError("a weight is negative, or a scale is not positive")
    model.outlier_cost_ = as_outlier_cost(document["outlier_cost"])
    model.history_ = [SvmIteration(*entry) for entry in document["history"]]
    model.checks_ = Checks()
    return model


def _stored_cues(weights: dict[str, float], shape: dict[str, Any] | None) -> Cues:
    """The cues of a model file. A ValueError or a TypeError means that it is damaged."""
    weights = {name: float(weight) for name, weight in dict(weights).items()}
    if not all(name in STEPS and 0 <= weight < np.inf for name, weight in weights.items()):
        raise ValueError("a cue is unknown, or its weight is negative or not finite")
    if shape is None:
        return Cues(weights)
    examples = np.array(shape["examples"], float)
    count, parts, dimensions = examples.shape
    if count < 2 or parts < MIN_POINTS or dimensions != 2 or not np.isfinite(examples).all():
        raise ValueError("the shape's examples are too few, or are not finite points in a plane")
    return Cues(weights, Shape(examples, bool(shape["upright"])))
