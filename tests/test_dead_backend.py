"""No check passes when garbage stands in for the backend's counts."""

import warnings

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from tests.dead import KINDS, dead_backend

A = np.array([[2.0, 0.6], [0.6, 1.2]])
B = np.array([[1.0, -0.3], [-0.3, 2.5]])
ROWS = np.random.default_rng(0).normal(size=(40, 2)) @ B
RING = np.roll(np.eye(7), 1, axis=0)
FLOWS, DISTANCES = np.random.default_rng(1).integers(1, 9, (2, 3, 3))
SPOTS = np.random.default_rng(2).uniform(0, 500, (12, 2))
KEYPOINTS = np.c_[SPOTS, np.full(12, 4), np.zeros(12)], np.eye(12)
TURNED = QuantumCircuit(1)
TURNED.ry(1.0, 0)

ROUTINES = {
    "encode": lambda **run: qfr.encode([3, 1, -2, 5], **run),
    "solve": lambda **run: qfr.solve(A, [1, 2], **run),
    "inv": lambda **run: qfr.inv(A, **run),
    "eigh": lambda **run: qfr.eigh(A, **run),
    "trace": lambda **run: qfr.trace(A, **run),
    "det": lambda **run: qfr.det(A, **run),
    "logdet": lambda **run: qfr.logdet(A, **run),
    "logdet by histogram": lambda **run: qfr.logdet(A, method="histogram", **run),
    "divergence": lambda **run: qfr.divergence(A, B, **run),
    "expectation": lambda **run: qfr.linalg.expectation(A, [1, 2], B, **run),
    "overlap": lambda **run: qfr.linalg.overlap(A, [1, 2], [1, 1], **run),
    "QPCA": lambda **run: qfr.QPCA(1, **run).fit(ROWS).checks_,
    "QICA": lambda **run: (ica := qfr.QICA(2, **run).fit(ROWS), ica.transform(ROWS[:2]))[0].checks_,
    "b as a circuit": lambda **run: qfr.solve(A, TURNED, **run),
    "amplified": lambda **run: qfr.solve(A, [1, 2], amplify=True, **run),
    "KBGMw": lambda **run: qfr.KBGMw(weights="equal", solver="qaoa", **run).match(A, A[::-1]),
    "solve_qubo": lambda **run: qfr.solve_qubo([[-1, 3], [0, -2]], **run),
    "adiabatic": lambda **run: qfr.solve_qubo([[-1, 3], [0, -2]], "adiabatic", **run),
    "independent_set": lambda **run: qfr.independent_set(RING, **run),
    "reduced graph": lambda **run: qfr.independent_set(np.kron(np.eye(8), np.eye(3, k=1)), **run),
    "trained on samples": lambda **run: qfr.solve_qubo(
        [[-1, 3], [0, -2]], qfr.optimize.Qaoa(depth=1, train="samples"), **run
    ),
    "qsvt": lambda **run: qfr.solve(A, [1, 2], solver="qsvt", **run),
    "block oracle": lambda **run: qfr.solve(A, [1, 2], oracle="block", tol=0.03, **run),
    "match_images": lambda **run: qfr.match_images(KEYPOINTS, KEYPOINTS, **run),
    "solve_qap": lambda **run: qfr.solve_qap(FLOWS, DISTANCES, solver="qaoa", **run),
}


@pytest.mark.parametrize("routine", ROUTINES)
def test_a_working_backend_passes(routine):
    assert ROUTINES[routine](shots=20_000, seed=0).status == "passed"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("routine", ROUTINES)
def test_a_dead_backend_does_not(routine, kind):
    with dead_backend(kind), warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
        try:
            status = ROUTINES[routine](shots=4096, seed=0).status
        except qfr.BackendError:
            status = "failed"
    assert status in ("failed", "inconclusive")
