"""What every linear solver makes: a unitary that applies A^-1 when its ancillas signal success.

Loading b, sharing a circuit among columns, reading signs and amplifying are the same for all.
To read signs from counts, one more qubit, the *pointer*, controls the whole solve. Where it is 0
the solve is *bypassed*: a known `Reference` state goes through unchanged, and the ancillas signal
success. The solution and the reference interfere when the pointer is measured.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister

from qfr._util.validation import as_array, as_number, qubits_for
from qfr.circuits.costs import circuit_cx
from qfr.circuits.gates.control import as_unitary, controlled
from qfr.circuits.operators.hamiltonian import Hamiltonian
from qfr.circuits.states.encoding import Encoding, Reference, as_state
from qfr.circuits.states.inputs import (
    State,
    VectorState,
    add_register,
    as_prepared,
    as_scale,
    as_success,
    flip_sign,
    signal_success,
)
from qfr.errors import InputError


class Inversion(ABC):
    """|b>|0> -> scale A^-1 |b> |success> + (other values of the ancillas), for every b.

    If the system has one qubit more than A's rows need, as a dilated Hamiltonian's has, b goes in
    where that top qubit is 0 and the solution comes out where it is 1. `CircuitInversion` is the
    ready-made form, for a circuit that is already built.

    Attributes:
        name: What the circuits are called.
        system_qubits: The width of the system register.
        success: For each ancilla, the bit that signals success.
        scale: The factor in front of A^-1.
        error: A bound on the relative error of that map, which standard errors take in.
        upper: A bound on A's norm, if one is at hand. It sets the least success amplitude.
        oracle: The name of the oracle that it is built on, for the provenance.
        encoded: Whether it queries a block encoding, so that another matrix can follow it.
        classical_steps: The classical work that went into it.
        details: Anything else that a Result should carry.

    Examples:
        >>> from qfr.circuits import Hamiltonian
        >>> from qfr.linalg import Goal, Qsvt
        >>> inversion = Qsvt().plan(Hamiltonian([[2, 1], [1, 3]]), Goal(0.01))
        >>> inversion.name, inversion.system_qubits, any(inversion.success)
        ('qsvt', 1, False)
    """

    name: str = "inversion"
    system_qubits: int
    success: tuple[int, ...]
    scale: float
    error: float = 0.0
    upper: float | None = None
    oracle: str | None = None
    encoded: bool = False
    classical_steps: Sequence[str] = ()
    details: Mapping[str, Any] = {}

    @abstractmethod
    def circuit(self) -> QuantumCircuit:
        """The unitary. Its first register is `system`, and the others are the ancillas."""

    def bypassed(self) -> QuantumCircuit:
        """With one more, last qubit: the same where that is 1, and a sure success where it is 0.

        Signs are read from counts with this. By default every gate is controlled, so a solver
        that knows a cheaper way should say so here.
        """
        circuit = controlled(self.circuit())
        ancillas = circuit.qubits[self.system_qubits : -1]
        signal_success(circuit, ancillas, self.success, circuit.qubits[-1])
        return circuit

    def least_amplitude(self, hamiltonian: Hamiltonian) -> float:
        """No unit vector has a smaller success amplitude. Its inverse bounds A's condition."""
        upper = self.upper or hamiltonian.operator.norm_bound()
        return min(abs(self.scale) / upper, 1)

    def cx_count(self, pointer: bool = False) -> int:
        """The CX gates of `circuit`, or with a `pointer` those of `bypassed`."""
        return circuit_cx(self.bypassed() if pointer else self.circuit())


class CircuitInversion(Inversion):
    """An Inversion from a finished circuit.

    Args:
        circuit: A unitary on the system's qubits, then the ancillas.
        success: For each ancilla, the bit that signals success.
        scale: On success the circuit applies `scale` A^-1.
        error: A bound on the relative error of that.
        classical_steps: The classical work that went into the circuit.

    Examples:
        >>> import numpy as np
        >>> from qiskit import QuantumCircuit
        >>> from qfr.circuits import CircuitInversion
        >>> halve = QuantumCircuit(2)  # the inverse of diag(1, 2), when qubit 1 stays 0
        >>> _ = halve.cry(2 * np.arccos(1 / 2), 0, 1)
        >>> CircuitInversion(halve, success=[0], scale=1).cx_count()
        2
    """

    def __init__(
        self,
        circuit: QuantumCircuit,
        *,
        success: Sequence[int],
        scale: float,
        error: float = 0.0,
        classical_steps: Sequence[str] = (),
    ) -> None:
        circuit = as_unitary(circuit, "the solver's circuit")
        self.success = as_success(success, circuit)
        self.system_qubits = circuit.num_qubits - len(self.success)
        self.scale = as_scale(scale)
        self.error = as_number(error, "error")
        self.classical_steps = tuple(classical_steps)
        self._circuit = QuantumCircuit(QuantumRegister(self.system_qubits, "system"))
        add_register(self._circuit, len(self.success), "ancilla")
        self._circuit.compose(circuit, inplace=True, copy=False)

    def circuit(self) -> QuantumCircuit:
        """The circuit that was given, with its registers named."""
        return self._circuit


class SolutionState(State):
    """A^-1 b as a State. Its ancillas are the dilation's qubit, b's, and the inversion's."""

    def __init__(self, hamiltonian: Hamiltonian, inversion: Inversion, b: State) -> None:
        self._hamiltonian, self._inversion, self._b = hamiltonian, inversion, b
        self.circuit = solution_circuit(inversion, b)
        self.num_qubits = qubits_for(hamiltonian.size)
        self._dilated = inversion.system_qubits > self.num_qubits
        self.success = (*b.success, *inversion.success)
        if self._dilated:
            self.success = (1, *self.success)
        self.scale = inversion.scale * b.scale
        self.real = hamiltonian.real and b.real
        least = inversion.least_amplitude(hamiltonian)
        self.amplitude = least * b.amplitude
        self.error = inversion.error + b.error / least  # the inverse magnifies b's own error

    def vector(self) -> np.ndarray:
        return self._hamiltonian.operator.solve(self._b.vector()[: self._hamiltonian.size])

    def load(
        self, circuit: QuantumCircuit, system: list, ancillas: list, reference: Reference | None
    ) -> list:
        if reference is None or self._dilated:
            return super().load(circuit, system, ancillas, reference)
        # The solver's own bypass is far cheaper than a control on each of its gates.
        b_ancillas = len(self._b.success)
        pointer = self._b.load(circuit, system, ancillas[:b_ancillas], reference)
        qubits = [*system[: self.num_qubits], *ancillas[b_ancillas:], *pointer]
        circuit.compose(self._inversion.bypassed(), qubits, inplace=True, copy=False)
        return pointer


def as_right_hand_side(b: ArrayLike | QuantumCircuit | State, size: int) -> np.ndarray | State:
    """A State, a vector of `size` entries, or a matrix of `size` rows."""
    if isinstance(b, State | QuantumCircuit):
        return as_prepared(b, "b", size, exactly=True)
    array = as_array(b, "b")
    if array.ndim not in (1, 2) or len(array) != size:
        raise InputError(f"b must have {size} rows to match A, not shape {array.shape}")
    return array


def solution_circuit(
    inversion: Inversion,
    b: np.ndarray | State,
    reference: Reference | None = None,
    iterations: int = 0,
) -> QuantumCircuit:
    """b loaded, with all its columns at once, then the inversion, then amplitude amplification.

    Registers: `system`, `column` for several right-hand sides, `source` for b's own ancillas, the
    inversion's ancillas, `pointer` with a reference.
    Cost: b's and the inversion's, times 2 iterations + 1.
    """
    body = inversion.circuit()
    system, *ancilla_registers = body.qregs
    circuit = QuantumCircuit(system, name=inversion.name)
    if not isinstance(b, State):
        columns = b.reshape(len(b), -1).T
        if len(columns) > 1:
            add_register(circuit, qubits_for(len(columns)), "column")
        padded = np.pad(columns, [(0, 0), (0, 2**system.size - len(b))])
        b = VectorState(as_state(padded, "b"))
    loaded = list(circuit.qubits)
    source = add_register(circuit, len(b.success), "source")
    for register in ancilla_registers:
        circuit.add_register(register)
    pointer = b.load(circuit, loaded, source, reference)  # a list of one qubit, or of none
    qubits = [*body.qubits, *pointer]
    circuit.compose(inversion.bypassed() if pointer else body, qubits, inplace=True, copy=False)
    if iterations:
        ancillas = [*source, *body.qubits[system.size :]]
        _amplify(circuit, iterations, ancillas, [*b.success, *inversion.success], pointer)
    return circuit


def solution_cx(inversion: Inversion, pointer: bool = False) -> int:
    """The CX gates of `solution_circuit` for one real vector, with nothing built."""
    return Encoding.most_cx(inversion.system_qubits, pointer) + inversion.cx_count(pointer)


def _amplify(
    circuit: QuantumCircuit, iterations: int, ancillas: list, success: list[int], pointer: list
) -> None:
    """Append (-U S_0 U^-1 S_success)^iterations for the circuit U, where any pointer is 1.

    S_0 and S_success flip the sign of |0...0> and of the states that signal success.
    """
    forward = circuit.copy()
    if pointer:
        del forward.data[0]  # the pointer's own rotation is not part of U
    backward = forward.inverse()
    pointer_on = [1] * len(pointer)
    all_zero = [0] * (circuit.num_qubits - len(pointer))
    for _ in range(iterations):
        flip_sign(circuit, ancillas + pointer, success + pointer_on)
        circuit.compose(backward, inplace=True, copy=False)
        flip_sign(circuit, circuit.qubits, all_zero + pointer_on)
        circuit.compose(forward, inplace=True, copy=False)
        flip_sign(circuit, pointer, pointer_on)  # the leading minus sign
