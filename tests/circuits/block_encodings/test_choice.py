import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp
from scipy import sparse
from scipy.linalg import circulant

from qfr.circuits import block_encode, tally
from qfr.errors import InputError
from qfr.execution import synthesise
from tests.circuits.block_encodings.holding import DENSE, assert_holds
from tests.structured import entries, free_ends, grid, ising, line, scattered, toeplitz

RNG = np.random.default_rng(0)
SPRINGS = RNG.uniform(1, 2, 31)
MATRICES = {
    "tridiagonal": (line(32), "constant diagonals"),
    "odd size": (line(61), "constant diagonals"),
    "complex bands": (toeplitz(32, {-3: 1j, -1: 2, 0: -1, 1: 2, 3: -1j}), "constant diagonals"),
    "not Hermitian": (toeplitz(16, {-1: -1.5, 0: 3, 2: 0.5j}), "constant diagonals"),
    "periodic": (circulant([3, -1, 0, 0, 0.5, 0, 0, -1]), "constant diagonals"),
    "free ends": (free_ends(500), "nearly constant diagonals"),
    "periodic, odd size": (
        line(250) + toeplitz(250, {-249: -1, 249: -1}),
        "nearly constant diagonals",
    ),
    "grid": (grid(16, 8), "Kronecker sum"),
    "potential": (line(32) + sparse.diags_array(RNG.random(32)), "diagonals"),
    "springs": (
        sparse.diags_array([-SPRINGS, 4.0, -SPRINGS], offsets=[-1, 0, 1], shape=(32, 32)),
        "diagonals",
    ),
    "scattered": (scattered(128, 1, 1), "sparse"),
    "dense": (DENSE + DENSE.conj().T, "diagonals"),
    "dense, not Hermitian": (DENSE, "diagonals"),
    "Pauli sum": (ising(3, 4) + SparsePauliOp("YXZ", -0.3), "Pauli sum"),
    "complex Pauli sum": (SparsePauliOp(["XY", "II", "ZY"], [1j, 2, 1 - 1j]), "Pauli sum"),
    "identity": (-2 * np.eye(3), None),
    "one entry": ([[3.0]], None),
    "zero": (np.zeros((2, 2)), None),
}


@pytest.mark.parametrize("name", MATRICES)
def test_the_cheapest_design_holds_the_matrix_at_its_stated_cost(name):
    matrix, kind = MATRICES[name]
    encoding = block_encode(matrix, shift=True)
    assert kind in (None, encoding.kind)
    assert_holds(encoding, entries(matrix))
    built = synthesise(encoding.circuit).count_ops().get("cx", 0)
    assert built <= encoding.cx_count() == tally(encoding.circuit).cx <= 1.2 * built + 6


@pytest.mark.parametrize("name", ["tridiagonal", "periodic", "dense", "Pauli sum", "identity"])
def test_there_is_no_shift_unless_it_is_asked_for(name):
    encoding = block_encode(MATRICES[name][0])
    assert encoding.shift == 0
    assert_holds(encoding, entries(MATRICES[name][0]))


def test_rounding_does_not_make_a_matrix_non_hermitian():
    nearly = line(4).toarray()
    nearly[0, 1] *= 1 + 1e-15
    encoding = block_encode(nearly, shift=True)
    assert (encoding.asymmetry, encoding.shift) == (0, pytest.approx(2.5))
    assert_holds(encoding, nearly)


def test_a_scale_that_overflows_is_refused():
    with pytest.raises(InputError, match="too large for floating point"):
        block_encode(SparsePauliOp(["X", "Z"], [1.5e308, 1.5e308]))


def test_a_pauli_sum_of_the_identity_alone_is_all_shift():
    encoding = block_encode(SparsePauliOp("II", 3), shift=True)
    assert (encoding.kind, encoding.shift, encoding.cx_count()) == ("constant", 3, 0)
    assert_holds(encoding, 3 * np.eye(4))
