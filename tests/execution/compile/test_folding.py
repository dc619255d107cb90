"""Amplifying noise."""

from hypothesis import given
from hypothesis import strategies as st
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import Operator
from qiskit.transpiler import generate_preset_pass_manager

from qfr.execution.compile.folding import folded


@given(st.integers(0, 999), st.sampled_from([["cz", "sx", "x"], ["rzz", "rx", "x"], ["cx", "u"]]))
def test_folding_keeps_the_operation_and_the_gate_set(seed, basis):
    translate = generate_preset_pass_manager(0, basis_gates=[*basis, "rz"])
    circuit = translate.run(random_circuit(2, 4, seed=seed))
    for scale in (2, 3):
        longer = folded(circuit, scale)
        assert Operator(longer).equiv(Operator(circuit))
        assert {*longer.count_ops()} <= {*basis, "rz"}
    assert longer.num_nonlocal_gates() == 3 * circuit.num_nonlocal_gates()
