"""The Harrow-Hassidim-Lloyd circuit."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import as_array, qubits_for
from qfr.circuits.blocks import RotationTable
from qfr.circuits.encoding import Reference, as_state, load
from qfr.circuits.oracles import Oracle
from qfr.circuits.phase_estimation import estimate
from qfr.circuits.tables import Table
from qfr.errors import InputError


def hhl(
    oracle: Oracle,
    b: ArrayLike,
    table: Table,
    *,
    rounds: int = 0,
    reference: Reference | None = None,
) -> QuantumCircuit:
    """|0> -> table.scale A^-1 b / |b| |clock = 0>|flag = 1> + (other clock and flag values).

    Phase estimation, RY(2 arcsin table.values[k]) on the flag for clock value k, then phase
    estimation undone. A matrix b has its columns entangled with a `column` register, which
    solves them all at once. For a dilated A the solution has the top system qubit at 1.
    `rounds` of amplitude amplification take the success amplitude from sin(a) to
    sin((2 rounds + 1) a).

    Registers: `system` (n), `column` for several right-hand sides, `clock` (m), `flag`, `pointer`
    with a reference. Cost: the encoding, two phase estimations and 2^m CX, all times 2 rounds + 1.
    """
    hamiltonian = oracle.hamiltonian
    given = as_array(b, "b")
    if given.ndim not in (1, 2) or len(given) != hamiltonian.size:
        raise InputError(f"b must have {hamiltonian.size} rows, not shape {given.shape}")
    columns = given.reshape(hamiltonian.size, -1).T
    system = QuantumRegister(hamiltonian.num_qubits, "system")
    data = [system]
    if len(columns) > 1:
        data.append(QuantumRegister(qubits_for(len(columns)), "column"))
    clock, flag = QuantumRegister(table.clock.bits, "clock"), QuantumRegister(1, "flag")
    circuit = QuantumCircuit(*data, clock, flag, name="hhl")
    loaded = [qubit for register in data for qubit in register]
    padded = np.pad(columns, [(0, 0), (0, 2**system.size - hamiltonian.size)])
    pointer = load(circuit, as_state(padded, "b"), loaded, reference)

    estimation = circuit.copy_empty_like()
    estimate(estimation, oracle, table.clock, list(system), list(clock), [])
    angles = 2 * np.arcsin(table.values)
    if pointer:
        # The reference always succeeds, so its phase estimation is undone exactly.
        angles = np.concatenate([np.full(len(angles), np.pi), angles])
    oracle.enter(circuit, list(system))
    circuit.compose(estimation, inplace=True, copy=False)
    circuit.append(RotationTable(angles), [*flag, *clock, *pointer])
    circuit.compose(estimation.inverse(), inplace=True, copy=False)
    oracle.leave(circuit, list(system))

    if rounds:
        _amplify(circuit, rounds, [*loaded, *clock], list(clock), flag[0], pointer)
    return circuit


def _amplify(
    circuit: QuantumCircuit, rounds: int, others: list, clock: list, flag: object, pointer: list
) -> None:
    """Append (-A S_0 A^-1 S_success)^rounds, acting only where the pointer, if any, is 1."""
    forward = circuit.copy()
    if pointer:
        del forward.data[0]  # the pointer's own rotation is not part of A
    backward = forward.inverse()

    def reflect(zeros: list, ones: list) -> None:
        qubits = [*zeros, *ones, *pointer]
        circuit.x(zeros)
        circuit.mcp(np.pi, qubits[:-1], qubits[-1])
        circuit.x(zeros)

    for _ in range(rounds):
        reflect(clock, [flag])
        circuit.compose(backward, inplace=True, copy=False)
        reflect([*others, flag], [])
        circuit.compose(forward, inplace=True, copy=False)
        if pointer:
            circuit.z(pointer)
        else:
            circuit.global_phase += np.pi
