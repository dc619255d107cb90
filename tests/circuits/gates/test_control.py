"""Taking in a user's circuit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import GlobalPhaseGate
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator, Statevector
from scipy.linalg import block_diag

import qfr
from qfr import circuits as qc
from qfr.circuits import BlockEncoding, CircuitInversion, UnitaryOracle, controlled
from qfr.circuits.gates.control import as_unitary
from tests.structured import line

LINE = [[0, 1], [1, 0], [1, 2], [2, 1], [2, 3], [3, 2], [3, 4], [4, 3]]
LAYOUTS = {
    "swaps dropped": {"optimization_level": 2},
    "routed": {"coupling_map": LINE[:4], "initial_layout": [2, 0, 1]},
    "on a wider device": {"coupling_map": LINE, "initial_layout": [4, 2, 3]},
}


def transpiled(circuit, **layout):
    return transpile(circuit, basis_gates=["cx", "u", "swap"], seed_transpiler=0, **layout)


def swapping(angle=1.0):
    circuit = QuantumCircuit(2)
    circuit.ry(angle, 0)
    circuit.swap(0, 1)
    circuit.ry(0.3, 0)
    return circuit


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("seed", range(3))
def test_a_transpiled_circuit_means_what_it_was_written_as(layout, seed):
    circuit = random_circuit(3, 4, max_operands=2, seed=seed)
    circuit.swap(0, 2)
    circuit.swap(0, 1)
    compiled = transpiled(circuit, **LAYOUTS[layout])
    assert compiled.layout is not None
    assert Operator(as_unitary(compiled, "it")) == Operator(circuit)
    assert Operator(controlled(compiled)) == Operator(controlled(circuit))


def test_a_swap_in_the_layout_reaches_the_answer():
    compiled, A = transpile(swapping()), line(4).toarray()
    assert "swap" not in compiled.count_ops()
    b = Statevector(swapping()).data
    np.testing.assert_allclose(qfr.solve(A, compiled).value, np.linalg.solve(A, b), atol=1e-5)
    block = Operator(swapping()).data[:2, :2]
    np.testing.assert_allclose(BlockEncoding(compiled, 1).dense(), block, atol=1e-12)
    inversion = CircuitInversion(compiled, success=[0], scale=1)
    assert Operator(inversion.circuit()) == Operator(swapping())


def test_an_oracles_circuit_keeps_its_parameter():
    t, circuit = Parameter("t"), QuantumCircuit(2)
    circuit.p(t, 0)
    circuit.p(3 * t, 1)
    circuit.global_phase = t
    compiled, A = (
        transpiled(circuit, coupling_map=LINE, initial_layout=[3, 1]),
        np.diag([1, 2, 4, 5]),
    )
    assert qfr.solve(A, [1, 1, 1, 1], oracle=UnitaryOracle(A, compiled)).passed


def test_routing_through_other_qubits_is_refused():
    circuit = QuantumCircuit(2)
    circuit.cx(0, 1)
    with pytest.raises(qfr.InputError, match="pass it untranspiled"):
        qfr.solve(line(4), transpiled(circuit, coupling_map=LINE, initial_layout=[0, 4]))


@pytest.mark.parametrize("state", ["1-", 2, [0.6, 0, 0, 0.8j]], ids=str)
def test_qiskits_state_preparation_becomes_an_encoding(state):
    circuit = QuantumCircuit(2)
    circuit.initialize(state)
    circuit.append(GlobalPhaseGate(0.3))
    flat = as_unitary(circuit, "it", from_zero=True)
    assert list(flat.count_ops()) == ["encode"]
    assert Statevector(flat) == Statevector(circuit)


def test_an_opaque_gate_is_refused():
    circuit = QuantumCircuit(1)
    circuit.append(Gate("secret", 1, []), [0])
    with pytest.raises(qfr.InputError, match="secret, with no definition"):
        controlled(circuit)


@given(st.integers(0, 10**6))
def test_any_circuit_can_be_controlled(seed):
    circuit = random_circuit(3, 2, seed=seed)
    expected = block_diag(np.eye(8), Operator(circuit).data)
    np.testing.assert_allclose(Operator(qc.controlled(circuit)).data, expected, atol=1e-9)
