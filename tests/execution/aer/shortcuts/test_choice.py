"""The shortcut that writes down a first state, and when it is chosen."""

import numpy as np
from qiskit import QuantumCircuit

import qfr
from qfr.circuits import (
    Hamiltonian,
)
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.shortcuts import choice, gate_by_gate
from qfr.execution.aer.shortcuts.base import LOADED, SERIES
from qfr.linalg import Goal, Qsvt
from tests.execution.aer.shortcuts.exact import assert_exact, names, solving
from tests.structured import line


def test_a_loaded_state(monkeypatch):
    monkeypatch.setattr(choice, "_MIN_QUBITS", 2)
    circuit = QuantumCircuit(4, global_phase=0.3)
    circuit.append(Encoding([np.array([1, -2, 0, 3j, 1e-3, 0, 0, 0, 2])], 4), [3, 0, 2, 1])
    circuit.cry(1, 0, 1)
    solver, success = solving(Qsvt().plan(Hamiltonian(line(4, 4)), Goal(0.2)), [1, -2, 0, 3])
    assert names(circuit, range(4), {}) == (LOADED,)
    assert names(solver, *success[:2]) == (LOADED, SERIES)
    assert_exact(circuit, [([2, 0, 3], {1: 1}, None), ([1], {}, None)])
    assert_exact(solver, [success])


def test_only_a_wide_state_is_loaded_and_the_provenance_says_so():
    wide = np.arange(2.0**15)
    assert qfr.encode(wide).provenance.shortcuts == (LOADED,)
    assert not qfr.encode(wide[:100]).provenance.shortcuts
    with gate_by_gate():
        result = qfr.encode(wide)
    assert result.passed and not result.provenance.shortcuts
