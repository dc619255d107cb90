"""Checking the recognizer's parameters, and filling in those that were left open."""

import math
from typing import Any

import numpy as np

from qfr._util.validation import as_choice, as_count, as_number, qubits_for
from qfr.errors import InputError
from qfr.execution.device import as_device, is_noisy
from qfr.execution.runner import ON_DEVICE, Readout
from qfr.faces.gallery import Gallery
from qfr.faces.matrix.descriptors import RIDGES
from qfr.faces.matrix.model import MatrixSettings
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.state.choosing import choose, choose_reduced
from qfr.faces.state.model import counting_ridge
from qfr.faces.state.rows import LOOSE, Settings
from qfr.faces.state.whitening import ReducedSettings

MAX_SIDE = 256
# More than a person has rows, unless hundreds of their pictures are enrolled.
MAX_RANK = 1024
Parameters = dict[str, Any]
# Each parameter that only some descriptors use: its default, and those descriptors.
_PARTICULAR = {
    "features": ("qpca", ("weights", "image")),
    "matrix_size": (None, ("weights",)),
    "sparsity": (0, ("weights", "image")),
    "poses": (None, ("state", "reduced")),
    "solver": ("eigenbasis", ("state",)),
    "rank": (None, ("state",)),
    "resolution": (None, ("state",)),
}
# From counts, each further direction takes tomography of its own, and is the less accurate.
_COUNTED_COMPONENTS, _COUNTED_RANK = 2, 8
# The largest picture whose pixels, loaded exactly, survive on a device.
_MAX_SIZE_ON_DEVICE = 4


def validate(given: Parameters) -> None:
    """Refuse a parameter that is out of range, or that would have no effect."""
    as_count(given["size"], "size", 2, MAX_SIDE)
    for name, least in (("n_components", 1), ("matrix_size", 2), ("shots", 1)):
        if given[name] is not None:
            as_count(given[name], name, least)
    as_choice(given["descriptor"], "descriptor", (None, "state", "reduced", *RIDGES))
    as_choice(given["solver"], "solver", ("eigenbasis", "qsvt"))
    _validate_truncation(given)
    as_choice(given["features"], "features", ("qpca", "qica"))
    as_number(given["sparsity"], "sparsity", 0, 1)
    for name in ("photons", "ridge", "poses"):
        if given[name] is not None:
            as_number(given[name], name, above=name != "poses")
    as_threshold(given["threshold"])
    descriptor = descriptor_for(given)
    for name, (default, takers) in _PARTICULAR.items():
        if given[name] != default and descriptor not in takers:
            wanted = " or ".join(f'"{one}"' for one in takers)
            raise InputError(f'{name} is for descriptor={wanted}, and this is "{descriptor}"')
    if descriptor == "reduced":
        as_choice(given["n_components"], 'n_components of descriptor="reduced"', (None, 16, 32))
    for name in ("tol", "clock_bits"):
        if given["classical"] and given[name] is not None:
            raise InputError(f"{name} is for circuits, and classical=True runs none; leave it None")


def _validate_truncation(given: Parameters) -> None:
    for name in ("rank", "resolution"):
        if given[name] is not None and given["solver"] == "qsvt":
            raise InputError(f'{name} is for solver="eigenbasis", as "qsvt" cuts nothing off')
    if given["rank"] is not None:
        as_count(given["rank"], "rank", 1, MAX_RANK)
    if given["resolution"] is not None:
        side = as_count(given["resolution"], "resolution", 2, given["size"])
        if side != given["size"] and side.bit_count() > 1:
            raise InputError(f"resolution must be a power of two or the size itself, not {side}")


def as_threshold(threshold: Any) -> float | None:
    return threshold if threshold in (None, math.inf) else as_number(threshold, "threshold")


def descriptor_for(given: Parameters) -> str:
    """The descriptor asked for, or else the first that takes the other parameters."""
    if given["descriptor"]:
        return str(given["descriptor"])
    if not is_noisy(given["backend"]):
        choices = ["state", "weights"]
    elif given["n_components"] is None:
        choices = ["reduced", "weights", "state"]
    else:
        choices = ["weights", "state"]
    changed = [takers for name, (default, takers) in _PARTICULAR.items() if given[name] != default]
    suited = (one for one in choices if all(one in takers for takers in changed))
    return next(suited, "weights")


def can_run(given: Parameters, gallery: Gallery) -> bool:
    """Whether the backend runs the gallery as it is, or needs it enrolled anew as "reduced"."""
    if not is_noisy(given["backend"]):
        return True
    if gallery.classical and not given["classical"]:
        return False
    model = gallery.model
    if model.kind == "reduced":
        return True
    small = model.size <= _MAX_SIZE_ON_DEVICE
    if descriptor_for(given) != model.kind:
        # A small "weights" gallery was made for a device, though it may not name its descriptor.
        return small and model.kind == "weights"
    device = as_device(given["backend"])
    return small or device.force or not (device.remote or device.compiler().calibrated)


def settings_for(
    given: Parameters, intensities: np.ndarray, labels: np.ndarray, seed: int
) -> Settings | ReducedSettings | MatrixSettings:
    """What a gallery of these pictures is made with."""
    descriptor, photons = descriptor_for(given), given["photons"]
    components = None if given["n_components"] is None else int(given["n_components"])
    owners = np.unique(labels, return_inverse=True)[1]
    if descriptor == "reduced":
        asked = {"ridge": given["ridge"], "poses": given["poses"], "photons": photons}
        asked["qubits"] = None if components is None else qubits_for(components)
        return choose_reduced(intensities, owners, _without_none(asked))
    if descriptor != "state":
        count, side, ridge = 64, 32, RIDGES[descriptor]
        if is_noisy(given["backend"]):
            count, side = ON_DEVICE.face_components, ON_DEVICE.face_matrix_size
            ridge = ON_DEVICE.face_ridge
        sizes = components or count, int(given["matrix_size"] or side), given["ridge"] or ridge
        return MatrixSettings(
            descriptor, given["features"], *sizes, given["sparsity"], photons, seed
        )
    fixed: dict[str, Any] = {"photons": photons, "solver": given["solver"]}
    max_rank = math.inf
    if shots := Readout(given["backend"], given["shots"]).shots:
        ridge, max_rank = LOOSE.ridge + counting_ridge(shots), _COUNTED_RANK
        fixed |= {"components": _COUNTED_COMPONENTS, "views": 1, "ridge": ridge}
    asked = {"components": components, "ridge": given["ridge"], "poses": given["poses"]}
    asked |= {name: int(given[name]) for name in ("rank", "resolution") if given[name]}
    return choose(intensities, owners, Exposure.of(photons), fixed | _without_none(asked), max_rank)


def _without_none(values: Parameters) -> Parameters:
    return {name: value for name, value in values.items() if value is not None}
