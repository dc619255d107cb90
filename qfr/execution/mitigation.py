"""Readout mitigation by mthree, calibrated inside the job that it corrects."""

import warnings
from collections.abc import Sequence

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


def samples(
    counts: Sequence[Counts], qubits: Sequence[Sequence[int]], shares: Sequence[bool]
) -> list[Sample]:
    """A job's samples, from each circuit's counts and measured qubits.

    `shares` says which to correct. Circuits past its end are the calibration, if there was one.
    """
    unmitigated = [Sample.unmitigated(one) for one in counts[: len(shares)]]
    if len(counts) == len(shares):
        return unmitigated
    mitigator = from_extra("mthree").M3Mitigation()
    mitigator.cals_from_matrices(_assignment_matrices(counts[-2:], len(qubits[-1])))

    def corrected(raw: Counts, physical: Sequence[int]) -> Sample:
        strings = {f"{outcome:0{len(physical)}b}": count for outcome, count in raw.items()}
        with warnings.catch_warnings():
            # A stuck qubit shows in the check. It must not cost the counts that were paid for.
            warnings.simplefilter("ignore")
            quasi = mitigator.apply_correction(strings, [qubits[-1].index(q) for q in physical])
        if not np.isfinite(list(quasi.values())).all():
            return Sample.unmitigated(raw)
        nearest = quasi.nearest_probability_distribution()
        return Sample(raw, {int(bits, 2): float(share) for bits, share in nearest.items()})

    return [
        corrected(sample.counts, physical) if wanted else sample
        for sample, physical, wanted in zip(unmitigated, qubits, shares, strict=False)
    ]


def _assignment_matrices(calibration: Sequence[Counts], width: int) -> list[np.ndarray]:
    """For each qubit, the probability of each reading (rows) given each state (columns)."""
    ones = np.array(
        [
            [
                sum(share for outcome, share in shares.items() if outcome >> bit & 1)
                for bit in range(width)
            ]
            for shares in (Sample.unmitigated(counts).frequencies for counts in calibration)
        ]
    )
    return [np.array([1 - pair, pair], np.float32) for pair in ones.T]
