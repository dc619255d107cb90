"""The objectives and their gradients agree with the circuits."""

from functools import partial

import numpy as np
import pytest
from qiskit.quantum_info import Statevector

import qfr
from qfr.circuits import constrained_qaoa, qaoa
from qfr.execution.runner import Runner
from qfr.optimize import ConstrainedObjective

Q = np.array([[-1.0, 2, 0.5], [0, -2, 1], [0, 0, -0.5]])
PATH = np.eye(3, k=1)
ANGLES = [0.3, 0.6, -0.5, -0.2]


def on_aer(circuit):
    return Runner().distribution(circuit, range(circuit.num_qubits), {})


def slopes(function, at, step=1e-4):
    def change(h):
        return (
            8 * (function(at + h) - function(at - h)) - function(at + 2 * h) + function(at - 2 * h)
        )

    return [change(h) / (12 * step) for h in step * np.eye(len(at))]


@pytest.mark.parametrize("size", [1, 2, 5, 12, 13, 15])
def test_standard_objective_agrees_with_aer(size, rng):
    matrix, angles = rng.normal(size=(size, size)) / size, rng.normal(size=4)
    objective = qfr.QaoaObjective(matrix, 2)
    energy, gradient = objective(angles)

    def measured(at):
        return on_aer(qaoa(matrix, at)) @ objective.energies

    assert energy == objective.energy(angles) == pytest.approx(measured(angles), abs=1e-9)
    np.testing.assert_allclose(gradient, slopes(measured, angles), atol=1e-9)


@pytest.mark.parametrize("cvar", [1, 0.3])
@pytest.mark.parametrize("size", [1, 6, 11])
def test_constrained_objective_agrees_with_aer(size, cvar, rng):
    matrix, angles = rng.normal(size=(size, size)), rng.normal(size=6)
    edges = np.triu(rng.random((size, size)) < 0.4, 1)
    objective = ConstrainedObjective(matrix, edges, 3, cvar=cvar)
    probabilities = on_aer(constrained_qaoa(matrix, edges, angles))[objective.sets]
    assert probabilities.sum() == pytest.approx(1)
    np.testing.assert_allclose(objective.probabilities(angles), probabilities, atol=1e-12)
    np.testing.assert_allclose(objective(angles)[1], slopes(objective.energy, angles), atol=1e-6)


@pytest.mark.parametrize("start", [[1, 0, 0.3], [0, 1, 2j, 0, 0, 3, 0, 0]])
def test_objectives_follow_a_warm_start(start):
    pairs = (
        (qfr.QaoaObjective(Q, 2, initial_state=start), partial(qaoa, Q), slice(None)),
        (
            ConstrainedObjective(Q, PATH, 2, initial_state=start),
            partial(constrained_qaoa, Q, PATH),
            [0, 1, 2, 4, 5],
        ),
    )
    for objective, build, kept in pairs:
        expected = Statevector(build(ANGLES, initial_state=start)).probabilities()[kept]
        np.testing.assert_allclose(objective.probabilities(ANGLES), expected, atol=1e-12)
        np.testing.assert_allclose(
            objective(ANGLES)[1], slopes(objective.energy, ANGLES), atol=1e-7
        )


def test_cvar_is_the_mean_of_the_lowest_share():
    # With no layers' worth of angle, the four energies 0, 1, 2, 3 are equally likely.
    objective = qfr.QaoaObjective(np.diag([1, 2]), 1, cvar=0.4)
    assert objective.energy([0, 0]) == pytest.approx(0.15 / 0.4)


def test_refusals():
    with pytest.raises(qfr.InputError, match="4 angles"):
        qfr.QaoaObjective(np.eye(2), 2)([0, 0])
    with pytest.raises(qfr.InputError, match="40 qubits"):
        qfr.QaoaObjective(np.eye(40), 1)
