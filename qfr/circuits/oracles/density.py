"""Density-matrix exponentiation from copies of a state (Lloyd, Mohseni and Rebentrost)."""

from __future__ import annotations

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction

from qfr._util.numerics import norm
from qfr._util.validation import as_array, as_count, qubits_for
from qfr.circuits.estimation.clock import Clock
from qfr.circuits.gates.blocks import Deferred, Repeat
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.circuits.oracles.base import Oracle
from qfr.circuits.states.encoding import Encoding
from qfr.errors import InputError

# The channel that is simulated has (2 N)^4 entries.
MAX_DENSITY_SIZE = 8


class PartialSwaps(Instruction):
    """`count` times: load a fresh copy of rho, then apply exp(i angle SWAP) under a control.

    With the copy discarded, one swap is exp(i angle rho) on the system up to O(angle^2).
    `purification` is a unit (2^p, 2^n) array F with rho = F^T F. Qubits: n system, the control,
    n copy, p purifier. Cost of each: 2^(n+p) - 2 CX to load, and O(n) Toffoli gates.
    """

    def __init__(self, purification: np.ndarray, angle: float, count: int) -> None:
        self.purification = purification
        self.angle = angle
        self.count = count
        self.width = qubits_for(purification.shape[1])
        super().__init__("partial_swaps", self.width + 1 + qubits_for(purification.size), 0, [])

    def _define(self) -> None:
        build = partial(partial_swap, self.purification, self.angle)
        step = Deferred("partial_swap", self.num_qubits, build)
        self.definition = QuantumCircuit(self.num_qubits)
        self.definition.append(Repeat(step, self.count), range(self.num_qubits))

    def superoperator(self) -> np.ndarray:
        """The column-stacked channel on the system and the control, with the copies traced out."""
        size = 2**self.width
        rho = self.purification.T @ self.purification
        eye = np.eye(size)
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        # exp(i a SWAP) = cos a + i sin a SWAP. Tracing out the copy leaves the coherent
        # map K . K^H, plus the part of sin^2 a (rho Tr .) that K does not account for.
        on, off = np.diag([0, 1]), np.diag([1, 0])
        coherent = np.kron(off, eye) + np.kron(on, cos * eye + 1j * sin * rho)
        loaded = np.kron(on, rho)
        replaced = np.outer(loaded.ravel(), np.kron(on, eye).ravel()) - np.kron(loaded, loaded)
        step = np.kron(coherent.conj(), coherent) + sin**2 * replaced
        return np.linalg.matrix_power(step, self.count)


class DensityOracle(Oracle):
    """U for A = F^T F, from copies of rho = A / Tr A, which is the encoded F with its rows ignored.

    Args:
        factor: F, with at most 8 columns.
        steps: The copies in one U. The error falls as 1 / steps.
        accuracy: Without `steps`, the disturbance allowed over a whole pass of the clock.

    Examples:
        >>> from qfr.circuits import DensityOracle
        >>> DensityOracle([[0.6, 0.8]], steps=2).unitary
        False
    """

    name = "density"
    exact = False
    unitary = False

    def __init__(self, factor: ArrayLike, *, steps: int | None = None, accuracy: float = 1e-3):
        rows = as_array(factor, "the data", real=True)
        if rows.shape[1] > MAX_DENSITY_SIZE:
            raise InputError(
                f"density-matrix exponentiation is simulated up to {MAX_DENSITY_SIZE} dimensions, "
                f"not {rows.shape[1]}; use oracle='dense'"
            )
        super().__init__(rows.T @ rows)
        self._steps = None if steps is None else as_count(steps, "steps")
        self._accuracy = accuracy
        self._trace = float(norm(rows)) ** 2
        padding = [(0, 2 ** qubits_for(side) - side) for side in rows.shape]
        self._purification = np.pad(rows, padding) / norm(rows)
        self.ancillas = qubits_for(self._purification.size)

    @classmethod
    def of(cls, hamiltonian: Hamiltonian, accuracy: float) -> Oracle:
        """Refuses: this oracle is made from data, and not from their covariance."""
        raise InputError("the density oracle needs copies of a state, so only QPCA takes it")

    def run_key(self) -> Any:
        """The data and the settings."""
        return self._purification, self._trace, self._steps, self._accuracy

    def evolve(self, circuit: QuantumCircuit, clock: Clock, system: list, ticks: list) -> None:
        """Append one run of partial swaps for each clock qubit."""
        angle = 2 * np.pi * clock.time * self._trace
        # Each swap errs by (angle / steps)^2, and all the powers have steps x zoom x bins of them.
        steps = self._steps or math.ceil(angle**2 * clock.zoom * clock.bins / self._accuracy)
        width = self.hamiltonian.num_qubits
        for bit, control in enumerate(ticks):
            swaps = PartialSwaps(self._purification, angle / steps, steps * clock.zoom * 2**bit)
            circuit.append(swaps, [*system[:width], control, *system[width:]])


def partial_swap(purification: np.ndarray, angle: float) -> QuantumCircuit:
    """The gates of one of the PartialSwaps.

    A swap test writes the eigenvalue of SWAP to a qubit, that qubit is given a phase, and the test
    is undone.
    """
    width = qubits_for(purification.shape[1])
    work = list(range(width + 1, width + 1 + qubits_for(purification.size)))
    control, copy, parity = width, work[:width], work[width]
    circuit = QuantumCircuit(work[-1] + 1)
    circuit.reset(work)
    circuit.append(Encoding([purification.ravel()], len(work)), work)
    # The purifier has done its job, so one of its qubits can hold the eigenvalue of SWAP.
    circuit.reset(parity)
    test = circuit.copy_empty_like()
    test.h(parity)
    test.cswap([parity] * width, range(width), copy)
    test.h(parity)
    circuit.compose(test, inplace=True)
    circuit.crz(-2 * angle, control, parity)
    circuit.compose(test, inplace=True)
    return circuit
