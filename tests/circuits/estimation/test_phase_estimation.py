import numpy as np
import pytest
from qiskit.quantum_info import Statevector

from qfr import circuits as qc
from qfr.execution.runner import register


@pytest.mark.parametrize("taper", [0, 8])
def test_phase_estimation_peaks_at_the_eigenvalue(taper):
    clock = qc.Clock(bits=5, time=1.0, taper=taper)
    circuit = qc.phase_estimation(qc.DenseOracle(np.diag([0.1, 0.4])), [0, 1], clock)
    histogram = Statevector(circuit).probabilities(register(circuit, "clock"))
    assert histogram.argmax() == round(0.4 * 32)
    far = np.abs(np.arange(32) - 12.8) > 4
    assert histogram[far].sum() < 1e-5 if taper else histogram[far].sum() > 1e-2
