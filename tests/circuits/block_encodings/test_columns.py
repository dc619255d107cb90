import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Operator, random_statevector

from qfr.circuits import BlockEncoding, block_encode
from qfr.circuits.block_encodings.columns import column_designs
from tests.circuits.block_encodings.holding import assert_holds
from tests.structured import free_ends, scattered, toeplitz


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(2, 7), st.integers(0, 99), st.sampled_from([float, complex]))
def test_the_column_designs_are_their_own_inverses(size, seed, dtype):
    matrix = scattered(size, 1, seed, dtype=dtype)
    for design in column_designs(matrix.tocoo(), True):
        unitary = Operator(design.gate).data
        block = design.scale * unitary[:size, :size] + design.shift * np.eye(size)
        np.testing.assert_allclose(block, matrix.toarray(), atol=1e-10)
        np.testing.assert_allclose(unitary, unitary.conj().T, atol=1e-10)


def test_a_few_unusual_columns_need_only_a_few_states():
    ring = toeplitz(13, {-12: 2, -1: 1j, 0: 3, 1: -1j, 12: 2}).tolil()
    ring[6, 6] = -1
    for matrix, shifted in [(ring.tocoo(), True), (free_ends(8).tocoo(), False)]:
        design = column_designs(matrix, shifted)[2]
        encoding = BlockEncoding.of(design, block_encode(matrix).held, None)
        assert_holds(encoding, matrix.toarray())
        assert encoding.cx_count() <= design.cx_estimate
        state = random_statevector(2**design.width, seed=0)
        twice = state.evolve(design.gate).evolve(design.gate)
        np.testing.assert_allclose(twice.data, state.data, atol=1e-10)
    large = block_encode(free_ends(2**16), shift=True)
    assert large.interval == (0.5, 4.5) and large.cx_count() < 2500
