import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector, random_statevector
from scipy import sparse
from scipy.linalg import circulant

from qfr.circuits import BlockEncoding, block_encode, gram_encoding, kronecker_sum, tally
from qfr.circuits.block_encodings import designs
from qfr.circuits.block_encodings.base import dilated
from qfr.circuits.block_encodings.columns import column_designs
from qfr.circuits.block_encodings.permutations import permutation
from qfr.circuits.block_encodings.toeplitz import hermitian_design
from qfr.errors import InputError
from qfr.execution import synthesise
from tests.structured import entries, free_ends, grid, ising, line, scattered, toeplitz

RNG = np.random.default_rng(0)
DENSE = RNG.normal(size=(3, 3)) + 1j * RNG.normal(size=(3, 3))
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


def held(encoding, vector):
    """A times a vector, by plain Qiskit on the encoding's CX and U gates."""
    circuit, places = synthesise(encoding.circuit), np.arange(2**encoding.design.system)
    state = np.zeros(2**circuit.num_qubits, complex)
    state[places[encoding.support]] = vector
    block = Statevector(state).evolve(circuit).data[places]
    assert np.abs(np.delete(block, encoding.support)).max(initial=0) < 1e-12
    return encoding.scale * block[encoding.support] + encoding.shift * vector


def assert_holds(encoding, matrix):
    vector = [1, 1j] @ np.random.default_rng(1).normal(size=(2, len(matrix)))
    np.testing.assert_allclose(held(encoding, vector), matrix @ vector, atol=1e-10)
    np.testing.assert_allclose(encoding.apply(vector), matrix @ vector, atol=1e-10)
    np.testing.assert_allclose(encoding.apply(vector, True), matrix.conj().T @ vector, atol=1e-10)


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


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(2, 7), st.integers(0, 99), st.sampled_from([float, complex]))
def test_the_column_designs_are_their_own_inverses(size, seed, dtype):
    matrix = scattered(size, 1, seed, dtype=dtype)
    for design in column_designs(matrix.tocoo(), True):
        unitary = Operator(design.gate).data
        block = design.scale * unitary[:size, :size] + design.shift * np.eye(size)
        np.testing.assert_allclose(block, matrix.toarray(), atol=1e-10)
        np.testing.assert_allclose(unitary, unitary.conj().T, atol=1e-10)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(1, 4).flatmap(lambda width: st.permutations(range(2**width))))
def test_any_permutation_is_routed(targets):
    found = Operator(permutation(np.array(targets))).data
    np.testing.assert_allclose(found, np.eye(len(targets))[:, targets], atol=1e-12)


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


def test_encodings_combine_inside_the_circuit():
    A, B = line(3).toarray(), DENSE
    first, second = block_encode(A, shift=True), block_encode(B)
    assert_holds(first @ second, A @ B)
    assert_holds(np.float64(2) * first - second.adjoint() * 1j, 2 * A - 1j * B.conj().T)
    assert_holds(-first, -A)
    C = np.array([[1, 2], [0, 1j]])
    assert_holds(
        kronecker_sum(first, block_encode(C)), np.kron(A, np.eye(2)) + np.kron(np.eye(3), C)
    )
    zero = np.zeros((3, 3))
    for encoding, matrix in [(second, B), (first + second, A + B)]:
        assert_holds(dilated(encoding), np.block([[zero, matrix], [matrix.conj().T, zero]]))


@pytest.mark.parametrize("adder", ["fourier", "ripple"])
def test_shifts_on_an_odd_size_are_their_own_inverse(adder):
    design = hermitian_design(3, {0: 2, 1: 1j, 2: -1}, False, False, adder == "ripple")
    state = Statevector(np.random.default_rng(0).normal(size=2**7)).expand(
        Statevector.from_int(0, 2 ** (design.width - 7))
    )
    gates = synthesise(design.build())
    np.testing.assert_allclose(state.evolve(gates).evolve(gates).data, state.data, atol=1e-10)


def test_a_walk_gets_a_design_that_is_its_own_inverse():
    single = block_encode([[1.0, 2], [2, -1]])
    square = (single @ single).redesigned(designs.involution)
    assert_holds(square, 5 * np.eye(2))
    unitary = Operator(square.circuit).data
    np.testing.assert_allclose(unitary, unitary.conj().T, atol=1e-10)


@pytest.mark.parametrize("norm", [None, 9])
def test_data_give_their_gram_matrix(norm):
    data = np.vstack([DENSE[:2], np.zeros(3)])
    encoding = gram_encoding(data, norm=norm)
    assert_holds(encoding, data.conj().T @ data)
    assert_holds(gram_encoding(data[:2], norm=norm, of_rows=True), data[:2] @ data[:2].conj().T)
    assert encoding.interval == pytest.approx((0, (norm or np.linalg.norm(data)) ** 2))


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


def test_a_users_ancillas_can_be_anywhere():
    circuit = QuantumCircuit(3)
    circuit.cry(2, 1, 0)
    circuit.x(2)
    wanted = np.kron([[0, 1], [1, 0]], np.diag([1, np.cos(1)]))
    for ancillas in ([0], circuit.qubits[:1]):
        assert_holds(BlockEncoding(circuit, ancillas, 2), 2 * wanted)


def test_what_is_no_block_encoding_is_refused():
    circuit = QuantumCircuit(3)
    circuit.h(range(3))
    for arguments, options, cause in [
        ((circuit, 3, 1), {}, "ancillas"),
        ((circuit, [0, 7], 1), {}, "ancillas"),
        ((circuit, 1, 0), {}, "scale"),
        ((np.eye(2), 1, 1), {}, "block_encode"),
        ((circuit.measure_all(inplace=False), 1, 1), {}, "unitary"),
        ((circuit, 1, 1), {"matrix": np.eye(8)}, "no block encoding of a 8x8"),
        ((circuit, 1, 1), {"matrix": np.eye(3)}, "no block encoding of a 3x3"),
        ((QuantumCircuit(40), 1, 1), {}, "40 qubits"),
    ]:
        with pytest.raises(InputError, match=cause):
            BlockEncoding(*arguments, **options)
    with pytest.raises(InputError, match="2 and 3 rows"):
        block_encode(np.eye(2)) + block_encode(np.eye(3))
