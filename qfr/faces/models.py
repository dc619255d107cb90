"""The three kinds of model, and the interface that they share.

A gallery's model holds each person as a positive definite matrix, and gives a probe's divergence
from it. The recognizer's `descriptor` says which kind: "state", "reduced", or for "weights" and
"image" the `MatrixModel`.

Each has its `settings` and `eigenfaces`, and these methods:

    enrol(engine, settings, pictures)     a model of the people in the pictures
    extended(engine, pictures, changed)   a copy, after the `changed` people got new pictures
    measure(engine, probes)               a Comparison of the probes with everyone, by circuits
    calculate(probes)                     the same by NumPy, for the classical twin
"""

from qfr.faces.engines import Engine
from qfr.faces.matrix.descriptors import MatrixSettings
from qfr.faces.matrix.model import MatrixModel
from qfr.faces.pictures.amplitudes import Pictures
from qfr.faces.reduced.model import ReducedModel
from qfr.faces.reduced.whitening import ReducedSettings
from qfr.faces.state.model import StateModel
from qfr.faces.state.rows import StateSettings

Model = StateModel | ReducedModel | MatrixModel
Settings = StateSettings | ReducedSettings | MatrixSettings


def enrol_model(engine: Engine, settings: Settings, pictures: Pictures) -> Model:
    """The model of the kind that the settings are for."""
    if isinstance(settings, StateSettings):
        return StateModel.enrol(engine, settings, pictures)
    if isinstance(settings, ReducedSettings):
        return ReducedModel.enrol(engine, settings, pictures)
    return MatrixModel.enrol(engine, settings, pictures)
