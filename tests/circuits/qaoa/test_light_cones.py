"""Local means from light cones equal those of the state vector."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qfr.circuits import qaoa
from qfr.circuits.qaoa.light_cones import MAX_LAYERS, Layers, neighbourhood_share
from qfr.circuits.qaoa.qubo import bits_of


def assert_exact(circuit, layers, moments):
    shares = Statevector(circuit).probabilities()
    spins = 1 - 2 * bits_of(np.arange(len(shares)), circuit.num_qubits)
    np.testing.assert_allclose(moments.singles, shares @ spins, atol=1e-12)
    np.testing.assert_allclose(moments.pairs, shares @ spins[:, layers.edges].prod(2), atol=1e-12)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 7), st.integers(1, 2), st.booleans())
def test_one_or_two_layers_are_exact_on_graphs_with_loops(seed, size, depth, warm):
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.5 / depth**2)
    start = rng.random(size) if warm else None
    circuit = qaoa(matrix, rng.normal(size=2 * depth), initial_state=start)
    layers = Layers.of(circuit)
    moments = layers.moments()
    assert moments.exact
    assert_exact(circuit, layers, moments)


@pytest.mark.parametrize("depth", [2, 3, 4])
def test_belief_propagation_is_exact_on_a_tree(depth, rng):
    matrix = np.diag(rng.normal(size=8))
    matrix[rng.integers(range(1, 8)), range(1, 8)] = rng.normal(size=7)
    circuit = qaoa(matrix, rng.normal(size=2 * depth))
    layers = Layers.of(circuit)
    assert layers.depth == depth
    assert_exact(circuit, layers, layers.quick_moments())


def test_other_gates_are_read_as_layers():
    circuit = QuantumCircuit(3)
    circuit.u(1, 2, 3, range(3))
    circuit.cx(0, 1)
    circuit.cz(1, 2)
    circuit.rx(0.7, range(3))
    layers = Layers.of(circuit)
    assert_exact(circuit, layers, layers.moments())


def test_what_cannot_be_summed_says_so():
    assert not Layers.of(qaoa(np.ones((20, 20)), [0.1] * 4)).moments().exact
    assert Layers.of(qaoa(np.ones((2, 2)), [0.1] * 2 * (MAX_LAYERS + 1))) is None


def test_a_pair_on_a_ring_has_two_neighbours():
    assert neighbourhood_share(np.argwhere(np.roll(np.eye(20), 1, axis=0)), 20) == 4 / 20
