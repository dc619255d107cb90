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
    """The samples of a job's requests, with readout errors corrected where `histograms` says so.

    `histograms` and `compiled` have an entry for each request. `counts` and the measured `qubits`
    have two more at their end if the job held the calibration circuits. If not, none is corrected.
    """
    samples = [Sample.unmitigated(one) for one in counts]
    samples, calibration = samples[: len(histograms)], samples[len(histograms) :]
    if calibration:
        calibrated_qubits = qubits[-1]
        mitigator = from_extra("mthree").M3Mitigation()
        matrices = [_assignment_matrix(calibration, bit) for bit in range(len(calibrated_qubits))]
        mitigator.cals_from_matrices(matrices)
        for index in np.flatnonzero(histograms).tolist():
            # The mitigator knows each qubit by its bit in the calibration.
            bits = [calibrated_qubits.index(qubit) for qubit in qubits[index]]
            samples[index] = _corrected(mitigator, counts[index], bits)
    return [sample._replace(compiled=compiled[index]) for index, sample in enumerate(samples)]


def _assignment_matrix(calibration: Sequence[Sample], bit: int) -> np.ndarray:
    """For one qubit, the probability of each reading (rows) given each state (columns)."""
    reads_one = [
        sum(share for outcome, share in sample.frequencies.items() if outcome >> bit & 1)
        for sample in calibration
    ]
    return np.array([np.subtract(1, reads_one), reads_one], np.float32)


def _corrected(mitigator: Any, counts: Counts, qubits: list[int]) -> Sample:
    strings = {f"{outcome:0{len(qubits)}b}": count for outcome, count in counts.items()}
    # A qubit that always reads the same cannot be corrected. The counts were paid for, so they are
    # then used as they came, and the result's check shows the fault.
    with warnings.catch_warnings(action="ignore"):
        quasi = mitigator.apply_correction(strings, qubits)
    if not np.isfinite(list(quasi.values())).all():
        return Sample.unmitigated(counts)
    nearest = quasi.nearest_probability_distribution()
    return Sample(counts, {int(bits, 2): float(share) for bits, share in nearest.items()})
