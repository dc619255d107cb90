"""The formulas that stand in for the compiler, against what the compiler makes."""

import networkx as nx
import numpy as np
import pytest

import qfr
from qfr import circuits as qc
from qfr.execution.cost import formulas
from qfr.execution.rounds import Request
from tests.matrices import random_matrix


def predicted_and_compiled(monkeypatch, circuit, qubits):
    monkeypatch.setattr(formulas, "MAX_BUILT_CX", 0)
    compiler = qfr.Device("fake_fez").compiler()
    predicted = formulas.cost_if_large(compiler, Request(circuit, qubits, 100, 0))
    return predicted, compiler.compile(circuit, qubits).cost


def test_a_routed_solve_has_the_predicted_gates(monkeypatch, rng):
    result = qfr.solve(random_matrix(rng, 8, 6), rng.normal(size=8), tol=0.01)
    circuit = result.circuits[0]
    predicted, compiled = predicted_and_compiled(monkeypatch, circuit, range(circuit.num_qubits))
    assert predicted.two_qubit_gates == pytest.approx(compiled.two_qubit_gates, rel=0.15)


def test_layers_of_terms_run_side_by_side(monkeypatch):
    circuit = qc.qaoa(np.triu(nx.to_numpy_array(nx.cycle_graph(24))), [0.3, 0.4])
    predicted, compiled = predicted_and_compiled(monkeypatch, circuit, range(24))
    assert predicted.two_qubit_gates == pytest.approx(compiled.two_qubit_gates, rel=0.25)
    assert predicted.fidelity == pytest.approx(compiled.fidelity, rel=0.2)
    assert predicted.local_share == pytest.approx(4 / 24)
