"""The shortcut for QSVT and for HHL on a walk, read on success or by a flag."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

from qfr.circuits import (
    Bounds,
    Hamiltonian,
    Transform,
    approximate,
    block_encode,
    gram_encoding,
)
from qfr.circuits.qsvt.inversion import Quotient
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer import simulator
from qfr.execution.aer.shortcuts import gate_by_gate
from qfr.execution.aer.shortcuts.base import FACTORISED_SERIES, PLANES
from qfr.execution.backends import ideal_aer
from qfr.linalg import Goal, Hhl, Qsvt
from tests.execution.aer.shortcuts.exact import HERMITIAN, SKEWED, assert_exact, names, solving
from tests.structured import ising, line


@pytest.mark.parametrize("solver", [Qsvt(), Hhl(oracle="block")], ids=["qsvt", "hhl"])
@pytest.mark.parametrize(
    ("matrix", "b", "pointer"),
    [
        (HERMITIAN, [1, -2, 1j], False),
        (SKEWED, [1, 2], True),
        (line(4, 4), [[1, 0], [2, 1], [0, 1], [-1, 3]], False),
        (ising(2, 6), [1, 2, 3, 4], True),
    ],
)
def test_solvers(solver, matrix, b, pointer):
    circuit, success = solving(solver.plan(Hamiltonian(matrix), Goal(0.2)), b, pointer)
    everything = list(range(circuit.num_qubits))[::-1], {}, None if solver == Qsvt() else PLANES
    assert_exact(circuit, [success, everything])


def test_a_product_with_an_inverse():
    inversion = Qsvt().plan(Hamiltonian(line(2)), Goal(0.1, Bounds(1, 4, 1)))
    quotient = Quotient(inversion, block_encode([[2, 1], [1, 5]]))
    circuit, success = solving(quotient, np.eye(2))
    assert_exact(circuit, [success])


def test_a_flag_for_a_batch_of_states():
    rng = np.random.default_rng(0)
    encoding = gram_encoding(rng.normal(size=(2, 4)), norm=4)
    polynomial = approximate(lambda v: np.sqrt(1 / (v + 1)), encoding.interval, 0.01)
    gate = Transform(encoding, polynomial, flag=True)
    circuit = QuantumCircuit(gate.num_qubits + 1)
    index, flag = gate.num_qubits, gate.num_qubits - 1
    circuit.ry(1, index)
    circuit.append(Encoding(rng.normal(size=(2, 4)), 2), [0, 1, index])
    circuit.append(gate, range(index))
    circuit.h(index)
    readings = [([index], {flag: 1}, FACTORISED_SERIES), ([flag, index], {}, FACTORISED_SERIES)]
    assert_exact(circuit, [*readings, ([0, flag], {}, None)])
    counts = simulator.counts(ideal_aer(), circuit, [flag], 20_000, 0)
    exact = simulator.probabilities(ideal_aer(), circuit, [flag])
    assert counts[1] / 20_000 == pytest.approx(exact[1], abs=0.015)
    with gate_by_gate():
        assert not names(circuit, [flag], {})
