"""The Harrow-Hassidim-Lloyd circuit, as an Inversion and as a whole circuit that loads b too.

The *pointer* is the control qubit with which signs are read from counts: see `circuits.inversion`.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import as_count
from qfr.circuits.estimation.phase_estimation import append_estimation
from qfr.circuits.estimation.tables import Table
from qfr.circuits.gates.blocks import RotationTable
from qfr.circuits.inversion import Inversion, as_right_hand_side, solution_circuit
from qfr.circuits.oracles import Oracle
from qfr.circuits.states.encoding import Reference
from qfr.circuits.states.inputs import State, add_register
from qfr.errors import InputError


class HhlInversion(Inversion):
    """Phase estimation, RY(2 arcsin table.values[k]) on a flag, then phase estimation undone."""

    name = "hhl"

    def __init__(self, oracle: Oracle, table: Table) -> None:
        if not oracle.unitary:
            raise InputError(f"HHL has to undo the {oracle.name} oracle, which is not unitary")
        self._oracle = oracle.halved()  # the cheaper form, for powers that will be undone
        self._table = table
        self.system_qubits = oracle.hamiltonian.num_qubits
        self.success = (0,) * (table.clock.bits + oracle.ancillas) + (1,)
        self.scale, self.error = table.scale, table.error
        self.oracle, self.encoded = oracle.name, oracle.encoded
        self.details = {"clock_bits": table.clock.bits}

    def circuit(self) -> QuantumCircuit:
        return self._circuit

    def bypassed(self) -> QuantumCircuit:
        """HHL where the pointer is 1. Only the flag's rotation needs that control."""
        return self._build(pointer=True)

    def cx_count(self, pointer: bool = False) -> int:
        clock = self._table.clock
        passes = 2 * (self._oracle.cx_count(clock) + clock.cx_count())
        rotations = 2 * clock.bins if pointer else clock.bins
        return self._oracle.frame_cx() + passes + rotations

    @cached_property
    def _circuit(self) -> QuantumCircuit:
        return self._build(pointer=False)

    def _build(self, pointer: bool) -> QuantumCircuit:
        oracle, table = self._oracle, self._table
        system = QuantumRegister(self.system_qubits, "system")
        clock = QuantumRegister(table.clock.bits, "clock")
        circuit = QuantumCircuit(system, clock, name=self.name)
        acted = [*system, *add_register(circuit, oracle.ancillas, "work")]
        (flag,) = add_register(circuit, 1, "flag")
        controls, angles = list(clock), 2 * np.arcsin(table.values)
        if pointer:
            # Where the pointer is 0 the flag surely turns, so the estimation is undone exactly.
            controls += add_register(circuit, 1, "pointer")
            angles = np.concatenate([np.full(len(angles), np.pi), angles])
        estimation = circuit.copy_empty_like()
        append_estimation(estimation, oracle, table.clock, acted, list(clock), [])
        oracle.enter(circuit, acted)
        circuit.compose(estimation, inplace=True, copy=False)
        circuit.append(RotationTable(angles), [flag, *controls])
        circuit.compose(estimation.inverse(), inplace=True, copy=False)
        oracle.leave(circuit, acted)
        # The gates stay the same, but an oracle may wrap them in a block that simulates faster.
        return oracle.as_one_block(circuit, table, self.success)


def hhl(
    oracle: Oracle,
    b: ArrayLike | QuantumCircuit | State,
    table: Table,
    *,
    rounds: int = 0,
    reference: Reference | None = None,
) -> QuantumCircuit:
    """|0> -> table.scale A^-1 b / |b| |clock = 0>|flag = 1> + (other clock and flag values).

    Phase estimation, RY(2 arcsin table.values[k]) on the flag for clock value k, then phase
    estimation undone. For a dilated A the solution has the top system qubit at 1.

    Registers: `system` (n), `column` for several right-hand sides, `source` if b has ancillas,
    `clock` (m), `work` if the oracle has ancillas, `flag`, `pointer` with a reference.
    Cost: the state, two phase estimations and 2^m CX, all times 2 rounds + 1.

    Args:
        oracle: The powers of A's unitary.
        b: A vector, a circuit that prepares one, or a matrix whose columns are solved at once.
        table: The clock and the rotations.
        rounds: Of amplitude amplification, which take the success amplitude from sin(a) to
            sin((2 rounds + 1) a).
        reference: A state for the solution to interfere with.

    Returns:
        The circuit, with no measurements.

    Examples:
        >>> from qfr.circuits import Bounds, DenseOracle, hhl, inverse_table
        >>> circuit = hhl(DenseOracle([[2, 1], [1, 3]]), [1, 0], inverse_table(Bounds(1, 4, 1)))
        >>> [register.name for register in circuit.qregs]
        ['system', 'clock', 'flag']
    """
    rhs = as_right_hand_side(b, oracle.hamiltonian.size)
    inversion = HhlInversion(oracle, table)
    return solution_circuit(inversion, rhs, reference, as_count(rounds, "rounds", 0))
