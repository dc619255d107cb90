"""Seeded outputs of the public calls, as released, so that no change to them goes unseen."""

import numpy as np
import pytest

import qfr
from tests.structured import line

A = np.array([[2, 0.5, 0], [0.5, 3, 0.4], [0, 0.4, 1.2]])
B, COUNTS = [1, -2, 0.5], {"shots": 4000, "seed": 0}
SAMPLES = np.random.default_rng(0).normal(size=(30, 3)) @ A
CALLS = {
    "solve": lambda: qfr.solve(A, B, tol=1e-3),
    "solve from counts": lambda: qfr.solve(A, B, **COUNTS),
    "flat clock": lambda: qfr.solve(A, B, clock="flat", tol=0.05),
    "trotter": lambda: qfr.solve(A, B, oracle="trotter", tol=1e-2),
    "qsvt": lambda: qfr.solve(line(3), B, solver="qsvt", tol=1e-2),
    "walk": lambda: qfr.solve(line(3), B, oracle="block", tol=1e-2),
    "trace": lambda: qfr.trace(A, tol=1e-2),
    "det": lambda: qfr.det(A, tol=1e-2),
    "logdet from counts": lambda: qfr.logdet(A, method="histogram", **COUNTS),
    "divergence": lambda: qfr.divergence(A, line(3), tol=1e-2),
    "overlap": lambda: qfr.linalg.overlap(A, B, [1, 1, 1], tol=1e-2),
    "QPCA from counts": lambda: qfr.QPCA(2, **COUNTS).fit(SAMPLES).checks_[0],
}
# The first entry of the value, the qubits and the circuits.
PINNED = {
    "solve": (0.72043188, 7, 1),
    "solve from counts": (0.71413363, 8, 2),
    "flat clock": (0.71553687, 10, 1),
    "trotter": (0.71827882, 7, 1),
    "qsvt": (0.070058195, 6, 1),
    "walk": (0.069663116, 10, 1),
    "trace": (6.203125, 11, 1),
    "det": (6.5859375, 30, 4),
    "logdet from counts": (1.8514143, 8, 1),
    "divergence": (1.248908, 39, 10),
    "overlap": (0.55015847, 8, 1),
    "QPCA from counts": (3.060871, 9, 21),
}


def outputs(result):
    value = result.value[0] if isinstance(result.value, tuple) else result.value
    return float(np.ravel(value)[0]), result.resources.qubits, result.resources.runs


@pytest.mark.parametrize("call", CALLS)
def test_outputs_are_as_released(call):
    assert outputs(CALLS[call]()) == pytest.approx(PINNED[call], rel=1e-6)
