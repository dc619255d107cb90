import numpy as np
import pytest
from qiskit.quantum_info import Statevector

from qfr.circuits import block_encode, tally
from qfr.circuits.block_encodings.toeplitz import hermitian_design
from qfr.execution import synthesise
from tests.circuits.block_encodings.holding import assert_holds
from tests.structured import entries, line, toeplitz


@pytest.mark.parametrize("adder", ["fourier", "ripple"])
def test_shifts_on_an_odd_size_are_their_own_inverse(adder):
    design = hermitian_design(3, {0: 2, 1: 1j, 2: -1}, False, False, adder == "ripple")
    state = Statevector(np.random.default_rng(0).normal(size=2**7)).expand(
        Statevector.from_int(0, 2 ** (design.width - 7))
    )
    gates = synthesise(design.build())
    np.testing.assert_allclose(state.evolve(gates).evolve(gates).data, state.data, atol=1e-10)


def test_a_query_grows_with_the_square_of_the_qubits():
    costs = [block_encode(line(2**n), shift=True).cx_count() for n in (4, 8, 16)]
    assert costs == [2 * (n + 1) ** 2 for n in (4, 8, 16)]


@pytest.mark.parametrize(
    "matrix", [line(4), line(3), toeplitz(4, {-2: 1j, 0: 3, 1: 2})], ids=range(3)
)
def test_ripple_adders_hold_the_same_matrix(matrix):
    encoding = block_encode(matrix, shift=True, adder="ripple")
    assert_holds(encoding, entries(matrix))
    assert_holds(encoding + encoding, 2 * entries(matrix))


def test_ripple_adders_grow_with_the_qubits_and_need_no_rotations():
    counts = [
        tally(block_encode(line(2**n), shift=True, adder="ripple").circuit) for n in (4, 8, 12)
    ]
    assert counts[2].cx - counts[1].cx == counts[1].cx - counts[0].cx
    assert counts[2].rotations == 0
