"""QAOA and the adiabatic sweep as researchers use them."""

import networkx as nx
import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import qaoa_ansatz
from qiskit.quantum_info import SparsePauliOp, Statevector

import qfr
from qfr.execution.hashing.fingerprints import fingerprint
from qfr.execution.runner import Runner
from qfr.optimize import Adiabatic, Problem, Qaoa, to_operator
from tests.optimize.problems import RING, TWO, graph

Q = np.array([[-1.0, 2, 0.5], [0, -2, 1], [0, 0, -0.5]])
PATH = np.eye(3, k=1)
ANGLES = [0.3, 0.6, -0.5, -0.2]
XY = SparsePauliOp(["IXX", "IYY", "XXI", "YYI"])


def ran(result):
    return Statevector(result.circuits[-1].remove_final_measurements(inplace=False))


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
        ({"optimizer": "dogleg"}, "Hessian"),
        ({"optimizer": 3}, "name of a SciPy method"),
        ({"callback": []}, "callback must be"),
        ({"repair": "no"}, "True or False"),
        ({"mixer": 3}, "mixer must be"),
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


def test_a_penalty_is_used():
    low, high = (qfr.independent_set(RING, penalty=p, seed=0).details for p in (1.5, 7))
    assert low["mixer"] == high["mixer"] == "standard"
    assert low["optimum_probability"] > high["optimum_probability"]


def test_a_slower_sweep_is_more_adiabatic():
    quick, slow = (qfr.independent_set(graph(2, 8), "adiabatic", steps=n, seed=0) for n in (4, 80))
    assert slow.details["optimum_probability"] > max(0.7, 2 * quick.details["optimum_probability"])


@pytest.mark.parametrize(
    ("solver", "graph", "qubits", "depth"),
    [
        (Qaoa(), nx.cycle_graph(30), 30, 2),
        (Qaoa(), nx.random_regular_graph(5, 30, seed=0), 30, 1),
        (Qaoa(depth=2), nx.random_regular_graph(5, 30, seed=0), 8, 2),
        (Qaoa(cvar=0.5), nx.cycle_graph(30), 8, 2),
        (Qaoa(), nx.complete_graph(30), 8, 2),
        (Adiabatic(), nx.cycle_graph(30), 30, None),
    ],
)
def test_only_a_sparse_problem_goes_to_a_device_whole(solver, graph, qubits, depth):
    prepared = solver.prepare(Problem.from_graph(graph), Runner("fake_fez"))
    assert (prepared.qubits, getattr(prepared, "depth", None)) == (qubits, depth)
