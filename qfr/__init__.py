"""Quantum image recognition on Qiskit and Aer, with every result checked classically."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qfr._util.versions import __version__ as __version__
from qfr.errors import BackendError, CheckWarning, InputError, PendingError, RefusedError

if TYPE_CHECKING:
    from qfr.execution import Device, estimate, export, one_run, submit
    from qfr.faces.recognizer import FaceRecognizer
    from qfr.imaging import ghost_image, read_image
    from qfr.linalg import det, divergence, eigh, encode, inv, logdet, solve, trace
    from qfr.linalg.qica import QICA
    from qfr.linalg.qpca import QPCA
    from qfr.matching import match_images
    from qfr.matching.graphs import KBGMw
    from qfr.optimize import QaoaObjective, independent_set, solve_qubo
    from qfr.optimize.assignment import solve_qap
    from qfr.result import Result
    from qfr.studies.resources import resources
    from qfr.studies.study import study

# Qiskit and scikit-learn take a second each to import, so names load on first use.
_HOMES = {
    "qfr.result": ["Result"],
    "qfr.execution": ["Device", "estimate", "export", "one_run", "submit"],
    "qfr.imaging": ["ghost_image", "read_image"],
    "qfr.linalg": ["det", "divergence", "eigh", "encode", "inv", "logdet", "solve", "trace"],
    "qfr.linalg.qpca": ["QPCA"],
    "qfr.linalg.qica": ["QICA"],
    "qfr.optimize": ["QaoaObjective", "independent_set", "solve_qubo"],
    "qfr.matching": ["match_images"],
    "qfr.optimize.assignment": ["solve_qap"],
    "qfr.matching.graphs": ["KBGMw"],
    "qfr.studies.study": ["study"],
    "qfr.studies.resources": ["resources"],
    "qfr.faces.recognizer": ["FaceRecognizer"],
}
_PACKAGES = [
    "circuits",
    "execution",
    "faces",
    "imaging",
    "linalg",
    "matching",
    "optimize",
    "studies",
    "testing",
]

__all__ = [
    "QICA",
    "QPCA",
    "BackendError",
    "CheckWarning",
    "Device",
    "FaceRecognizer",
    "InputError",
    "KBGMw",
    "PendingError",
    "QaoaObjective",
    "RefusedError",
    "Result",
    "det",
    "divergence",
    "eigh",
    "encode",
    "estimate",
    "export",
    "ghost_image",
    "independent_set",
    "inv",
    "logdet",
    "match_images",
    "one_run",
    "read_image",
    "resources",
    "solve",
    "solve_qap",
    "solve_qubo",
    "study",
    "submit",
    "trace",
]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"qfr.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'qfr' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
