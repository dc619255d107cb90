"""quantum-linear-solvers: CX at optimisation level 1, and the probability of success."""

import json
import sys

import numpy as np
from linear_solvers import HHL
from qiskit import transpile
from qiskit_aer import AerSimulator

inputs = json.load(sys.stdin)
matrix, b = np.array(inputs["matrix"]), np.array(inputs["b"])
circuit = HHL().construct_circuit(matrix, b / np.linalg.norm(b))
basis = transpile(circuit, basis_gates=["cx", "u"], optimization_level=1)
cx = basis.count_ops()["cx"]
basis.save_statevector()
state = np.asarray(AerSimulator(method="statevector").run(basis).result().get_statevector())
solution = state[2 ** (circuit.num_qubits - 1) :][: len(b)]
success = float(np.linalg.norm(solution) ** 2)
print(json.dumps({"cx": cx, "success": success, "magnitudes": np.abs(solution).tolist()}))
