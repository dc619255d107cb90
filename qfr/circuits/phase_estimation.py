"""Phase estimation with a tapered clock."""

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr.circuits.blocks import Fourier, RotationTable
from qfr.circuits.clock import Clock
from qfr.circuits.encoding import Encoding, Reference, as_state, load
from qfr.circuits.oracles import Oracle


def phase_estimation(
    oracle: Oracle,
    state: ArrayLike,
    clock: Clock,
    *,
    reference: Reference | None = None,
    reference_bin: int = 0,
) -> QuantumCircuit:
    """sum_j c_j |v_j> -> sum_j c_j |v_j> sum_k W(k - x_j / bin_width) |k>.

    (x_j, v_j) are the eigenpairs, and W is the Fourier transform of the clock's window.
    A `reference` state comes out beside the clock reading `reference_bin`.

    Registers: `system` (n), `clock` (m), the oracle's `work` if it has any, `pointer` with a
    reference. Cost: the encoding, the oracle, 2^m - 2 CX for a taper and m (m - 1) for the QFT.
    """
    system = QuantumRegister(oracle.hamiltonian.num_qubits, "system")
    register = QuantumRegister(clock.bits, "clock")
    circuit = QuantumCircuit(system, register, name="phase_estimation")
    work = _add_work(circuit, oracle)
    pointer = load(circuit, as_state(state, "the state", 2**system.size), list(system), reference)
    oracle.enter(circuit, list(system))
    estimate(circuit, oracle, clock, [*system, *work], list(register), pointer)
    oracle.leave(circuit, list(system))
    if pointer:
        # The reference's clock never ran, so the QFT left each of its qubits in |+>.
        for bit, qubit in enumerate(register):
            turn = np.pi / 2 if reference_bin >> bit & 1 else -np.pi / 2
            circuit.append(RotationTable(np.array([turn, 0])), [qubit, *pointer])
    return circuit


def spectrum_estimation(oracle: Oracle, clock: Clock) -> QuantumCircuit:
    """Phase estimation on the maximally mixed state: each eigenvalue has weight 1 / N.

    A diagonal oracle needs only a uniform superposition of eigenvector indices. Any other needs
    a `mirror` register entangled with the system. Registers: `system`, `clock`, `mirror`.
    """
    hamiltonian = oracle.hamiltonian
    system = QuantumRegister(hamiltonian.num_qubits, "system")
    register = QuantumRegister(clock.bits, "clock")
    circuit = QuantumCircuit(system, register, name="spectrum_estimation")
    load(circuit, np.bincount(hamiltonian.support).astype(float), list(system), None)
    if not oracle.diagonal:
        mirror = QuantumRegister(system.size, "mirror")
        circuit.add_register(mirror)
        circuit.cx(system, mirror)
    estimate(circuit, oracle, clock, [*system, *_add_work(circuit, oracle)], list(register), [])
    return circuit


def estimate(
    circuit: QuantumCircuit,
    oracle: Oracle,
    clock: Clock,
    system: list,
    register: list,
    pointer: list,
) -> None:
    """Append the window, the powers and the inverse QFT. With a `pointer`, only where it is 1."""
    # Counting ticks in reverse bit order saves the QFT's swaps.
    ticks = register[::-1]
    if pointer:
        circuit.append(Encoding([np.ones(1), clock.window()], clock.bits), ticks + pointer)
    elif clock.taper:
        circuit.append(Encoding([clock.window()], clock.bits), ticks)
    else:
        circuit.h(ticks)
    oracle.evolve(circuit, clock, system, ticks)
    circuit.append(Fourier(clock.bits, -1), register)


def _add_work(circuit: QuantumCircuit, oracle: Oracle) -> list:
    if not oracle.work_qubits:
        return []
    circuit.add_register(QuantumRegister(oracle.work_qubits, "work"))
    return list(circuit.qregs[-1])
