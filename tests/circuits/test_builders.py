"""The builders, run in plain Qiskit."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Operator, Statevector, SuperOp, partial_trace
from scipy.linalg import expm

from qfr import InputError
from qfr import circuits as qc
from qfr.circuits.arithmetic import signed
from qfr.circuits.oracles.density import PartialSwaps
from qfr.execution import synthesise
from qfr.execution.runner import register
from tests.matrices import random_matrix


def outcome(circuit, name):
    probabilities = Statevector(circuit).probabilities(register(circuit, name))
    assert probabilities.max() == pytest.approx(1, abs=1e-12)
    return int(probabilities.argmax())


def cx(circuit):
    return synthesise(circuit).count_ops()["cx"]


@given(st.lists(st.integers(-40, 40), min_size=1, max_size=5))
def test_adder_is_exact(addends):
    circuit = qc.qft_adder(addends)
    assert signed(outcome(circuit, "sum"), circuit.num_qubits) == sum(addends)


def test_each_addend_keeps_its_own_gates():
    few, many = (synthesise(qc.qft_adder([1] * n + [5, 9])).count_ops() for n in (2, 4))
    assert many["u"] > few["u"]


@given(st.integers(0, 7), st.integers(0, 7))
def test_multiplier_is_exact(a, b):
    assert outcome(qc.qft_multiplier(a, b), "product") == a * b


@pytest.mark.parametrize(("a", "b", "total"), [(3, 2, 0), (7, 7, 1), (0, 5, 6)])
def test_register_adder(a, b, total):
    adder = qc.register_adder(3, count=2)
    state = Statevector.from_int(a + 8 * b + 64 * total, 2**9).evolve(adder)
    assert state.probabilities()[a + 8 * b + 64 * ((a + b + total) % 8)] == pytest.approx(1)


def test_stated_costs(rng):
    assert cx(qc.amplitude_encoding(rng.normal(size=32))) == 2**5 - 2
    assert cx(qc.amplitude_encoding(np.exp(1j * rng.normal(size=32)) * rng.random(32))) == 60
    assert cx(qc.qft_adder([5, -3, 7])) == 6 * 5
    assert cx(qc.register_adder(3, count=2)) == 2 * 3 * 4 + 2 * 3 * 2
    assert cx(qc.qft_multiplier(5, 7)) <= 3 * 10 + 6 * 5


@pytest.mark.parametrize("operands", [[], [1.5], [2**60]])
def test_adder_refuses_bad_operands(operands):
    with pytest.raises(InputError):
        qc.qft_adder(operands)


@pytest.mark.parametrize("taper", [0, 8])
def test_phase_estimation_peaks_at_the_eigenvalue(taper):
    clock = qc.Clock(bits=5, time=1.0, taper=taper)
    circuit = qc.phase_estimation(qc.DenseOracle(np.diag([0.1, 0.4])), [0, 1], clock)
    histogram = Statevector(circuit).probabilities(register(circuit, "clock"))
    assert histogram.argmax() == round(0.4 * 32)
    far = np.abs(np.arange(32) - 12.8) > 4
    assert histogram[far].sum() < 1e-5 if taper else histogram[far].sum() > 1e-2


def test_hhl_leaves_the_solution_where_its_docstring_says(rng):
    matrix, b = random_matrix(rng, 4, 3), rng.normal(size=4)
    oracle = qc.DenseOracle(matrix)
    table = qc.inverse_table(oracle.hamiltonian.bounds())
    circuit = qc.hhl(oracle, b, table)
    found = Statevector(circuit).data[2 ** (circuit.num_qubits - 1) :][:4]
    expected = table.scale * np.linalg.solve(matrix, b) / np.linalg.norm(b)
    np.testing.assert_allclose(found, expected, atol=1e-6)


@example(1.0, 0, 1e-5)
@example(2**2.75, 0, 1e-10)
@given(st.floats(1, 300), st.sampled_from([1, 0, -1]), st.sampled_from([1e-2, 1e-5, 1e-9]))
def test_tables_hold_between_their_grid_points(condition, sign, tol):
    bounds = qc.Bounds(3 / condition, 3, sign)
    x = np.geomspace(bounds.lower, 3, 97) * (sign or (-1) ** np.arange(97))

    def average(table):
        return table.clock.distributions(x) @ table.values

    inverse, log = qc.inverse_table(bounds, tol), qc.log_table(bounds, tol)
    assert np.abs(inverse.values).max() <= 1
    np.testing.assert_allclose(average(inverse), inverse.scale / x, rtol=tol)
    np.testing.assert_allclose(average(log), np.log(np.abs(x) / log.scale), atol=tol, rtol=0)


def test_tables_learn_nothing_but_coarse_bounds():
    one, other = (qc.Hamiltonian(np.diag(d)).bounds() for d in ([1.02, 2, 3.7], [1.15, 3, 3.9]))
    assert one == other


@pytest.mark.parametrize("order", [1, 2, 4])
def test_trotter_error_falls_at_its_order(order, rng):
    matrix = random_matrix(rng, 4, 3, "hermitian")
    exact = expm(2j * np.pi * 0.02 * matrix)

    def error(steps):
        circuit = QuantumCircuit(3)
        oracle = qc.TrotterOracle(matrix, order=order, steps=steps)
        oracle.evolve(circuit, qc.Clock(1, 0.02), [0, 1], [2])
        return np.linalg.norm(Operator(synthesise(circuit)).data[4:, 4:] - exact)

    assert np.log2(error(2) / error(4)) == pytest.approx(order, abs=0.15)


def test_density_error_falls_as_one_over_copies(rng):
    rows = rng.normal(size=(4, 4))
    rows /= np.linalg.norm(rows)
    start = DensityMatrix(np.full(8, 8**-0.5))
    exact = start.evolve(expm(2j * np.kron(np.diag([0, 1]), rows.T @ rows)))

    def error(copies):
        channel = SuperOp(PartialSwaps(rows, 2 / copies, copies).superoperator())
        return np.linalg.norm((start.evolve(channel) - exact).data, "nuc")

    assert np.log10(error(100) / error(1000)) == pytest.approx(1, abs=0.05)


def test_partial_swaps_are_the_channel_that_is_simulated(rng):
    rows = rng.normal(size=(2, 4))
    swaps = PartialSwaps(rows / np.linalg.norm(rows), 0.4, 3)
    state = np.exp(1j * rng.normal(size=8)) / np.sqrt(8)
    whole = DensityMatrix(np.pad(state, (0, 56))).evolve(swaps)
    expected = DensityMatrix(state).evolve(SuperOp(swaps.superoperator()))
    np.testing.assert_allclose(partial_trace(whole, [3, 4, 5]).data, expected.data, atol=1e-12)
