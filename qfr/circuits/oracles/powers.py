"""Controlled powers of one step, for the oracles whose U is a circuit that is repeated.

The gates repeat the step. Each power also carries its matrix, found by squaring, which ideal Aer
applies in their place.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Gate

from qfr.circuits.gates.blocks import Deferred, Repeat


class RepeatedStep(NamedTuple):
    """The circuit that is repeated."""

    #: Builds it, controlled by one more, last qubit.
    build: Callable[[], QuantumCircuit]
    #: Its matrix without the control, or None if that is too large.
    matrix: np.ndarray | None


class ControlledPower(Gate):
    """A step applied `count` times under one control; its inverse if `count` is negative.

    Qubits: the system, then the control. Cost: |count| controlled steps.
    `matrix` is the uncontrolled power, multiplied out for ideal Aer.
    """

    def __init__(
        self, width: int, step: RepeatedStep, count: int, matrix: np.ndarray | None
    ) -> None:
        self.step = step
        self.count = count
        self.matrix = matrix
        super().__init__("controlled_power", width + 1, [])

    def _define(self) -> None:
        step = Deferred("step", self.num_qubits, self._directed_step)
        self.definition = QuantumCircuit(self.num_qubits)
        self.definition.append(Repeat(step, abs(self.count)), range(self.num_qubits))

    def _directed_step(self) -> QuantumCircuit:
        return self.step.build() if self.count > 0 else self.step.build().inverse()

    def inverse(self, annotated: bool = False) -> ControlledPower:
        matrix = None if self.matrix is None else self.matrix.conj().T
        return ControlledPower(self.num_qubits - 1, self.step, -self.count, matrix)


def append_powers(
    circuit: QuantumCircuit, step: RepeatedStep, count: int, system: list, ticks: list
) -> None:
    """Append step^(count t), where `ticks` holds t."""
    matrix = None if step.matrix is None else _unitary_power(step.matrix, count)
    for bit, control in enumerate(ticks):
        if bit > 0 and matrix is not None:
            matrix = _unitary_power(matrix, 2)
        power = ControlledPower(len(system), step, count << bit, matrix)
        circuit.append(power, [*system, control])


def _unitary_power(matrix: np.ndarray, count: int) -> np.ndarray:
    """matrix^count by squaring, with a Newton step each time against drift from unitarity."""
    if count < 0:
        return _unitary_power(matrix.conj().T, -count)
    if count == 1:
        return matrix
    half = _unitary_power(matrix, count // 2)
    power = half @ half @ matrix if count % 2 else half @ half
    return 1.5 * power - 0.5 * power @ (power.conj().T @ power)
