"""Face recognition by the log-determinant divergence."""

from qfr.faces.evaluation.splits import Evaluation, evaluate
from qfr.faces.identification import Identification
from qfr.faces.pictures.detection import find_faces
from qfr.faces.pictures.folders import FaceSet, read_faces
from qfr.faces.recognizer import FaceRecognizer
from qfr.faces.state.source import ghost_source
from qfr.faces.verification import Verification

__all__ = [
    "Evaluation",
    "FaceRecognizer",
    "FaceSet",
    "Identification",
    "Verification",
    "evaluate",
    "find_faces",
    "ghost_source",
    "read_faces",
]
