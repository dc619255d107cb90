"""Seeded outputs of compiling, costing and running one fixed circuit."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.execution import depolarizing
from qfr.execution.runner import Runner
from qfr.execution.submissions import resumable


@resumable
def histogram(backend):
    circuit = QuantumCircuit(3, name="triangle")
    for qubit in range(3):
        circuit.ry(0.7 + qubit, qubit)
        circuit.cx(qubit, (qubit + 1) % 3)
    return Runner(backend, 2000, seed=0).distribution(circuit, [0, 1], {})


CASES = {
    "aer": lambda: "aer",
    "fake": lambda: "fake_manila",
    "raw": lambda: qfr.Device("fake_manila", mitigate=False),
    "rehearsal": lambda: qfr.Device("ibm:fake_manila", budget=60),
    "extrapolated": lambda: qfr.Device(depolarizing(0.05), zne=True),
}
HISTOGRAMS = {
    "aer": [0.0795, 0.368, 0.4805, 0.072],
    "fake": [0.099, 0.37, 0.4653, 0.0658],
    "raw": [0.1405, 0.3365, 0.429, 0.094],
    "rehearsal": [0.1027, 0.3663, 0.4577, 0.0733],
    "extrapolated": [0.0757, 0.376, 0.481, 0.0674],
}
# Two-qubit gates, circuits, shots, cap, seconds and fidelity.
ESTIMATES = {
    "aer": (3, 1, 2000, None, None, None),
    "fake": (6, 3, 6000, 8, 3.5699, 0.8191),
    "raw": (6, 1, 2000, 6, 2.5263, 0.8191),
    "rehearsal": (6, 3, 6144, 8, 3.6085, 0.806),
    "extrapolated": (9, 3, 96000, None, None, None),
}


@pytest.mark.parametrize("case", CASES)
def test_histograms(case):
    np.testing.assert_allclose(histogram(CASES[case]()), HISTOGRAMS[case], atol=2e-3)


@pytest.mark.parametrize("case", CASES)
def test_estimates(case):
    cost = qfr.estimate(histogram, CASES[case]())
    found = cost.two_qubit_gates, cost.circuits, cost.shots, cost.cap, cost.seconds, cost.fidelity
    assert found == pytest.approx(ESTIMATES[case], abs=1e-3)
