"""quantum-linear-solvers by its fastest route: build the circuit, and run it once on Aer."""

import json
import sys
import time

import numpy as np
from linear_solvers import HHL
from qiskit import transpile
from qiskit_aer import AerSimulator

simulator = AerSimulator(method="statevector")


def solve(matrix, b):
    """The solution's direction, and the CPU seconds to build, to transpile and to run."""
    times = [time.process_time()]
    circuit = HHL().construct_circuit(np.array(matrix), np.array(b) / np.linalg.norm(b))
    circuit.save_statevector()
    times.append(time.process_time())
    compiled = transpile(circuit, simulator, optimization_level=0)
    times.append(time.process_time())
    state = np.asarray(simulator.run(compiled).result().get_statevector())
    times.append(time.process_time())
    solution = state[2 ** (circuit.num_qubits - 1) :][: len(b)].real
    return (solution / np.linalg.norm(solution)).tolist(), np.diff(times).tolist()


inputs = json.load(sys.stdin)
solve(*inputs["warm_up"])
direction, seconds = solve(inputs["matrix"], inputs["b"])
print(json.dumps({"seconds": seconds, "direction": direction}))
