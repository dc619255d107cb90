"""No check passes on a backend that returns garbage, applies no gates, or is all noise."""

import warnings
from unittest.mock import patch

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.checks import Checks
from qfr.circuits.block_encodings import toeplitz
from qfr.circuits.block_encodings.permutations import fourier_shift
from qfr.linalg import Qsvt
from tests.dead import dead_backend, heavy_noise, no_gates
from tests.matrices import random_matrix
from tests.structured import line, scattered

A = np.array([[2.0, 0.6], [0.6, 1.2]])
B = np.array([[1.0, -0.3], [-0.3, 2.5]])
ROWS = np.random.default_rng(0).normal(size=(40, 2)) @ B
RING = np.roll(np.eye(7), 1, axis=0)
FLOWS, DISTANCES = np.random.default_rng(1).integers(1, 9, (2, 3, 3))
SPOTS = np.random.default_rng(2).uniform(0, 500, (12, 2))
KEYPOINTS = np.c_[SPOTS, np.full(12, 4), np.zeros(12)], np.eye(12)
NOT_PASSED = "failed", "inconclusive"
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


# NumPy does all the work of these on amplitudes, so only a piece's true gates can object.
WIDE, ONES = random_matrix(np.random.default_rng(3), 40, 100), np.ones(2**15)
SHORTCUTS = {
    "wide encoding": lambda: qfr.encode(np.arange(2.0**15)),
    "wide qsvt": lambda: qfr.solve(line(2**15), ONES, solver="qsvt", tol=0.01),
    "wide walk": lambda: qfr.solve(line(2**15), ONES, oracle="block", tol=0.01),
    "ripple adder": lambda: qfr.solve(line(2**15), ONES, solver=Qsvt(adder="ripple"), tol=0.01),
    "a multiple of 1": lambda: qfr.solve(line(2**16, 3) - line(2**16), np.ones(2**16)),
    "a vast query": lambda: qfr.solve(scattered(2**15, 2, 0), ONES, tol=0.01),
    "eigenpairs of a walk": lambda: qfr.eigh(A, oracle="block", seed=0),
    "spectrum of a walk": lambda: qfr.det(A, oracle="block", method="histogram"),
    "wide clock": lambda: qfr.solve(WIDE, WIDE[0], tol=1e-8),
    "wide spectrum": lambda: qfr.logdet(WIDE, method="histogram"),
    "trotter": lambda: qfr.solve(A, [1, 2], oracle="trotter"),
    "copies of a state": lambda: qfr.QPCA(1, oracle="density", seed=0).fit(ROWS[:4]).checks_,
}
# The right answer to these is what |0...0> decodes to.
IDLE = {
    "encode": lambda: qfr.encode([1, 0, 0, 0]),
    "trace": lambda: qfr.trace([[1, 5], [5, -1]]),
    "expectation": lambda: qfr.linalg.expectation(np.eye(2), [1, 0], [[0, 1], [1, 0]]),
}


def status_of(routine, **run):
    with warnings.catch_warnings(action="ignore", category=qfr.CheckWarning):
        try:
            return routine(**run).status
        except qfr.BackendError:
            return "failed"


@pytest.mark.parametrize("routine", ROUTINES)
def test_a_working_backend_passes(routine):
    assert ROUTINES[routine](shots=20_000, seed=0).status == "passed"


@pytest.mark.parametrize("kind", ["uniform", "constant", "random"])
@pytest.mark.parametrize("routine", ROUTINES)
def test_garbage_does_not(routine, kind):
    with dead_backend(kind):
        assert status_of(ROUTINES[routine], shots=4096, seed=0) in NOT_PASSED


@pytest.mark.parametrize("shots", [None, 1000, 5000], ids=["amplitudes", "counts", "drawn"])
@pytest.mark.parametrize("routine", ROUTINES)
def test_a_backend_that_applies_no_gates_does_not(routine, shots):
    with no_gates():
        assert status_of(ROUTINES[routine], shots=shots, seed=0) in NOT_PASSED


@pytest.mark.parametrize("routine", ROUTINES)
def test_heavy_noise_does_not(routine):
    assert status_of(ROUTINES[routine], backend=heavy_noise(), shots=500, seed=0) in NOT_PASSED


@pytest.mark.parametrize("routine", SHORTCUTS)
def test_a_shortcut_is_named_and_needs_a_backend_that_applies_gates(routine):
    outcome = SHORTCUTS[routine]()
    checks = outcome if isinstance(outcome, Checks) else Checks([outcome])
    assert checks.passed
    assert checks.summary()[0]["shortcuts"] == list(checks.shortcuts) != []
    with no_gates():
        assert status_of(SHORTCUTS[routine]) == "failed"


@pytest.mark.parametrize("routine", IDLE)
def test_an_answer_that_needs_no_gate_still_needs_a_backend_that_applies_them(routine):
    assert IDLE[routine]().passed
    with no_gates():
        assert status_of(IDLE[routine]) == "failed"


@pytest.mark.parametrize("size", [8, 2**15])
@pytest.mark.parametrize("route", [{"solver": "qsvt"}, {"oracle": "block"}], ids=str)
def test_a_query_whose_gates_are_wrong_fails_though_the_shortcut_is_right(route, size):
    def shift_too_far(width, offsets):
        return fourier_shift(width, 2 * offsets)

    with patch.object(toeplitz, "fourier_shift", shift_too_far), pytest.warns(qfr.CheckWarning):
        result = qfr.solve(line(size), ONES[:size], tol=0.01, **route)
    assert result.error < result.tolerance
    assert result.status == "failed"
    assert "the backend ran one query" in result.reason
