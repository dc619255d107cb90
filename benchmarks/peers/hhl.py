"""quantum-linear-solvers by its fastest route: build the circuit, and run it once on Aer."""

import json
import sys
import time

import numpy as np
from linear_solvers import HHL
from qiskit import transpile
from qiskit_aer import AerSimulator

inputs = json.load(sys.stdin)
matrix, b = np.array(inputs["matrix"]), np.array(inputs["b"])
simulator = AerSimulator(method="statevector")
start = time.process_time()
circuit = HHL().construct_circuit(matrix, b / np.linalg.norm(b))
circuit.save_statevector()
job = simulator.run(transpile(circuit, simulator, optimization_level=0))
state = np.asarray(job.result().get_statevector())
seconds = time.process_time() - start
solution = state[2 ** (circuit.num_qubits - 1) :][: len(b)].real
print(json.dumps({"seconds": seconds, "direction": (solution / np.linalg.norm(solution)).tolist()}))
