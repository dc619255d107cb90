"""Training, by each estimate of the energy and by any optimizer."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from scipy.optimize import fmin, minimize

import qfr
from qfr.optimize import Qaoa, to_operator
from tests.optimize.problems import TWO

Q = np.array([[-1.0, 2, 0.5], [0, -2, 1], [0, 0, -0.5]])
ANGLES = [0.3, 0.6, -0.5, -0.2]


@pytest.mark.parametrize("cvar", [0.1, 0.5, 1])
def test_training_does_not_stall_at_the_cvar_level(cvar):
    assert qfr.solve_qubo(TWO, cvar=cvar, seed=0).details["optimum_probability"] > 0.99


@pytest.mark.parametrize(
    "optimizer",
    [
        "BFGS",
        "Nelder-Mead",
        partial(minimize, method="Powell"),
        partial(fmin, disp=False),
        SimpleNamespace(minimize=lambda fun, x0, jac=None: minimize(fun, x0)),
    ],
)
def test_any_optimizer(optimizer):
    result = qfr.solve_qubo(TWO, Qaoa(depth=2, optimizer=optimizer), seed=0)
    assert result.details["optimum_probability"] > 0.75


def test_the_optimizer_and_the_callback_see_the_problems_own_units():
    operator, seen = 50 * to_operator(Q), []
    objective = qfr.QaoaObjective(operator, 2)

    def halve(fun, x0):
        assert (list(x0), fun(x0)) == (ANGLES, pytest.approx(objective.energy(ANGLES)))
        return x0 / 2

    solver = Qaoa(angles=ANGLES, cvar=1, optimizer=halve, callback=lambda *step: seen.append(step))
    result = qfr.solve_qubo(operator, solver, seed=0)
    np.testing.assert_allclose(result.details["angles"], np.divide(ANGLES, 2))
    ((angles, value),) = seen
    assert (list(angles), value) == (pytest.approx(ANGLES), pytest.approx(objective.energy(ANGLES)))
    qfr.estimate(qfr.solve_qubo, operator, solver)
    assert len(seen) == 1


def test_training_on_samples_uses_the_backend():
    values = []
    solver = Qaoa(depth=2, train="samples", callback=lambda angles, value: values.append(value))
    result = qfr.solve_qubo(TWO, solver, shots=500, seed=0)
    assert result.passed
    assert result.resources.runs == len(values) + 1 > 20
    assert result.details["optimum_frequency"] > 2 * result.details["uniform_probability"]
    assert "train the angles on the backend's samples" in result.provenance.classical_steps


def test_a_mixer_of_ones_own_is_trained():
    beta, hop = Parameter("b"), QuantumCircuit(3)
    for pair in ((0, 1), (1, 2)):
        hop.rxx(beta, *pair)
        hop.ryy(beta, *pair)
    result = qfr.solve_qubo(Q, Qaoa(depth=1, mixer=hop, initial_state=[1, 0, 0]), seed=0)
    assert all(bits.count("1") == 1 for bits in result.raw[0])
    assert result.details["optimum_probability"] > 0.24


def test_more_effort_goes_on_past_the_cvar_level():
    flows, distances = np.random.default_rng(0).integers(20, size=(2, 3, 3))
    assert qfr.solve_qap(flows, distances, "qaoa", seed=0).details["optimum_probability"] > 0.8


@pytest.mark.parametrize(
    ("matrix", "conflicts", "angles"),
    [
        (TWO, None, [2.0588, 1.827, -0.7358, -1.3086]),
        (Q, np.eye(3, k=1), [2.6013, 0.9844, 1.5939, 1.5524]),
    ],
)
def test_the_angles_are_those_of_0_2_0_so_that_its_pending_runs_resume(matrix, conflicts, angles):
    result = qfr.solve_qubo(matrix, conflicts=conflicts, depth=2, seed=0, check=False)
    np.testing.assert_allclose(result.details["angles"], angles, atol=2e-3)
