"""Face recognition by the log-determinant divergence."""

from qfr.faces.detection import find_faces
from qfr.faces.evaluation import Evaluation, evaluate
from qfr.faces.folders import FaceSet, read_faces
from qfr.faces.identification import Identification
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
