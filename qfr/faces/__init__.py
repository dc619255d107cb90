"""Face recognition by the log-determinant divergence."""

from qfr.faces.evaluation import Evaluation, evaluate
from qfr.faces.folders import FaceSet, read_faces
from qfr.faces.identification import Identification
from qfr.faces.recognizer import FaceRecognizer

__all__ = ["Evaluation", "FaceRecognizer", "FaceSet", "Identification", "evaluate", "read_faces"]
