"""QAOA as researchers use it."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from qiskit.circuit.library import qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.optimize import fmin, minimize

import qfr
from qfr.circuits import constrained_qaoa, qaoa
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.optimize import ConstrainedObjective, Qaoa, to_operator
from tests.optimize.problems import RING, TWO
from tests.optimize.qaoa.test_objectives import slopes

Q = np.array([[-1.0, 2, 0.5], [0, -2, 1], [0, 0, -0.5]])
PATH = np.eye(3, k=1)
STAR = np.outer(np.arange(7) == 0, np.arange(7) > 0)
ANGLES = [0.3, 0.6, -0.5, -0.2]
XY = SparsePauliOp(["IXX", "IYY", "XXI", "YYI"])


def ran(result):
    return Statevector(result.circuits[-1].remove_final_measurements(inplace=False))


@pytest.mark.parametrize("build", [partial(qaoa, Q), partial(constrained_qaoa, -np.eye(7), STAR)])
def test_parameters_bind_to_the_numeric_circuit(build):
    assert Statevector(build(depth=2).assign_parameters(ANGLES)) == Statevector(build(ANGLES))
    own = ParameterVector("t", 2)
    mixed = build([own[0], 2 * own[0], own[1], -0.2]).assign_parameters([0.3, -0.5])
    assert Statevector(mixed) == Statevector(build(ANGLES))


@pytest.mark.parametrize("mixer", [None, XY])
def test_given_angles_start_and_mixer_make_qiskits_own_ansatz(mixer):
    start = QuantumCircuit(3)
    start.h(0)
    start.x(1)
    solver = Qaoa(angles=ANGLES, train=False, initial_state=start, mixer=mixer)
    result = qfr.solve_qubo(Q, solver, seed=0)
    theirs = qaoa_ansatz(to_operator(Q), 2, initial_state=start, mixer_operator=mixer)
    expected = Statevector(theirs.assign_parameters([*ANGLES[2:], *ANGLES[:2]]))
    assert ran(result).equiv(expected)
    assert result.details["optimum_probability"] == pytest.approx(expected.probabilities()[2])
    assert (list(result.details["angles"]), result.passed) == (ANGLES, True)
    assert not any("train" in step for step in result.provenance.classical_steps)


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


def test_any_unitary_circuit_is_a_warm_start():
    start = QuantumCircuit(2)
    start.prepare_state([0, 0.6, 0.8, 0])
    start.id(0)
    start.swap(0, 1)
    result = qfr.solve_qubo(TWO, Qaoa(angles=[0, 0], train=False, initial_state=start), seed=0)
    assert result.details["optimum_frequency"] == pytest.approx(0.36, abs=0.05)


def test_the_mixer_suits_the_warm_start():
    starts = {"constrained": [1, 0, 0], "standard": [0.5] * 3}
    for mixer, start in starts.items():
        assert (
            qfr.independent_set(PATH, Qaoa(initial_state=start), seed=0).details["mixer"] == mixer
        )


def test_a_mixer_of_ones_own_is_trained():
    beta, hop = Parameter("b"), QuantumCircuit(3)
    for pair in ((0, 1), (1, 2)):
        hop.rxx(beta, *pair)
        hop.ryy(beta, *pair)
    result = qfr.solve_qubo(Q, Qaoa(depth=1, mixer=hop, initial_state=[1, 0, 0]), seed=0)
    assert all(bits.count("1") == 1 for bits in result.raw[0])
    assert result.details["optimum_probability"] > 0.24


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


def test_without_repair_the_answer_is_a_sample():
    idle = Qaoa(angles=[0, 0], train=False, initial_state=[1, 0, 0, 0, 0, 0, 0], repair=False)
    with pytest.warns(qfr.CheckWarning, match="off by 0.667"):
        assert list(qfr.independent_set(RING, idle, seed=0).value) == [0]
    parts = qfr.independent_set(RING, Qaoa(repair=False, qubits=4, rounds=3), seed=0)
    assert (parts.passed, parts.details["repair_gain"]) == (True, 0)


def test_run_keys_follow_the_settings():
    assert fingerprint(Qaoa(angles=ANGLES, callback=print)) == fingerprint(
        Qaoa(angles=np.array(ANGLES))
    )
    assert fingerprint(Qaoa(initial_state=[0, 1])) != fingerprint(Qaoa(initial_state=[1, 0]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"layers": 2}, "Qaoa takes depth, mixer"),
        ({"depth": 3, "angles": ANGLES}, "6 angles"),
        ({"train": False}, "needs the angles"),
        ({"train": "shots"}, "'samples'"),
        ({"train": False, "angles": ANGLES, "optimizer": "COBYLA"}, "is for training"),
        ({"optimizer": "adam"}, "no method"),
        ({"optimizer": "COBYLA", "effort": 2}, "default optimizer"),
        ({"optimizer": lambda fun, x0: 1.0}, "return 6 angles"),
        ({"initial_state": [0, 2, 0]}, "from 0 to 1"),
        ({"initial_state": QuantumCircuit(2)}, "2 qubits"),
        ({"initial_state": [1, 1, 0], "mixer": "constrained"}, "conflicts"),
        ({"initial_state": [1, 0, 0], "qubits": 2}, "one circuit"),
        ({"mixer": QuantumCircuit(3)}, "one parameter"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.independent_set(PATH, Qaoa(**settings))
