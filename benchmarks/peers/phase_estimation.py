"""qiskit-algorithms' PhaseEstimation: the likeliest eigenvalue, on 8 clock qubits."""

import json
import sys
import time

import numpy as np
from qiskit import QuantumCircuit
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2
from qiskit_algorithms import PhaseEstimation
from scipy.linalg import expm

inputs = json.load(sys.stdin)
covariance = np.array(inputs["covariance"])
compiler = generate_preset_pass_manager(0, backend=AerSimulator())
start = time.process_time()
width = len(covariance).bit_length() - 1
unitary, state = QuantumCircuit(width), QuantumCircuit(width)
unitary.unitary(expm(2j * np.pi * covariance / np.trace(covariance)), range(width))
state.h(range(width))
sampler = SamplerV2(default_shots=inputs["shots"], seed=inputs["seed"])
estimator = PhaseEstimation(8, sampler, transpiler=compiler)
phase = estimator.estimate(unitary, state).phase
seconds = time.process_time() - start
print(json.dumps({"seconds": seconds, "eigenvalue": phase * np.trace(covariance)}))
