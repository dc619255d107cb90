"""Counts from ideal Aer, with the shortcut for many shots.

Aer's own sampler takes about two microseconds for each shot. A multinomial draw from the exact
probabilities has the same distribution, and takes no longer for more shots.
"""

from collections.abc import Sequence

import numpy as np
from qiskit import QuantumCircuit
from qiskit.providers import BackendV2

from qfr.execution.aer import simulator
from qfr.execution.aer.shortcuts import Shortcut, allowed, taken
from qfr.execution.aer.shortcuts.base import DRAWN
from qfr.execution.backends import ideal_aer

# Up to this many shots, Aer's sampler costs no more than the rest of a run.
_FEW_SHOTS = 4096
# It spends as long on one shot as a multinomial draw does on this many outcomes.
_OUTCOMES_PER_SHOT = 32


def counts(
    backend: BackendV2, circuit: QuantumCircuit, qubits: Sequence[int], shots: int, seed: int
) -> dict[int, int]:
    """Sampled outcomes of `qubits`. A simulator that the user passed always takes its own shots."""
    if _is_drawn(backend, qubits, shots):
        return drawn(simulator.probabilities(backend, circuit, qubits), shots, seed)
    return simulator.counts(backend, circuit, qubits, shots, seed)


def shortcuts(
    backend: BackendV2, circuit: QuantumCircuit, qubits: Sequence[int], shots: int
) -> tuple[Shortcut, ...]:
    """The shortcuts that `counts` takes."""
    if _is_drawn(backend, qubits, shots):
        return *taken(circuit, qubits, {}), Shortcut(DRAWN, circuit, None)
    return taken(circuit, qubits, {})


def drawn(probabilities: np.ndarray, shots: int, seed: int) -> dict[int, int]:
    """The counts of `shots` independent outcomes, in one draw."""
    weights = np.maximum(probabilities, 0)
    found = np.random.default_rng(seed).multinomial(shots, weights / weights.sum())
    seen = np.flatnonzero(found)
    return dict(zip(seen.tolist(), found[seen].tolist(), strict=True))


def _is_drawn(backend: BackendV2, qubits: Sequence[int], shots: int) -> bool:
    """Whether NumPy draws the shots."""
    quicker = shots > _FEW_SHOTS and 2 ** len(qubits) <= _OUTCOMES_PER_SHOT * shots
    return quicker and allowed() and backend is ideal_aer()
