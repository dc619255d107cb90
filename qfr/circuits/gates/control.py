"""Taking in a user's circuit, and putting any circuit under the control of one qubit.

Whatever a user passes as a state, an oracle or an encoding goes through `as_unitary`. The rest of
qfr then meets only standard gates and its own blocks.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import Initialize, StatePreparation, get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector
from qiskit.synthesis import synth_permutation_basic
from qiskit.transpiler.passes import HighLevelSynthesis

from qfr.circuits.gates.blocks import (
    NEGLIGIBLE_ANGLE,
    BasisChange,
    PhaseTable,
    RotationTable,
    placed_gates,
)
from qfr.circuits.states.encoding import Encoding
from qfr.errors import InputError

_STANDARD_GATES = get_standard_gate_name_mapping()


def as_unitary(circuit: QuantumCircuit, name: str, *, from_zero: bool = False) -> QuantumCircuit:
    """The same circuit in standard gates and qfr's blocks, which every backend can be given.

    `name` is what messages call the circuit. With `from_zero` the qubits are known to start in |0>,
    so `initialize` and `prepare_state` on fresh qubits can become an Encoding. Qiskit's own
    synthesis of them is not always right.
    """
    circuit = without_layout(circuit, name)
    if circuit.num_parameters:
        unbound = ", ".join(parameter.name for parameter in circuit.parameters[:3])
        raise InputError(f"{name} has parameters with no value ({unbound}); assign them first")
    flat = QuantumCircuit(circuit.num_qubits, name=circuit.name)
    fresh = set(flat.qubits) if from_zero else set()
    _flatten(flat, circuit, flat.qubits, name, fresh)
    return flat


def without_layout(circuit: QuantumCircuit, name: str) -> QuantumCircuit:
    """A transpiled circuit on the qubits that it was written for, with the swaps of its layout.

    Qiskit's transpiler moves qubits and drops swaps, and records that only in `circuit.layout`.
    """
    if (layout := circuit.layout) is None:
        return circuit
    # The circuit's own qubits come first in this order, and then any that the device added.
    own = sorted(layout.input_qubit_mapping, key=layout.input_qubit_mapping.get)
    own = own[: len(layout.initial_index_layout(filter_ancillas=True))]
    # For each of the device's qubits, the index of the circuit's qubit that starts on it.
    wires = np.argsort(layout.initial_index_layout(filter_ancillas=False))
    if len(wires) != circuit.num_qubits:
        raise InputError(f"{name} gained qubits after it was transpiled; pass it untranspiled")
    unrouted = QuantumCircuit(own, circuit.clbits, name=circuit.name)
    unrouted.global_phase = circuit.global_phase
    for register in layout.initial_layout.get_registers():
        if set(register) <= set(own):
            unrouted.add_register(register)
    for item in circuit.data:
        on = [wires[circuit.find_bit(qubit).index] for qubit in item.qubits]
        if item.name in ("barrier", "delay"):
            continue
        if max(on, default=0) >= len(own):
            raise InputError(f"{name} was routed through qubits not its own; pass it untranspiled")
        unrouted.append(item.operation, on, item.clbits)
    return unrouted.compose(synth_permutation_basic(wires[layout.final_index_layout()]))


def controlled(circuit: QuantumCircuit) -> QuantumCircuit:
    """`circuit`, global phase included, acting only where one more, last qubit is 1.

    A block that has a method `controlled()` supplies its own cheaper form.

    Args:
        circuit: A unitary circuit.

    Returns:
        A circuit with one more qubit.

    Examples:
        >>> from qfr.circuits import amplitude_encoding, controlled
        >>> controlled(amplitude_encoding([1, 2, 3, 4])).num_qubits
        3
    """
    unitary = as_unitary(circuit, "a controlled circuit")
    whole = QuantumCircuit(unitary.num_qubits + 1)
    _append_controlled(whole, unitary, range(unitary.num_qubits))
    return whole


def is_real(circuit: QuantumCircuit) -> bool:
    """Whether every gate of a circuit from `as_unitary` is real, and so the state that it makes."""
    if abs(np.sin(float(circuit.global_phase))) >= NEGLIGIBLE_ANGLE:
        return False
    return all(_is_real(item.operation) for item in circuit.data)


def _is_real(gate: Any) -> bool:
    if isinstance(gate, Encoding):
        return not np.iscomplexobj(gate.rows)
    if hasattr(gate, "__array__"):
        return bool(np.abs(np.asarray(gate).imag).max() < NEGLIGIBLE_ANGLE)
    return isinstance(gate, RotationTable)


def is_standard(gate: Any) -> bool:
    """Whether it is Qiskit's own gate of that name. A user's gate may have any name."""
    return gate.name in _STANDARD_GATES and gate.base_class is _STANDARD_GATES[gate.name].base_class


def _flatten(
    flat: QuantumCircuit, circuit: QuantumCircuit, wires: Sequence, name: str, fresh: set
) -> None:
    """Append `circuit` to `flat`. `fresh` holds the wires that are known to be still in |0>."""
    flat.global_phase += circuit.global_phase
    wire = dict(zip(circuit.qubits, wires, strict=True))
    for item in circuit.data:
        gate, on = item.operation, [wire[qubit] for qubit in item.qubits]
        untouched = fresh.issuperset(on)
        if gate.name in ("barrier", "delay", "id") or (gate.name == "reset" and untouched):
            continue
        if item.clbits or item.is_control_flow() or gate.name == "reset":
            raise InputError(f"{name} must be unitary, and it has a {gate.name}; remove that")
        if untouched and (vector := _prepared_vector(gate)) is not None:
            flat.append(Encoding([vector], len(on)), on)
        elif gate.name == "global_phase":
            flat.global_phase += gate.params[0]
        elif gate.name == "unitary":
            flat.append(BasisChange(gate.to_matrix()), on)
        elif is_standard(gate) or hasattr(gate, "cx_count"):  # only qfr's blocks have that method
            flat.append(gate, on)
        else:
            _flatten(flat, _definition(gate, name), on, name, fresh)
        fresh.difference_update(on)


def _prepared_vector(gate: Any) -> np.ndarray | None:
    """The state of `initialize` or `prepare_state`, which take a label, an integer or a vector."""
    if not isinstance(gate, Initialize | StatePreparation) or gate.name.endswith("_dg"):
        return None
    if isinstance(gate.params[0], str):
        vector = Statevector.from_label("".join(gate.params)).data
    elif len(gate.params) == 1:
        vector = Statevector.from_int(int(gate.params[0].real), 2**gate.num_qubits).data
    else:
        vector = np.array(gate.params, complex)
    return vector if vector.imag.any() else vector.real


def _definition(gate: Any, name: str) -> QuantumCircuit:
    """A gate's definition. Some, such as a Clifford, get one only from the transpiler."""
    if (definition := getattr(gate, "definition", None)) is not None:
        return definition
    alone = QuantumCircuit(gate.num_qubits)
    alone.append(gate, alone.qubits)
    built = HighLevelSynthesis(qubits_initially_zero=False)(alone)
    if gate.name in built.count_ops():
        raise InputError(f"{name} has an instruction, {gate.name}, with no definition in gates")
    return built


def _append_controlled(whole: QuantumCircuit, circuit: QuantumCircuit, wires: Sequence) -> None:
    """Append `circuit` on `wires`, under the control of the last qubit of `whole`."""
    control = whole.num_qubits - 1
    if circuit.global_phase:
        whole.p(circuit.global_phase, control)
    for gate, on in placed_gates(circuit, wires):
        if hasattr(gate, "controlled"):
            whole.append(gate.controlled(), [*on, control])
        elif gate.name in ("x", "cx", "z", "ry", "rz", "p", "swap"):
            whole.append(gate.control(1, annotated=False), [control, *on])
        elif gate.name == "unitary" or (len(on) == 1 and is_standard(gate)):
            whole.append(BasisChange(gate.to_matrix()).controlled(), [*on, control])
        elif gate.name == "cp":
            angles = np.zeros(8)
            angles[0b111] = gate.params[0]
            whole.append(PhaseTable(angles), [*on, control])
        else:
            _append_controlled(whole, gate.definition, on)
