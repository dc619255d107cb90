"""Each block's definition, inverse, controlled form and cost, against its formula."""

import numpy as np
import pytest
from qiskit.circuit.library import RYGate
from qiskit.quantum_info import Operator
from scipy.linalg import block_diag, dft

from qfr.circuits import Fourier, controlled, tally
from qfr.circuits.costs import circuit_cx
from qfr.circuits.gates.blocks import PhasePowers, PhaseTable, Repeat, RotationTable, circuit_of
from qfr.circuits.gates.composite import Flip, reflection
from qfr.execution import synthesise

ANGLES = np.random.default_rng(0).normal(size=4)
REVERSED = [0, 4, 2, 6, 1, 5, 3, 7]


def flips(width, *pairs):
    """The permutation matrix that exchanges each pair of basis states."""
    matrix = np.eye(2**width)
    for pair in pairs:
        matrix[list(pair)] = matrix[list(pair[::-1])]
    return matrix


BLOCKS = {
    "rotations": (RotationTable(ANGLES), block_diag(*[RYGate(a).to_matrix() for a in ANGLES]), 4),
    "phases": (PhaseTable(ANGLES), np.diag(np.exp(1j * ANGLES)), 2),
    "powers": (
        PhasePowers(ANGLES, 2),
        np.diag(np.exp(2j * np.pi * np.outer(range(4), ANGLES)).ravel()),
        10,
    ),
    "Fourier": (Fourier(3), dft(8, "sqrtn").conj()[REVERSED], 6),
    "repeat": (Repeat(PhaseTable(ANGLES), 5), np.diag(np.exp(5j * ANGLES)), 10),
    "flip": (Flip([1, 0, 1]), flips(4, (10, 11)), 14),
    "flip with a spare": (Flip([1, 0, 1], spare=True), flips(5, (20, 21), (22, 23)), 18),
    "reflection": (reflection(2), np.diag([1, -1, -1, -1] * 2), 1),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_a_block_is_its_formula_at_its_cost(name):
    gate, matrix, cx = BLOCKS[name]
    circuit = circuit_of(gate.num_qubits, (gate, range(gate.num_qubits)))
    assert Operator(synthesise(circuit)) == Operator(matrix)
    assert Operator(circuit.inverse()) == Operator(matrix).adjoint()
    assert Operator(controlled(circuit)) == Operator(block_diag(np.eye(len(matrix)), matrix))
    assert synthesise(circuit).count_ops()["cx"] <= circuit_cx(circuit) == tally(circuit).cx == cx


def test_angles_that_ignore_a_control_need_no_gates_on_it():
    assert RotationTable(np.tile(ANGLES, 4)).cx_count() == 4
    assert RotationTable(np.ones(8)).cx_count() == 0


@pytest.mark.parametrize("reach", [0, 1, 3, 9])
def test_an_approximate_transform_costs_what_it_says(reach):
    gate = Fourier(5, reach=reach)
    assert 2 * gate.definition.count_ops().get("cp", 0) == gate.cx_count()
