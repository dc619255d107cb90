"""Shots that are drawn from Aer's probabilities are held equal to those of Aer's own sampler."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from scipy.stats import chi2_contingency

import qfr
from qfr.circuits import Clock, DenseOracle, DensityOracle, phase_estimation
from qfr.execution import gate_by_gate
from qfr.execution.aer import sampling, simulator
from qfr.execution.backends import ideal_aer
from tests.dead import KINDS, dead_backend

A, B = np.array([[2, 1], [1, 3]]), [1, -2]


@pytest.mark.parametrize("oracle", [DenseOracle(A), DensityOracle(A, steps=8)])
def test_both_give_one_distribution(oracle):
    circuit, qubits = phase_estimation(oracle, B, Clock(3, 0.17)), [3, 0, 1]
    ours, aers = (
        source.counts(ideal_aer(), circuit, qubits, 30_000, 0) for source in (sampling, simulator)
    )
    assert ours != aers
    assert sum(ours.values()) == 30_000
    table = [[counts.get(outcome, 0) for outcome in range(8)] for counts in (ours, aers)]
    assert chi2_contingency(table).pvalue > 1e-3


def test_only_many_shots_on_the_default_simulator_are_drawn():
    many = qfr.solve(A, B, shots=5000, seed=0)
    assert many.provenance.shortcuts == (sampling.DRAWN,)
    assert many.raw == qfr.solve(A, B, shots=5000, seed=0).raw
    assert many.raw != qfr.solve(A, B, shots=5000, seed=1).raw
    assert not qfr.solve(A, B, shots=4096).provenance.shortcuts
    assert not qfr.solve(A, B, shots=5000, backend=AerSimulator()).provenance.shortcuts
    with gate_by_gate():
        assert not qfr.solve(A, B, shots=5000).provenance.shortcuts


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shots", [4000, 5000])
def test_garbage_from_either_source_does_not_pass(kind, shots):
    assert qfr.solve(A, B, shots=shots, seed=0).passed
    with dead_backend(kind), pytest.warns(qfr.CheckWarning):
        assert not qfr.solve(A, B, shots=shots, seed=0).passed
