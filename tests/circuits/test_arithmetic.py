import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qfr import InputError
from qfr import circuits as qc
from qfr.circuits.arithmetic import signed
from qfr.execution import synthesise
from qfr.execution.runner import register


def outcome(circuit, name):
    probabilities = Statevector(circuit).probabilities(register(circuit, name))
    assert probabilities.max() == pytest.approx(1, abs=1e-12)
    return int(probabilities.argmax())


def cx(circuit):
    return synthesise(circuit).count_ops()["cx"]


@given(st.lists(st.integers(-40, 40), min_size=1, max_size=5))
def test_adder_is_exact(addends):
    circuit = qc.qft_adder(addends)
    assert signed(outcome(circuit, "sum"), circuit.num_qubits) == sum(addends)


def test_each_addend_keeps_its_own_gates():
    few, many = (synthesise(qc.qft_adder([1] * n + [5, 9])).count_ops() for n in (2, 4))
    assert many["u"] > few["u"]


@given(st.integers(0, 7), st.integers(0, 7))
def test_multiplier_is_exact(a, b):
    assert outcome(qc.qft_multiplier(a, b), "product") == a * b


@pytest.mark.parametrize(("a", "b", "total"), [(3, 2, 0), (7, 7, 1), (0, 5, 6)])
def test_register_adder(a, b, total):
    adder = qc.register_adder(3, count=2)
    state = Statevector.from_int(a + 8 * b + 64 * total, 2**9).evolve(adder)
    assert state.probabilities()[a + 8 * b + 64 * ((a + b + total) % 8)] == pytest.approx(1)


@pytest.mark.parametrize("operands", [[], [1.5], [2**60]])
def test_adder_refuses_bad_operands(operands):
    with pytest.raises(InputError):
        qc.qft_adder(operands)


def test_stated_costs():
    assert cx(qc.qft_adder([5, -3, 7])) == 6 * 5
    assert cx(qc.register_adder(3, count=2)) == 2 * 3 * 4 + 2 * 3 * 2
    assert cx(qc.qft_multiplier(5, 7)) <= 3 * 10 + 6 * 5
