"""qiskit-algorithms' PhaseEstimation: eigenvalues only, 8 clock qubits, 100,000 shots."""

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

covariance = np.array(json.load(sys.stdin)["covariance"])
compiler = generate_preset_pass_manager(0, backend=AerSimulator())
start = time.perf_counter()
width = len(covariance).bit_length() - 1
unitary, state = QuantumCircuit(width), QuantumCircuit(width)
unitary.unitary(expm(2j * np.pi * covariance / np.trace(covariance)), range(width))
state.h(range(width))
estimator = PhaseEstimation(8, SamplerV2(default_shots=100_000), transpiler=compiler)
phase = estimator.estimate(unitary, state).phase
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "eigenvalue": phase * np.trace(covariance)}))
