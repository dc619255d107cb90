"""No recognition passes when garbage stands in for any one stage's output."""

from contextlib import contextmanager, nullcontext
from functools import cache
from pkgutil import resolve_name
from unittest.mock import patch

import numpy as np
import pytest
from skimage.data import lfw_subset

import qfr
from qfr.execution.runner import Runner
from tests.dead import dead_backend

pytestmark = pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
FACES = lfw_subset()[[0, 4, 2]]
SETTINGS = {
    "state": {"size": 4, "poses": 0, "ridge": 0.01, "n_components": 1},
    "qsvt": {"size": 4, "poses": 0, "ridge": 0.01, "n_components": 1, "solver": "qsvt"},
    "weights": {"size": 2, "n_components": 1, "matrix_size": 2, "ridge": 1.5},
}
ENGINE = "qfr.faces.engines.QuantumEngine"
STAGES = [
    ("state", f"{ENGINE}.pca"),
    ("state", "qfr.faces.state.spectra._leading_eigenpairs"),
    ("qsvt", "qfr.faces.state.qsvt.read_spectrum"),
    ("qsvt", "qfr.faces.state.flags.FlagReader._flags"),
    ("state", "qfr.faces.state.spectra.log_products"),
    ("state", "qfr.faces.state.spectra.add"),
    ("state", "qfr.faces.state.flags.FlagReader._flags"),
    *(("weights", f"{ENGINE}.{one}") for one in ("encode", "pca", "inverse", "logdets", "traces")),
]


@contextmanager
def scrambled_amplitudes():
    """What `dead_backend` does to counts, for the amplitudes that only a simulator gives."""
    rng = np.random.default_rng(0)

    def scrambled(real):
        def read(*arguments):
            found = real(*arguments)
            return (rng.random(np.shape(found)) * np.abs(found).mean() * 2).astype(
                np.asarray(found).dtype
            )

        return read

    with (
        patch.object(Runner, "amplitudes", scrambled(Runner.amplitudes)),
        patch.object(Runner, "distribution", scrambled(Runner.distribution)),
        dead_backend("random"),
    ):
        yield


def killed(stage, kind):
    real = resolve_name(stage)

    def dead(*arguments, **keywords):
        with scrambled_amplitudes() if kind == "amplitudes" else dead_backend(kind):
            return real(*arguments, **keywords)

    return patch(stage, dead)


def recognition(descriptor, shots, stage=None, **light):
    recognizer = qfr.FaceRecognizer(**SETTINGS[descriptor], shots=shots, seed=0, threshold=np.inf)
    try:
        with stage or nullcontext():
            return recognizer.fit(FACES[:2], ["a", "b"]).identify(FACES[2:], **light).status
    except qfr.BackendError:
        return "failed"


@cache
def working(descriptor, shots):
    return recognition(descriptor, shots)


@pytest.mark.parametrize("kind", ["uniform", "constant", "random", "amplitudes"])
@pytest.mark.parametrize(("descriptor", "stage"), STAGES)
def test_one_dead_stage(descriptor, stage, kind):
    shots = None if kind == "amplitudes" else 10_000
    assert working(descriptor, shots) == "passed"
    assert recognition(descriptor, shots, killed(stage, kind)) in ("failed", "inconclusive")


@pytest.mark.parametrize("kind", [None, "uniform", "zeros", "constant", "random"])
def test_dead_flags_with_no_camera(kind):
    stage = kind and killed("qfr.faces.state.flags.FlagReader._votes_and_flags", kind)
    status = recognition("state", None, stage, photons=200_000, camera=False)
    assert (status == "passed") == (kind is None)
