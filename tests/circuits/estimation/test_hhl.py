import numpy as np
from qiskit.quantum_info import Statevector

from qfr import circuits as qc
from tests.matrices import random_matrix


def test_hhl_leaves_the_solution_where_its_docstring_says(rng):
    matrix, b = random_matrix(rng, 4, 3), rng.normal(size=4)
    oracle = qc.DenseOracle(matrix)
    table = qc.inverse_table(oracle.hamiltonian.bounds())
    circuit = qc.hhl(oracle, b, table)
    found = Statevector(circuit).data[2 ** (circuit.num_qubits - 1) :][:4]
    expected = table.scale * np.linalg.solve(matrix, b) / np.linalg.norm(b)
    np.testing.assert_allclose(found, expected, atol=1e-6)
