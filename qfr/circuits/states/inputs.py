"""Input states: a vector, or a circuit that prepares one, perhaps only when its ancillas succeed.

Builders such as `hhl` take either through `as_prepared`, and put it in their circuit with `load`.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from qiskit import QuantumCircuit, QuantumRegister
from qiskit.quantum_info import Statevector

from qfr._util.limits import require_qubits
from qfr._util.numerics import norm
from qfr._util.validation import as_choice, as_number, qubits_for
from qfr.circuits.gates.control import as_unitary, controlled, is_real
from qfr.circuits.states.encoding import Encoding, Reference, amplitude_encoding, as_state
from qfr.errors import InputError


class State:
    """A circuit that prepares a vector, at once or only when its ancillas signal success.

    From |0>, the circuit leaves `scale` times the vector on its first qubits, in the part of the
    state where each of its last qubits has the value listed in `success`. Nothing is measured, so a
    next stage can use it coherently. A plain QuantumCircuit is short for `State(circuit)`.

    Args:
        circuit: A unitary circuit, with no free parameters.
        success: For each ancilla, the bit that signals success.
        scale: The amplitudes on success, divided by the vector.
        amplitude: A lower bound on the root of the success probability, if one is known. It sets
            the shot noise that a check allows for.

    Attributes:
        num_qubits: The qubits that hold the vector.
        real: True if the vector is known to be real, which saves a circuit when it is read.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from qfr.circuits import State
        >>> pair = QuantumCircuit(2)
        >>> _ = pair.h(0), pair.cx(0, 1)
        >>> State(pair, success=[1], scale=0.5**0.5).vector()
        array([0., 1.])
    """

    #: A bound on the relative error of the prepared vector.
    error = 0.0

    def __init__(
        self,
        circuit: QuantumCircuit,
        *,
        success: Sequence[int] = (),
        scale: float = 1.0,
        amplitude: float | None = None,
    ) -> None:
        self.circuit = as_unitary(circuit, "the state's circuit", from_zero=True)
        self.success = as_success(success, self.circuit)
        self.num_qubits = self.circuit.num_qubits - len(self.success)
        self.scale = as_scale(scale)
        self.real = is_real(self.circuit)
        if amplitude is None:
            amplitude = 0.0 if self.success else 1.0
        self.amplitude = as_number(amplitude, "amplitude", 0, 1)

    def vector(self) -> np.ndarray:
        """The vector, computed classically. Only checks use it."""
        require_qubits(self.circuit.num_qubits, "pass check=False")
        row = sum(bit << place for place, bit in enumerate(self.success))
        found = Statevector(self.circuit).data.reshape(-1, 2**self.num_qubits)[row] / self.scale
        return found.real if self.real else found

    def flagged(self) -> QuantumCircuit:
        """The circuit with one more, last qubit, which is 1 exactly on success."""
        circuit = self.circuit.copy()
        ancillas = circuit.qubits[self.num_qubits :]
        herald = add_register(circuit, 1, "herald")
        circuit.h(herald)
        flip_sign(circuit, [*ancillas, *herald], [*self.success, 1])
        circuit.h(herald)
        return circuit

    def load(
        self, circuit: QuantumCircuit, system: list, ancillas: list, reference: Reference | None
    ) -> list:
        """Append the state's preparation to `circuit`, on these qubits.

        With a `reference`, the circuit gains a control qubit, its `pointer` register. This state is
        prepared where that is 1, and the reference's where it is 0.

        Returns:
            The control qubit in a list, which is empty if there is no reference.
        """
        on = [*system[: self.num_qubits], *ancillas]
        if reference is None:
            circuit.compose(self.circuit, on, inplace=True, copy=False)
            return []
        control = reference.add_pointer(circuit)
        if isinstance(reference.state, QuantumCircuit):
            circuit.x(control)
            circuit.compose(controlled(reference.state), system + control, inplace=True, copy=False)
            circuit.x(control)
        else:
            # The second row is |0>, which leaves the system alone where the control is 1.
            circuit.append(Encoding([reference.state, np.ones(1)], len(system)), system + control)
        circuit.compose(controlled(self.circuit), on + control, inplace=True, copy=False)
        signal_success(circuit, ancillas, self.success, control[0])
        return control

    def run_key(self) -> Any:
        """The data that identify this state in the job ledger, by which a run is resumed."""
        return self.circuit, self.success, self.scale


class VectorState(State):
    """A state whose entries are known, so that an encoding tree can load it."""

    def __init__(self, vector: np.ndarray) -> None:
        self.entries = vector
        self.success = ()
        self.num_qubits = qubits_for(len(vector))
        with np.errstate(over="ignore"):
            self.scale = float(1 / norm(vector))
        self.real = not np.iscomplexobj(vector)
        self.amplitude = 1.0

    @cached_property
    def circuit(self) -> QuantumCircuit:
        return amplitude_encoding(self.entries)

    def vector(self) -> np.ndarray:
        return self.entries

    def load(
        self, circuit: QuantumCircuit, system: list, ancillas: list, reference: Reference | None
    ) -> list:
        if reference and isinstance(reference.state, QuantumCircuit):
            return super().load(circuit, system, ancillas, reference)
        control = [] if reference is None else reference.add_pointer(circuit)
        circuit.append(Encoding.beside(self.entries, reference, len(system)), [*system, *control])
        return control

    def run_key(self) -> Any:
        return self.entries


def as_prepared(
    given: ArrayLike | QuantumCircuit | State, name: str, size: int, *, exactly: bool = False
) -> State:
    """The State for a vector or circuit of at most `size` entries, or of `exactly` that many."""
    if not isinstance(given, State | QuantumCircuit):
        vector = as_state(given, name, None if exactly else size)
        if exactly and len(vector) != size:
            raise InputError(f"{name} must have {size} entries to match A, not {len(vector)}")
        return VectorState(vector)
    state = given if isinstance(given, State) else State(given)
    needed = qubits_for(size)
    if state.num_qubits > needed or (exactly and state.num_qubits < needed):
        raise InputError(f"{name} has {state.num_qubits} qubits, where {size} rows take {needed}")
    return state


def as_success(success: Sequence[int], circuit: QuantumCircuit) -> tuple[int, ...]:
    """The bit that signals success on each of the last qubits of `circuit`."""
    bits = tuple(int(as_choice(bit, "each bit of success", (0, 1))) for bit in success)
    if len(bits) >= circuit.num_qubits:
        raise InputError(
            f"the circuit has {circuit.num_qubits} qubits, which leaves none beside its "
            f"{len(bits)} ancillas"
        )
    return bits


def as_scale(scale: float) -> float:
    """The factor in front of a state or an inverse, which can have either sign."""
    if as_number(scale, "scale", -np.inf) == 0:
        raise InputError("scale must not be zero")
    return float(scale)


def add_register(circuit: QuantumCircuit, size: int, name: str) -> list:
    """The qubits of a new last register; none is added if `size` is 0."""
    if not size:
        return []
    circuit.add_register(QuantumRegister(size, name))
    return list(circuit.qregs[-1])


def flip_sign(circuit: QuantumCircuit, qubits: list, bits: Sequence[int]) -> None:
    """Append a factor of -1 on the part of the state where `qubits` hold `bits`."""
    zeros = [qubit for qubit, bit in zip(qubits, bits, strict=True) if not bit]
    for qubit in zeros:
        circuit.x(qubit)
    if len(qubits) > 1:
        circuit.mcp(np.pi, qubits[:-1], qubits[-1])
    elif qubits:
        circuit.z(qubits)
    else:
        circuit.global_phase += np.pi
    for qubit in zeros:
        circuit.x(qubit)


def signal_success(
    circuit: QuantumCircuit, ancillas: list, bits: Sequence[int], control: Any
) -> None:
    """Where `control` is 0, take ancillas from |0> to their success `bits`.

    Post-selection on success then keeps that branch, which holds the reference state.
    """
    for qubit, bit in zip(ancillas, bits, strict=True):
        if bit:
            circuit.x(qubit)
            circuit.cx(control, qubit)
