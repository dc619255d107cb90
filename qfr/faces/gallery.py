"""What enrolment leaves behind, and its file format."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from qfr.errors import InputError
from qfr.faces.descriptors import RIDGES, Descriptor
from qfr.io.files import PathLike, reading, replacing, require_version
from qfr.result import jsonable

FORMAT = "qfr-gallery"
VERSION = 1
MAX_BYTES = 2**31
_DESCRIPTOR_ARRAYS = ("origin", "projection", "faces")
_ARRAYS = ("templates", "owners", "inverses", "inverse_errors", "logdets", "logdet_errors")


@dataclass(frozen=True)
class Gallery:
    """The enrolled matrices Y, each with its owner's index in `classes`, Y^-1 and log det Y.

    `tolerance` is what enrolment adds to a divergence's tolerance. `classical` says that NumPy
    made the inverses and determinants.
    """

    classes: np.ndarray
    descriptor: Descriptor
    templates: np.ndarray
    owners: np.ndarray
    inverses: np.ndarray
    inverse_errors: np.ndarray
    logdets: np.ndarray
    logdet_errors: np.ndarray
    tolerance: float
    classical: bool


def save_gallery(path: PathLike, gallery: Gallery, settings: dict[str, Any]) -> None:
    """Write an .npz archive of plain arrays and a JSON header, atomically."""
    descriptor = gallery.descriptor
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": settings,
        "classes": gallery.classes,
        "descriptor": {name: getattr(descriptor, name) for name in ("kind", "ridge", "sparsity")},
        "tolerance": gallery.tolerance,
        "classical": gallery.classical,
    }
    arrays = {name: getattr(descriptor, name) for name in _DESCRIPTOR_ARRAYS}
    arrays |= {name: getattr(gallery, name) for name in _ARRAYS}
    archive = io.BytesIO()
    np.savez_compressed(archive, header=json.dumps(jsonable(header)), **arrays)
    with replacing(path) as file:
        file.write(archive.getbuffer())


def load_gallery(path: PathLike) -> tuple[Gallery, dict[str, Any]]:
    """A gallery and the recognizer's settings. Nothing is unpickled."""
    with reading(path) as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return _parse(archive)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise InputError("is not a qfr gallery, or is damaged") from error
        except (LookupError, ValueError, TypeError) as error:
            raise InputError("is not a qfr gallery, or has missing or damaged parts") from error


def _parse(archive: Any) -> tuple[Gallery, dict[str, Any]]:
    if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
    header = json.loads(str(archive["header"]))
    require_version(header, FORMAT, VERSION)
    arrays = {name: archive[name] for name in _DESCRIPTOR_ARRAYS + _ARRAYS}
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("not finite")
    parts = {name: arrays.pop(name) for name in _DESCRIPTOR_ARRAYS}
    gallery = Gallery(
        classes=np.array(header["classes"]),
        descriptor=Descriptor(**header["descriptor"], **parts),
        tolerance=float(header["tolerance"]),
        classical=bool(header["classical"]),
        **arrays,
    )
    _require_consistent(gallery)
    return gallery, dict(header["settings"])


def _require_consistent(gallery: Gallery) -> None:
    descriptor, count = gallery.descriptor, len(gallery.owners)
    shape = (count, *descriptor.matrices(descriptor.origin[None]).shape[1:])
    matrices = (gallery.templates, gallery.inverses, gallery.inverse_errors)
    if not (
        descriptor.kind in RIDGES
        and all(array.shape == shape for array in matrices)
        and gallery.logdets.shape == gallery.logdet_errors.shape == (count,)
        and np.array_equal(np.unique(gallery.owners), np.arange(len(gallery.classes)))
    ):
        raise ValueError("inconsistent shapes")
