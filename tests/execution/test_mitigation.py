"""Readout mitigation."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError

import qfr
from qfr.execution.mitigation import read_samples


def test_mitigation_undoes_readout_errors_and_keeps_the_raw_counts():
    noise = NoiseModel()
    for qubit, flip in enumerate((0.2, 0.05, 0.1)):
        noise.add_readout_error(ReadoutError([[1 - flip / 2, flip / 2], [flip, 1 - flip]]), [qubit])
    aer, run = AerSimulator(noise_model=noise), {"shots": 50_000, "seed": 0, "tol": 1e-3}
    with pytest.warns(qfr.CheckWarning):
        plain = qfr.encode(np.arange(1, 9), backend=aer, **run)
    corrected = qfr.encode(np.arange(1, 9), backend=qfr.Device(aer, mitigate=True), **run)
    assert corrected.error < plain.error / 5
    assert corrected.raw == plain.raw
    assert "mthree" in corrected.provenance.classical_steps[-1]


@pytest.mark.parametrize("counts", [{0: 10}, {0: 9, 1: 1}])
def test_a_stuck_qubit_does_not_cost_the_counts(counts):
    stuck = {0: 10}
    (sample,) = read_samples([counts, stuck, stuck], [[3]] * 3, [True], [None])
    assert sample.counts == counts
    assert sum(sample.frequencies.values()) == pytest.approx(1)
