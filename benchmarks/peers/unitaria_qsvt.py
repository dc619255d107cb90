"""unitaria's QSVT on tridiagonal (-1, 2.5, -1), replayed on Aer. It needs Python 3.12."""

import json
import sys
import time

import numpy as np
import unitaria as ut
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit_aer import AerSimulator

inputs = json.load(sys.stdin)
bits, size = inputs["bits"], 2 ** inputs["bits"]
simulator, gates = AerSimulator(method="statevector"), get_standard_gate_name_mapping()
start = time.process_time()
# The extra bit keeps a shift from wrapping round.
step = ut.Increment(bits=bits + 1)
matrix = (2.5 * ut.Identity(dim=2 * size) - step - step.adjoint())[:size, :size]
node = ut.Pseudoinverse(matrix, 9, inputs["tol"]) @ ut.Ones(size)
theirs = node.circuit()
circuit = QuantumCircuit(max(theirs.n_qubits, max(theirs._tq_circuit.qubits) + 1))
for gate in theirs._tq_circuit.gates:
    name, controls = gate.name.lower(), list(gate.control or ())
    angles = [float(gate.parameter)] if hasattr(gate, "parameter") else []
    if name == "globalphase" and not controls:
        circuit.global_phase += angles[0]
        continue
    targets = [controls.pop()] if name == "globalphase" else gate.target
    ours = gates["p" if name.endswith("phase") else {"i": "id"}.get(name, name)].base_class(*angles)
    ours = ours.control(len(controls), annotated=False) if controls else ours
    for qubits in [targets] if name == "swap" else zip(targets):
        circuit.append(ours, [*controls, *qubits])
circuit.save_statevector()
state = (
    simulator.run(transpile(circuit, simulator, optimization_level=0)).result().get_statevector()
)
solution = node.normalization * node.subspace_out.project(np.asarray(state))
seconds = time.process_time() - start
print(
    json.dumps(
        {"seconds": seconds, "qubits": circuit.num_qubits, "solution": solution.real.tolist()}
    )
)
