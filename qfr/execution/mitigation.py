"""Readout mitigation by mthree, calibrated inside the job that it corrects."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit

from qfr.errors import from_extra
from qfr.execution.rounds import Sample, measured

Counts = dict[int, int]


def calibration_circuits(qubits: list[int], width: int) -> list[QuantumCircuit]:
    """Physical circuits that measure `qubits`, first all at 0 and then all at 1."""
    zeros = QuantumCircuit(width, name="readout_calibration")
    ones = zeros.copy()
    ones.x(qubits)
    return [measured(zeros, qubits), measured(ones, qubits)]


def read_samples(
    counts: Sequence[Counts],
    qubits: Sequence[Sequence[int]],
    histograms: Sequence[bool],
    compiled: Sequence[QuantumCircuit | None],
) -> list[Sample]:
    """A job's samples, from each circuit's counts and measured qubits.

    `histograms` says which to correct. Two circuits past its end are the calibration, if any.
    """
    samples = [Sample.unmitigated(one) for one in counts]
    if len(counts) > len(histograms):
        calibrated = qubits[-1]
        mitigator = from_extra("mthree").M3Mitigation()
        matrices = [_assignment_matrix(samples[-2:], bit) for bit in range(len(calibrated))]
        mitigator.cals_from_matrices(matrices)
        for at in np.flatnonzero(histograms).tolist():
            samples[at] = _corrected(mitigator, counts[at], [*map(calibrated.index, qubits[at])])
    return [samples[at]._replace(compiled=compiled[at]) for at in range(len(histograms))]


def _assignment_matrix(calibration: Sequence[Sample], bit: int) -> np.ndarray:
    """For one qubit, the probability of each reading (rows) given each state (columns)."""
    reads_one = [
        sum(share for outcome, share in sample.frequencies.items() if outcome >> bit & 1)
        for sample in calibration
    ]
    return np.array([np.subtract(1, reads_one), reads_one], np.float32)


def _corrected(mitigator: Any, counts: Counts, qubits: list[int]) -> Sample:
    strings = {f"{outcome:0{len(qubits)}b}": count for outcome, count in counts.items()}
    # A stuck qubit shows in the check. It must not cost the counts that were paid for.
    with warnings.catch_warnings(action="ignore"):
        quasi = mitigator.apply_correction(strings, qubits)
    if not np.isfinite(list(quasi.values())).all():
        return Sample.unmitigated(counts)
    nearest = quasi.nearest_probability_distribution()
    return Sample(counts, {int(bits, 2): float(share) for bits, share in nearest.items()})
