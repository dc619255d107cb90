"""The gallery's file: an .npz archive of plain arrays and a JSON header. Nothing is unpickled.

The header's "settings" are the recognizer's parameters as the user gave them, and "chosen" those
that enrolment settled on. "classes" and "founders" are the `Gallery`'s `people` and
`initial_count`. The other keys are the attributes that it and its model describe.
While a file is read, a ValueError or a missing key makes `read_arrays` report it as damaged.
"""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from qfr.checks import MAX_ERROR, Check, Checks
from qfr.faces.gallery import Gallery
from qfr.faces.matrix.descriptors import RIDGES, Descriptor, MatrixSettings
from qfr.faces.matrix.model import PER_MATRIX, MatrixModel
from qfr.faces.models import Model
from qfr.faces.pictures.amplitudes import Pictures
from qfr.faces.pictures.detection import USUAL_ASPECT
from qfr.faces.pictures.exposure import Exposure
from qfr.faces.reduced.model import RANK, ReducedModel
from qfr.faces.reduced.whitening import ReducedSettings, Whitening
from qfr.faces.state.model import StateModel
from qfr.faces.state.rows import StateSettings
from qfr.faces.state.spectra import Spectra
from qfr.faces.strangers.rule import Rule
from qfr.io.archive import read_arrays, write_arrays
from qfr.io.files import PathLike
from qfr.result import jsonable, relative_error, worst_error

FORMAT = "qfr-gallery"
VERSION = 3
_DESCRIPTOR_ARRAYS = "origin", "projection", "faces"
# The file's name for each field of `Spectra`.
_SPECTRA_ARRAYS = "spectra", "eigenvectors", "logdets", "traces"
Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def save_gallery(path: PathLike, gallery: Gallery, parameters: dict[str, Any]) -> None:
    """Write a gallery and the recognizer's parameters, atomically."""
    model = gallery.model
    if parameters["threshold"] == math.inf:
        parameters = parameters | {"threshold": "inf"}  # JSON has no infinity
    header = {
        "settings": parameters,
        "classes": gallery.people,
        "founders": gallery.initial_count,
        "chosen": asdict(model.settings),
        "checks": gallery.checks.summary(),
        "calibration": _rule_to_json(*gallery.calibration) if gallery.calibration else None,
        "rules": [_rule_to_json(*pair) for pair in gallery.rules.items()],
    }
    for name in ("descriptor", "format_2_rules", "aspect", "classical"):
        header[name] = getattr(gallery, name)
    arrays = {"pictures": gallery.intensities, "picture_owners": gallery.owners}
    if isinstance(model, MatrixModel):
        header["tolerance"] = model.tolerance
        arrays |= {name: getattr(model.descriptor, name) for name in _DESCRIPTOR_ARRAYS}
        arrays |= {name: getattr(model, name) for name in PER_MATRIX}
    elif isinstance(model, ReducedModel):
        arrays |= model.whitening._asdict() | dict(zip(_SPECTRA_ARRAYS, model.spectra, strict=True))
    else:
        arrays["shared"] = model.shared
        if model.measured:
            pairs = zip(_SPECTRA_ARRAYS, model.measured, strict=True)
            arrays |= {name: array for name, array in pairs if array.size}
    write_arrays(path, FORMAT, VERSION, jsonable(header), arrays, compress=False)


def load_gallery(path: PathLike) -> tuple[Gallery, dict[str, Any]]:
    """A gallery of any released format, and the recognizer's parameters."""
    with read_arrays(path, FORMAT, VERSION) as (header, arrays):
        _require(all(np.isfinite(array).all() for array in arrays.values()))
        if header["version"] == 1:
            _upgrade_from_1(header, arrays)
        if header["version"] <= 2:
            _upgrade_from_2(header)
        pictures = Pictures(arrays["pictures"], arrays["picture_owners"])
        gallery = Gallery(
            np.array(header["classes"]),
            _read_model(header, arrays, pictures),
            *pictures,
            initial_count=int(header["founders"]),
            aspect=float(header["aspect"]),
            classical=bool(header["classical"]),
            checks=Checks.from_summary(header["checks"]),
            calibration=_rule_from_json(*header["calibration"]) if header["calibration"] else None,
            rules=dict(_rule_from_json(*pair) for pair in header["rules"]),
            format_2_rules=bool(header["format_2_rules"]),
        )
        count, pixels = len(pictures.owners), gallery.model.eigenfaces.shape[1]
        _require(pictures.intensities.shape == (count, pixels) and pixels == pictures.size**2)
        _require(0 <= gallery.initial_count <= count)
        _require(gallery.aspect > 0 and len(gallery.people) > 1)
        if gallery.has_pictures:
            _require(_covers_everyone(pictures.owners, header))
        else:
            _require(isinstance(gallery.model, MatrixModel))  # the only model of format 1
        parameters = dict(header["settings"])
    if parameters.get("threshold") == "inf":
        parameters["threshold"] = math.inf
    return gallery, parameters


def _read_model(header: Header, arrays: Arrays, pictures: Pictures) -> Model:
    if header["descriptor"] == "state":
        return _read_state_model(header, arrays, pictures)
    if header["descriptor"] == "reduced":
        return _read_reduced_model(header, arrays)
    return _read_matrix_model(header, arrays)


def _read_state_model(header: Header, arrays: Arrays, pictures: Pictures) -> StateModel:
    settings, measured = StateSettings(**header["chosen"]), None
    _require(settings.ridge > 0)
    if not header["classical"]:
        if settings.rank is None:
            arrays["eigenvectors"] = np.zeros((*arrays["spectra"].shape, 0))
        # The background model has an entry before the people's.
        count = len(header["classes"]) + 1
        measured = _read_spectra(arrays, count, entries=(settings.resolution or 0) ** 2)
    return StateModel(settings, pictures, arrays["shared"], measured)


def _read_reduced_model(header: Header, arrays: Arrays) -> ReducedModel:
    settings = ReducedSettings(**header["chosen"])
    whitening = Whitening(*(arrays[name] for name in Whitening._fields))
    entries = whitening.states(whitening.origin[None], np.array([np.inf])).size
    spectra = _read_spectra(arrays, len(header["classes"]), entries)
    _require(settings.ridge > 0 and entries in (16, 32) and spectra.values.shape[1] == RANK)
    return ReducedModel(settings, whitening, spectra)


def _read_matrix_model(header: Header, arrays: Arrays) -> MatrixModel:
    settings = MatrixSettings(**header["chosen"])
    descriptor = Descriptor(settings, *(arrays[name] for name in _DESCRIPTOR_ARRAYS))
    parts = {name: arrays[name] for name in PER_MATRIX}
    model = MatrixModel(descriptor, **parts, tolerance=float(header["tolerance"]))
    shape = len(model.owners), *descriptor.matrices(descriptor.origin[None])[0].shape
    _require(model.templates.shape == model.inverses.shape == model.inverse_errors.shape == shape)
    _require(model.logdets.shape == model.logdet_errors.shape == model.owners.shape)
    _require(settings.descriptor in RIDGES and _covers_everyone(model.owners, header))
    return model


def _read_spectra(arrays: Arrays, count: int, entries: int) -> Spectra:
    """The stored spectra, which must be of `count` matrices with eigenvectors of this length."""
    spectra = Spectra(*(arrays[name] for name in _SPECTRA_ARRAYS))
    _require(spectra.logdets.shape == spectra.traces.shape == spectra.values.shape[:-1] == (count,))
    _require(spectra.vectors.shape == (*spectra.values.shape, entries))
    return spectra


def _covers_everyone(owners: np.ndarray, header: Header) -> bool:
    return np.array_equal(np.unique(owners), range(len(header["classes"])))


def _require(consistent: bool) -> None:
    if not consistent:
        raise ValueError("the file's parts do not fit together")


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
    checks = Checks()
    for name, error in errors.items():
        if error <= MAX_ERROR:
            checks.append(Check(name, "passed", error, MAX_ERROR))
        else:
            reason = "the stored values are wrong"
            checks.append(Check(name, "failed", error, MAX_ERROR, reason=reason))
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
        settings.update(tol=None, clock_bits=None)
        checks.clear()
    header.update(descriptor=chosen.descriptor, chosen=asdict(chosen), checks=checks.summary())
    header.update(founders=0, aspect=USUAL_ASPECT, calibration=None, rules=[])
    arrays.update(pictures=np.zeros((0, len(arrays["origin"]))), picture_owners=np.zeros(0, int))


def _upgrade_from_2(header: Header) -> None:
    """Format 2 stored no eigenvectors, so its "state" galleries open with solver="qsvt".

    That gives the divergences that they had, for which their thresholds were made.
    """
    if header["descriptor"] == "state":
        header["chosen"]["solver"] = header["settings"]["solver"] = "qsvt"
    # Its rules for no camera were for another way to share the photons, and are derived anew.
    header["rules"] = [pair for pair in header["rules"] if pair[0]["camera"]]
    header["format_2_rules"] = True
    for _, rule in filter(None, [*header["rules"], header["calibration"]]):
        rule["background_factor"] = rule.pop("plain")  # its name in format 2
