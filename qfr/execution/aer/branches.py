"""Circuits that begin alike. `stages.py` runs their common gates only once."""

from collections.abc import Mapping, Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2

from qfr.execution.aer import simulator


def probabilities(
    backend: BackendV2,
    circuits: Sequence[QuantumCircuit],
    keep: Sequence[int],
    given: Mapping[int, int],
) -> list[np.ndarray]:
    """`simulator.probabilities` of each circuit."""
    return [simulator.probabilities(backend, circuit, keep, given) for circuit in circuits]
