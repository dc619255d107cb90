"""The gallery's file: an .npz archive of plain arrays and a JSON header. Nothing is unpickled.

The header's "settings" are the recognizer's parameters as the user gave them, and "chosen" those
that enrolment settled on. The other keys are the attributes that `Gallery` and its model describe.
"""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from qfr.checks import MAX_ERROR, Check, Checks
from qfr.faces.gallery import Gallery, Model
from qfr.faces.matrix.descriptors import RIDGES, Descriptor
from qfr.faces.matrix.model import PER_MATRIX, MatrixModel, MatrixSettings
from qfr.faces.pictures.detection import USUAL_ASPECT
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.state.model import StateModel
from qfr.faces.state.reduced import RANK, ReducedModel
from qfr.faces.state.rows import Settings
from qfr.faces.state.twin import Eigenbases, Spectral
from qfr.faces.state.whitening import ReducedSettings, Whitening
from qfr.faces.strangers.rule import Rule
from qfr.io.archive import read_arrays, write_arrays
from qfr.io.files import PathLike
from qfr.result import jsonable, relative_error, worst_error

FORMAT = "qfr-gallery"
VERSION = 3
_DESCRIPTOR_ARRAYS = ("origin", "projection", "faces")
Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def save_gallery(path: PathLike, gallery: Gallery, settings: dict[str, Any]) -> None:
    """Write a gallery and the recognizer's settings, atomically."""
    model = gallery.model
    header = {
        # JSON has no infinity.
        "settings": {
            name: "inf" if value == math.inf else value for name, value in settings.items()
        },
        "classes": gallery.people,
        "descriptor": model.kind,
        "chosen": asdict(model.settings),
        "checks": gallery.checks.summary(),
        "calibration": _rule_to_json(*gallery.calibration) if gallery.calibration else None,
        "rules": [_rule_to_json(*pair) for pair in gallery.rules.items()],
        "format_2_rules": gallery.format_2_rules,
    }
    header |= {name: getattr(gallery, name) for name in ("founders", "aspect", "classical")}
    arrays: dict[str, Any] = {"pictures": gallery.intensities, "picture_owners": gallery.owners}
    if isinstance(model, MatrixModel):
        header["tolerance"] = model.tolerance
        arrays |= {name: getattr(model.descriptor, name) for name in _DESCRIPTOR_ARRAYS}
        arrays |= {name: getattr(model, name) for name in PER_MATRIX}
    elif isinstance(model, ReducedModel):
        arrays |= model.whitening._asdict() | model.spectral._asdict()
        arrays["spectra"], arrays["eigenvectors"] = model.eigenbases
    else:
        arrays["shared"] = model.shared
        if model.spectral is not None:
            arrays |= {"spectra": model.spectra} | model.spectral._asdict()
        if model.eigenvectors is not None:
            arrays["eigenvectors"] = model.eigenvectors
    write_arrays(path, FORMAT, VERSION, jsonable(header), arrays, compress=False)


def load_gallery(path: PathLike) -> tuple[Gallery, dict[str, Any]]:
    """A gallery of any released format, and the recognizer's settings."""
    with read_arrays(path, FORMAT, VERSION) as (header, arrays):
        return _parse(header, arrays)


def _parse(header: Header, arrays: Arrays) -> tuple[Gallery, dict[str, Any]]:
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("not finite")
    if header["version"] == 1:
        _upgrade_from_1(header, arrays)
    if header["version"] <= 2:
        _upgrade_from_2(header)
    gallery = Gallery(
        people=np.array(header["classes"]),
        model=_model(header, arrays),
        intensities=arrays["pictures"],
        owners=arrays["picture_owners"],
        founders=int(header["founders"]),
        aspect=float(header["aspect"]),
        classical=bool(header["classical"]),
        checks=Checks.from_summary(header["checks"]),
        calibration=_rule_from_json(*header["calibration"]) if header["calibration"] else None,
        rules=dict(_rule_from_json(*pair) for pair in header["rules"]),
        format_2_rules=bool(header["format_2_rules"]),
    )
    _require_consistent(gallery)
    settings = dict(header["settings"])
    return gallery, {
        name: math.inf if value == "inf" else value for name, value in settings.items()
    }


def _model(header: Header, arrays: Arrays) -> Model:
    pictures, owners = arrays["pictures"], arrays["picture_owners"]
    if header["descriptor"] == "state":
        found = Settings(**header["chosen"]), pictures, owners, arrays["shared"]
        if header["classical"]:
            return StateModel(*found)
        spectral = Spectral(arrays["logdets"], arrays["traces"])
        return StateModel(*found, arrays["spectra"], spectral, arrays.get("eigenvectors"))
    if header["descriptor"] == "reduced":
        return ReducedModel(
            ReducedSettings(**header["chosen"]),
            owners,
            Whitening(*(arrays[name] for name in Whitening._fields)),
            Eigenbases(arrays["spectra"], arrays["eigenvectors"]),
            Spectral(arrays["logdets"], arrays["traces"]),
        )
    chosen = MatrixSettings(**header["chosen"])
    maps = [arrays[name] for name in _DESCRIPTOR_ARRAYS]
    descriptor = Descriptor(
        chosen.descriptor, maps[0], maps[1], maps[2], chosen.ridge, chosen.sparsity
    )
    parts = {name: arrays[name] for name in PER_MATRIX}
    tolerance = float(header["tolerance"])
    return MatrixModel(chosen, descriptor, **parts, tolerance=tolerance, pictures=len(owners))


def _rule_to_json(exposure: Exposure, rule: Rule) -> list[Header]:
    return [asdict(exposure), asdict(rule)]


def _rule_from_json(exposure: Header, rule: Header) -> tuple[Exposure, Rule]:
    # JSON has no infinity, and holds null for it.
    photons, ceiling = exposure["photons"] or math.inf, rule["ceiling"] or math.inf
    rule = {key: tuple(value) if isinstance(value, list) else value for key, value in rule.items()}
    rule["ceiling"] = ceiling
    return Exposure(photons, exposure["camera"]), Rule(**rule)


def _upgrade_from_1(header: Header, arrays: Arrays) -> None:
    """Format 1 kept no pictures and no verdict. Its inverses and determinants are checked anew."""
    descriptor, settings, templates = header["descriptor"], header["settings"], arrays["templates"]
    errors = {
        "inv": relative_error(arrays["inverses"], np.linalg.inv(templates), axis=1),
        "logdet": worst_error(arrays["logdets"], np.linalg.slogdet(templates)[1], 1),
    }
    checks = Checks(
        Check(name, "passed", error, MAX_ERROR)
        if error <= MAX_ERROR
        else Check(name, "failed", error, MAX_ERROR, reason="the stored values are wrong")
        for name, error in errors.items()
        if not header["classical"]
    )
    chosen = MatrixSettings(
        descriptor=descriptor["kind"],
        features=settings["features"],
        components=len(arrays["faces"]),
        matrix_size=templates.shape[1],
        ridge=descriptor["ridge"],
        sparsity=descriptor["sparsity"],
        photons=settings["photons"],
        seed=0,
    )
    if chosen.descriptor == "image":
        settings["matrix_size"] = None  # it was accepted there, and had no effect
    if header["classical"]:
        settings |= {"tol": None, "clock_bits": None}
    header |= {
        "descriptor": chosen.descriptor,
        "chosen": asdict(chosen),
        "checks": checks.summary(),
    }
    header |= {"founders": 0, "aspect": USUAL_ASPECT, "calibration": None, "rules": []}
    arrays |= {"pictures": np.zeros((0, len(arrays["origin"]))), "picture_owners": np.zeros(0, int)}


def _upgrade_from_2(header: Header) -> None:
    """Format 2 had no eigenvectors, so QSVT keeps its divergences, and with them its thresholds."""
    if header["descriptor"] == "state":
        header["chosen"]["solver"] = header["settings"]["solver"] = "qsvt"
    # Its rules for no camera were for another way to share the photons, and are derived anew.
    header["rules"] = [pair for pair in header["rules"] if pair[0]["camera"]]
    header["format_2_rules"] = True
    for _, rule in filter(None, [*header["rules"], header["calibration"]]):
        rule["background_factor"] = rule.pop("plain")


def _require_consistent(gallery: Gallery) -> None:
    model, everyone = gallery.model, np.arange(len(gallery.people))
    fits = gallery.intensities.shape == (len(gallery.owners), model.size**2)
    fits &= 0 <= gallery.founders <= len(gallery.owners) and gallery.aspect > 0
    fits &= np.array_equal(np.unique(model.owners), everyone) and len(everyone) > 1
    fits &= not gallery.founders or np.array_equal(np.unique(gallery.owners), everyone)
    if isinstance(model, MatrixModel):
        descriptor, count = model.descriptor, len(model.owners)
        shape = (count, *descriptor.matrices(descriptor.origin[None]).shape[1:])
        matrices = (model.templates, model.inverses, model.inverse_errors)
        fits &= descriptor.kind in RIDGES and all(array.shape == shape for array in matrices)
        fits &= model.logdets.shape == model.logdet_errors.shape == (count,)
    elif isinstance(model, ReducedModel):
        # A reduced state has four or five qubits.
        entries = model.whitening.states(model.whitening.origin[None], np.array([np.inf])).size
        fits &= gallery.founders > 0 and model.settings.ridge > 0 and entries in (2**4, 2**5)
        fits &= model.eigenbases.vectors.shape == (len(everyone), RANK, entries)
        fits &= model.eigenbases.values.shape == (len(everyone), RANK)
        fits &= np.shape(model.spectral) == (2, len(everyone))
    else:
        fits &= gallery.founders > 0 and model.settings.ridge > 0
        if model.spectra is not None and model.spectral is not None:
            # Each has a determinant and a trace: the background model, and then the people.
            fits &= np.shape(model.spectral) == (2, len(model.spectra)) == (2, len(everyone) + 1)
            if model.settings.rank is not None:
                shape = (*model.spectra.shape, (model.settings.resolution or 0) ** 2)
                fits &= model.eigenvectors is not None and model.eigenvectors.shape == shape
    if not fits:
        raise ValueError("inconsistent shapes")
