"""Checking the recognizer's parameters, and finding the descriptor that they mean.

Throughout, `params` is the dictionary from `FaceRecognizer.get_params`.
"""

import math
from typing import Any

from qfr._util.validation import as_choice, as_count, as_number
from qfr.errors import InputError
from qfr.execution.device import as_device, is_noisy
from qfr.faces.gallery import Gallery

# A larger picture's photon would take more than 16 qubits.
_MAX_SIZE = 256
# More than a person has rows, unless hundreds of their pictures are enrolled.
_MAX_RANK = 1024
# The largest picture whose pixels, loaded exactly, survive on a device.
_MAX_SIZE_ON_DEVICE = 4
Parameters = dict[str, Any]
# Each parameter that only some descriptors use: its default, and those descriptors.
_DESCRIPTOR_PARAMETERS = {
    "features": ("qpca", ("weights", "image")),
    "matrix_size": (None, ("weights",)),
    "sparsity": (0, ("weights", "image")),
    "poses": (None, ("state", "reduced")),
    "solver": ("eigenbasis", ("state",)),
    "rank": (None, ("state",)),
    "resolution": (None, ("state",)),
}


def validate(params: Parameters) -> None:
    """Refuse a parameter that is out of range, or that would have no effect."""
    as_count(params["size"], "size", 2, _MAX_SIZE)
    for name, least in (("n_components", 1), ("matrix_size", 2), ("shots", 1)):
        if params[name] is not None:
            as_count(params[name], name, least)
    as_choice(params["descriptor"], "descriptor", (None, "state", "reduced", "weights", "image"))
    as_choice(params["solver"], "solver", ("eigenbasis", "qsvt"))
    _validate_truncation(params)
    as_choice(params["features"], "features", ("qpca", "qica"))
    as_number(params["sparsity"], "sparsity", 0, 1)
    for name in ("photons", "ridge"):
        if params[name] is not None:
            as_number(params[name], name, above=True)
    if params["poses"] is not None:
        as_number(params["poses"], "poses")
    as_threshold(params["threshold"])
    descriptor = descriptor_for(params)
    for name, (default, descriptors) in _DESCRIPTOR_PARAMETERS.items():
        if params[name] != default and descriptor not in descriptors:
            wanted = " or ".join(f'"{one}"' for one in descriptors)
            raise InputError(f'{name} is for descriptor={wanted}, and this is "{descriptor}"')
    if descriptor == "reduced":
        as_choice(params["n_components"], 'n_components of descriptor="reduced"', (None, 16, 32))
    for name in ("tol", "clock_bits"):
        if params["classical"] and params[name] is not None:
            raise InputError(f"{name} is for circuits, and classical=True runs none; leave it None")


def _validate_truncation(params: Parameters) -> None:
    for name in ("rank", "resolution"):
        if params[name] is not None and params["solver"] == "qsvt":
            raise InputError(f'{name} is for solver="eigenbasis", as "qsvt" cuts nothing off')
    if params["rank"] is not None:
        as_count(params["rank"], "rank", 1, _MAX_RANK)
    if params["resolution"] is not None:
        side = as_count(params["resolution"], "resolution", 2, params["size"])
        if side != params["size"] and side.bit_count() > 1:
            raise InputError(f"resolution must be a power of two or the size itself, not {side}")


def as_threshold(threshold: Any) -> float | None:
    """A threshold, checked: None, infinity, or a number that is not negative."""
    if threshold in (None, math.inf):
        return threshold
    return as_number(threshold, "threshold")


def descriptor_for(params: Parameters) -> str:
    """The descriptor asked for, or else the first that takes the other parameters."""
    if params["descriptor"]:
        return str(params["descriptor"])
    if not is_noisy(params["backend"]):
        choices = ["state", "weights"]
    elif params["n_components"] is None:
        choices = ["reduced", "weights", "state"]
    else:
        choices = ["weights", "state"]
    for name, (default, descriptors) in _DESCRIPTOR_PARAMETERS.items():
        if params[name] != default:
            choices = [one for one in choices if one in descriptors]
    # If the parameters conflict, `validate` names the one that "weights" does not take.
    return choices[0] if choices else "weights"


def can_run(params: Parameters, gallery: Gallery) -> bool:
    """Whether the backend runs the gallery as it is, or needs it enrolled anew as "reduced"."""
    if not is_noisy(params["backend"]):
        return True
    if gallery.classical and not params["classical"]:
        return False
    if gallery.descriptor == "reduced":
        return True
    small = gallery.size <= _MAX_SIZE_ON_DEVICE
    if descriptor_for(params) != gallery.descriptor:
        # A small "weights" gallery was made for a device, though it may not name its descriptor.
        return small and gallery.descriptor == "weights"
    # A plain noise model runs circuits of any size. A device or its fake runs large ones only
    # if the user set `force`.
    device = as_device(params["backend"])
    if small or device.force:
        return True
    return not (device.remote or device.compiler().calibrated)
