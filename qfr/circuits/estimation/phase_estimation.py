"""Phase estimation with a tapered clock, on a given state or on the maximally mixed one.

To read signs from counts, a circuit can take a `Reference`. It then gets one more qubit, the
*pointer*: where that is 1 the estimation runs, and where it is 0 the reference comes out instead.
The oracle supplies the powers of U (`evolve`), and any gates before and after (`enter`, `leave`).
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr.circuits.estimation.clock import Clock
from qfr.circuits.gates.blocks import Fourier, RotationTable
from qfr.circuits.oracles import Oracle
from qfr.circuits.states.encoding import Encoding, Reference
from qfr.circuits.states.inputs import State, add_register, as_prepared


def phase_estimation(
    oracle: Oracle,
    state: ArrayLike | QuantumCircuit | State,
    clock: Clock,
    *,
    reference: Reference | None = None,
    reference_bin: int = 0,
) -> QuantumCircuit:
    """sum_j c_j |v_j> -> sum_j c_j |v_j> sum_k W(k - x_j / bin_width) |k>.

    (x_j, v_j) are the eigenpairs, and W is the Fourier transform of the clock's window.

    Registers: `system` (n), `clock` (m), `work` if the oracle has ancillas, `source` if the state
    has, `pointer` with a reference.
    Cost: the state, the oracle, 2^m - 2 CX for a taper and m (m - 1) for the QFT.

    Args:
        oracle: The powers of the matrix's unitary.
        state: The input: a vector, or a circuit that prepares it.
        clock: The clock's size, evolution time and window.
        reference: A state for the output to interfere with.
        reference_bin: The clock reading beside which the reference comes out.

    Returns:
        The circuit, with no measurements.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import Clock, DenseOracle, phase_estimation
        >>> circuit = phase_estimation(DenseOracle([[2, 1], [1, 2]]), [1, 1], Clock(3, 1 / 8))
        >>> int(Statevector(circuit).probabilities([1, 2, 3]).argmax())
        3
    """
    system = QuantumRegister(oracle.hamiltonian.num_qubits, "system")
    register = QuantumRegister(clock.bits, "clock")
    circuit = QuantumCircuit(system, register, name="phase_estimation")
    acted = [*system, *add_register(circuit, oracle.ancillas, "work")]
    prepared = as_prepared(state, "the state", 2**system.size)
    source = add_register(circuit, len(prepared.success), "source")
    pointer = prepared.load(circuit, list(system), source, reference)
    oracle.enter(circuit, acted)
    append_estimation(circuit, oracle, clock, acted, list(register), pointer)
    oracle.leave(circuit, acted)
    if pointer:
        # Where the pointer is 0 the clock never ran, so the QFT left each of its qubits in |+>.
        # A quarter turn takes each to its bit of `reference_bin`.
        for bit, qubit in enumerate(register):
            turn = np.pi / 2 if (reference_bin >> bit) & 1 else -np.pi / 2
            circuit.append(RotationTable(np.array([turn, 0])), [qubit, *pointer])
    return circuit


def spectrum_estimation(oracle: Oracle, clock: Clock) -> QuantumCircuit:
    """Phase estimation on the maximally mixed state: each eigenvalue has weight 1 / N.

    A diagonal oracle needs only a uniform superposition of eigenvector indices. Any other needs
    a `mirror` register entangled with the system.

    Registers: `system`, `clock`, `mirror`, and `work` if the oracle has ancillas.

    Args:
        oracle: The powers of the matrix's unitary.
        clock: The clock's size, evolution time and window.

    Returns:
        The circuit, with no measurements.

    Examples:
        >>> from qiskit.quantum_info import Statevector
        >>> from qfr.circuits import Clock, DenseOracle, spectrum_estimation
        >>> circuit = spectrum_estimation(DenseOracle([[2, 1], [1, 2]]), Clock(2, 1 / 4))
        >>> Statevector(circuit).probabilities([1, 2]).round(2)
        array([0. , 0.5, 0. , 0.5])
    """
    hamiltonian = oracle.hamiltonian
    system = QuantumRegister(hamiltonian.num_qubits, "system")
    register = QuantumRegister(clock.bits, "clock")
    circuit = QuantumCircuit(system, register, name="spectrum_estimation")
    # Uniform over the basis states that are not padding.
    circuit.append(Encoding([np.bincount(hamiltonian.support)], system.size), system)
    if not oracle.diagonal:
        circuit.cx(system, add_register(circuit, system.size, "mirror"))
    acted = [*system, *add_register(circuit, oracle.ancillas, "work")]
    if not oracle.diagonal:
        oracle.enter(circuit, acted)
    append_estimation(circuit, oracle, clock, acted, list(register), [])
    return circuit


def estimation_cx(oracle: Oracle, clock: Clock, pointer: bool = False) -> int:
    """The CX gates of `phase_estimation` on a real vector; with `pointer`, given a reference."""
    state = Encoding.most_cx(oracle.hamiltonian.num_qubits, pointer)
    cx = state + oracle.frame_cx() + oracle.cx_count(clock) + clock.cx_count(pointer)
    if pointer:
        cx += 2 * clock.bits  # to turn the reference's clock to its bin
    return cx


def spectrum_cx(oracle: Oracle, clock: Clock) -> int:
    """The CX gates of `spectrum_estimation` for a size that is a power of two."""
    cx = oracle.cx_count(clock) + clock.cx_count()
    if not oracle.diagonal:
        cx += oracle.hamiltonian.num_qubits + oracle.frame_cx()  # the mirror, and `enter`
    return cx


def append_estimation(
    circuit: QuantumCircuit,
    oracle: Oracle,
    clock: Clock,
    system: list,
    register: list,
    pointer: list,
) -> None:
    """Append the window, the powers and the inverse QFT, on the clock's qubits `register`.

    `pointer` is empty, or holds one qubit. Where that is 0 the clock stays at tick 0, so that no
    power is applied.
    """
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
