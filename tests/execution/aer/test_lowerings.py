"""The contract: a circuit means the same on ideal Aer as it does in basis gates."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import DensityMatrix, Statevector

from qfr import circuits as qc
from qfr.circuits.arithmetic import adder_template, multiplier_template
from qfr.execution import synthesise
from qfr.execution.runner import Runner, register
from tests.matrices import random_matrix

RNG = np.random.default_rng(1)
REAL, COMPLEX = random_matrix(RNG, 3, 2), random_matrix(RNG, 2, 2, "complex")
CLOCK = qc.Clock(3, 0.07, 2.0, zoom=2)
REFERENCE = qc.Reference(np.array([0.6, 0.8]), 0.7)


def hhl(oracle, b, **options):
    return qc.hhl(oracle, b, qc.inverse_table(oracle.hamiltonian.bounds(), bits=3), **options)


def isometry():
    circuit = qc.amplitude_encoding(np.arange(16))
    circuit.append(qc.Isometry(np.linalg.qr(RNG.normal(size=(13, 3)))[0]), circuit.qubits)
    return circuit


BUILDERS = {
    "encoding": lambda: qc.amplitude_encoding([1, -2j, 3, 0, 5]),
    "encoding with reference": lambda: qc.amplitude_encoding([1, -2, 3], reference=REFERENCE),
    "fitted line": lambda: qc.fit_line([1, -2j, 3, 0, 5], 0.01).circuit(),
    "isometry": isometry,
    "estimation": lambda: qc.phase_estimation(qc.DenseOracle(REAL), [1, 2, 3], CLOCK),
    "wide clock": lambda: qc.phase_estimation(qc.DenseOracle([[2]]), [1], qc.Clock(7, 0.1, 5)),
    "flat clock": lambda: qc.phase_estimation(qc.DenseOracle(REAL), [1, 0], qc.Clock(3, 0.1)),
    "estimation with reference": lambda: qc.phase_estimation(
        qc.DenseOracle(REAL), [1, 2, 3], CLOCK, reference=REFERENCE, reference_bin=5
    ),
    "spectrum": lambda: qc.spectrum_estimation(qc.DenseOracle(COMPLEX), CLOCK),
    "trotter spectrum": lambda: qc.spectrum_estimation(qc.TrotterOracle(REAL, steps=1), CLOCK),
    "hhl": lambda: hhl(qc.DenseOracle(REAL), [1, -1, 2]),
    "hhl columns": lambda: hhl(qc.DenseOracle(REAL), np.eye(3)),
    "hhl dilated": lambda: hhl(qc.DenseOracle(COMPLEX), [1, 1j]),
    "hhl trotter": lambda: hhl(qc.TrotterOracle(COMPLEX, order=1, steps=2), [1, 1j]),
    "hhl amplified": lambda: hhl(qc.DenseOracle(REAL), [1, 0, 2], rounds=1),
    "hhl amplified with reference": lambda: hhl(
        qc.DenseOracle(REAL), [1, 0, 2], rounds=2, reference=REFERENCE
    ),
    "qaoa": lambda: qc.qaoa(np.arange(64).reshape(8, 8) / 50, [0.3, 0.2, -0.7, 0.4]),
    "constrained qaoa": lambda: qc.constrained_qaoa(
        np.arange(36).reshape(6, 6) / 9, np.tri(6, k=-2), [0.3, 0.2, -0.7, 0.4]
    ),
    "adder": lambda: qc.qft_adder([3, -7, 1]),
    "register adder": lambda: qc.register_adder(2),
    "multiplier": lambda: qc.qft_multiplier(3, 2),
}


def both_states(circuit):
    basis = synthesise(circuit)
    assert set(basis.count_ops()) <= {"cx", "u", "barrier"}
    return Runner().amplitudes(circuit, range(circuit.num_qubits), {}), Statevector(basis).data


@pytest.mark.parametrize("name", BUILDERS)
def test_lowerings_agree(name):
    np.testing.assert_allclose(*both_states(BUILDERS[name]()), atol=1e-9)


def test_lowerings_agree_on_density_matrix_exponentiation():
    oracle = qc.DensityOracle([[1, 0.5], [0.2, -1]], steps=2)
    circuit = qc.phase_estimation(oracle, [1, 2], qc.Clock(2, 0.1), reference=REFERENCE)
    circuit.h(circuit.qubits[-1])
    qubits = [q for name in ("system", "clock", "pointer") for q in register(circuit, name)]
    expected = DensityMatrix(synthesise(circuit)).probabilities(qubits)
    np.testing.assert_allclose(Runner().distribution(circuit, qubits, {}), expected, atol=1e-10)


def assert_encodes(vector):
    expected = vector / np.abs(vector).max()
    for state in both_states(qc.amplitude_encoding(vector)):
        padded = np.pad(expected / np.linalg.norm(expected), (0, len(state) - len(vector)))
        np.testing.assert_allclose(state, padded, atol=1e-9)


@pytest.mark.parametrize(
    "vector",
    [
        np.exp(-((np.arange(64) - 32.0) ** 2)),
        10.0 ** RNG.uniform(-16, 0, 128) * RNG.choice([-1, 1], 128),
        10.0 ** RNG.uniform(-16, 0, 37) * np.exp(1j * RNG.uniform(0, 7, 37)),
        1 + 1e-6 * RNG.normal(size=16),
        np.array([-3.0]),
        np.array([1e300, -1e300, 1e299]),
        np.array([1e-300j, 2e-300]),
    ],
)
def test_hard_vectors_encode_in_both_lowerings(vector):
    assert_encodes(vector)


@given(st.lists(st.complex_numbers(max_magnitude=1e6, allow_subnormal=False), max_size=20))
def test_any_vector_encodes_in_both_lowerings(entries):
    assert_encodes(np.array([*entries, 1e-3]))


def test_staged_run_equals_a_whole_one(rng):
    circuit = hhl(qc.DenseOracle(random_matrix(rng, 64, 2, "hermitian")), rng.normal(size=64))
    staged = Runner().amplitudes(circuit, range(6), {6: 0, 7: 0, 8: 0, 9: 1})
    np.testing.assert_allclose(staged, Statevector(circuit).data[512 : 512 + 64], atol=1e-9)


def test_parameter_batches_equal_bound_circuits(rng):
    for template in (adder_template(2, 5), multiplier_template(3)):
        operands = rng.integers(0, 8, (6, 2))
        bound = [
            Statevector(template.bind(row)).probabilities(template.output_qubits).argmax()
            for row in operands
        ]
        assert Runner().integers(template, operands) == bound
