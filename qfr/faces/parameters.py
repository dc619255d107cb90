"""Checking the recognizer's parameters, and finding the descriptor that they mean."""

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
_PARTICULAR = {
    "features": ("qpca", ("weights", "image")),
    "matrix_size": (None, ("weights",)),
    "sparsity": (0, ("weights", "image")),
    "poses": (None, ("state", "reduced")),
    "solver": ("eigenbasis", ("state",)),
    "rank": (None, ("state",)),
    "resolution": (None, ("state",)),
}


def validate(given: Parameters) -> None:
    """Refuse a parameter that is out of range, or that would have no effect."""
    as_count(given["size"], "size", 2, _MAX_SIZE)
    for name, least in (("n_components", 1), ("matrix_size", 2), ("shots", 1)):
        if given[name] is not None:
            as_count(given[name], name, least)
    as_choice(given["descriptor"], "descriptor", (None, "state", "reduced", "weights", "image"))
    as_choice(given["solver"], "solver", ("eigenbasis", "qsvt"))
    _validate_truncation(given)
    as_choice(given["features"], "features", ("qpca", "qica"))
    as_number(given["sparsity"], "sparsity", 0, 1)
    for name, positive in (("photons", True), ("ridge", True), ("poses", False)):
        if given[name] is not None:
            as_number(given[name], name, above=positive)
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
        as_count(given["rank"], "rank", 1, _MAX_RANK)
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
    for name, (default, takers) in _PARTICULAR.items():
        if given[name] != default:
            choices = [one for one in choices if one in takers]
    return choices[0] if choices else "weights"


def can_run(given: Parameters, gallery: Gallery) -> bool:
    """Whether the backend runs the gallery as it is, or needs it enrolled anew as "reduced"."""
    if not is_noisy(given["backend"]):
        return True
    if gallery.classical and not given["classical"]:
        return False
    if gallery.descriptor == "reduced":
        return True
    small = gallery.size <= _MAX_SIZE_ON_DEVICE
    if descriptor_for(given) != gallery.descriptor:
        # A small "weights" gallery was made for a device, though it may not name its descriptor.
        return small and gallery.descriptor == "weights"
    # A plain noise model runs circuits of any size. A device or its fake must be forced to.
    device = as_device(given["backend"])
    return small or device.force or not (device.remote or device.compiler().calibrated)
