"""The forms of a QUBO that are taken, and those that are refused."""

import networkx as nx
import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp

import qfr


@pytest.mark.parametrize(
    "Q",
    [
        SparsePauliOp(["ZZ", "IZ"], [1 + 1e-15j, 0.5]),
        SparsePauliOp(["ZZ", "IZ", "XY"], [1, 0.5, 1e-17j]),
        SparsePauliOp(["ZZ", "IZ", "XX"], [1, 0.5, 1e-17]),
        np.array([[-3, 4 + 1e-15j], [0, -2]]),
    ],
)
def test_rounding_in_an_operator_is_no_reason_to_refuse_it(Q):
    assert list(qfr.solve_qubo(Q, "exact").value) == [1, 0]


@pytest.mark.parametrize(
    ("Q", "message"),
    [
        (SparsePauliOp(["XZ"]), "only Z terms.*XZ"),
        (SparsePauliOp(["ZZZ"]), "one or two qubits"),
        (SparsePauliOp(["ZZ"], [1j]), "real"),
        (nx.path_graph(3), "independent_set"),
        ([[1e308, 1e308], [0, -1e308]], "scale it"),
    ],
)
def test_what_is_not_a_qubo_is_refused(Q, message):
    with pytest.raises(qfr.InputError, match=message):
        qfr.solve_qubo(Q)
