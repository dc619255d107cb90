"""What a device does with a compiled circuit: every pulse that is sent, and every wait.

Both the estimate and the simulation of a fake device read this one account.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Clbit
from qiskit.utils import apply_prefix

from qfr.errors import BackendError
from qfr.execution.compile.calibration import Calibration, Qubits

#: From the end of a measurement until a gate can depend on it. No calibration gives this figure.
FEED_FORWARD_SECONDS = 600e-9
# The names of the events for a wait, and for the test of a measured bit.
IDLE, CONDITION = "idle", "if_else"
# These hold up their qubits, but send them no pulse.
_PAUSES = ("barrier", "delay", CONDITION)
# The decoupling sequence is X, Y, X, Y.
_XY4_PULSES = 4


class Event(NamedTuple):
    """One instruction, or a wait of `seconds`."""

    #: The device's instruction whose error and duration it has.
    name: str
    qubits: Qubits
    #: What it does to the state. Pulses for twirling and decoupling cancel, so they have None.
    gate: CircuitInstruction | None = None
    #: The classical bit that it measures into, tests or depends on.
    bit: int | None = None
    #: Inside a condition, the value of `bit` at which it happens.
    when: int | None = None
    seconds: float = 0.0


class Timeline(NamedTuple):
    """The events in an order in which they can be applied, and how long one shot takes."""

    events: list[Event]
    seconds: float


def timeline(
    circuit: QuantumCircuit, calibration: Calibration, twirl: bool = False, decouple: bool = False
) -> Timeline:
    """Schedule each instruction as late as it can go, as IBM does.

    A qubit does not decay before its first gate, nor does it matter after its last.
    """
    events = list(_flatten(circuit, range(circuit.num_qubits), calibration.target.dt or 0))
    if twirl:
        events = _twirled(events)
    # The schedule is built from the end, and times count back from there.
    backward: list[Event] = []
    # When the earliest event so far starts on each wire, which is a qubit or a classical bit.
    busy_until: dict[int | str, float] = defaultdict(float)
    # The same for each qubit's real gates. The time between two of them is a wait.
    next_gate: dict[int, float] = {}
    for event in reversed(events):
        wires = event.qubits if event.bit is None else (*event.qubits, f"bit {event.bit}")
        end = max([busy_until[wire] for wire in wires])
        if event.name in _PAUSES:
            start = end + event.seconds
            if event.name == CONDITION:
                backward.append(event)
        else:
            _, duration = calibration.of(event.name, event.qubits)
            start = end + duration
            for qubit in event.qubits:
                wait = end - next_gate.get(qubit, end)
                if wait > 1e-12:  # anything less is rounding
                    backward += _waiting(qubit, wait, calibration, decouple)
                next_gate[qubit] = start
            backward.append(event)
        for wire in wires:
            busy_until[wire] = start
    return Timeline(backward[::-1], max(busy_until.values(), default=0.0))


def _waiting(qubit: int, seconds: float, calibration: Calibration, decouple: bool) -> list[Event]:
    """A wait, with the four pulses of XY4 decoupling if they fit."""
    if decouple:
        _, pulse_seconds = calibration.of("x", (qubit,))
        if (left := seconds - _XY4_PULSES * pulse_seconds) > 0:
            return [Event(IDLE, (qubit,), seconds=left), *[Event("x", (qubit,))] * _XY4_PULSES]
    return [Event(IDLE, (qubit,), seconds=seconds)]


def _twirled(events: list[Event]) -> list[Event]:
    """The events as IBM's client arranges them for twirling.

    Two-qubit gates go in layers, and the measurements in a last one. Before each layer, every
    qubit used so far gets two sx pulses, which take in its single-qubit gates.
    """
    layers: dict[int, list[Event]] = defaultdict(list)
    # The first layer in which each qubit is free.
    depth: dict[int, int] = defaultdict(int)
    for event in events:
        if event.name != "measure":
            level = max(depth[qubit] for qubit in event.qubits)
            if event.name not in _PAUSES:
                layers[level].append(event)
            if len(event.qubits) > 1 and event.name != "barrier":
                level += 1
            depth |= dict.fromkeys(event.qubits, level)
    layers[max(depth.values(), default=0)] += [e for e in events if e.name == "measure"]
    twirled: list[Event] = []
    used: set[int] = set()
    for level in sorted(layers):
        layer = [e for e in layers[level] if len(e.qubits) > 1 or e.name == "measure"]
        used.update(qubit for event in layer for qubit in event.qubits)
        barrier = Event("barrier", tuple(sorted(used)))
        # Single-qubit gates keep their action. The sx pulses carry their cost, so they count as rz.
        twirled += [
            event if event.name == "reset" else event._replace(name="rz")
            for event in layers[level]
            if len(event.qubits) == 1 and event.name != "measure"
        ]
        pulses = [Event("sx", (qubit,)) for qubit in barrier.qubits]
        twirled += [barrier, *pulses, *pulses, barrier, *layer]
    return twirled


def _flatten(circuit: QuantumCircuit, wires: Sequence[int], dt: float) -> Iterator[Event]:
    """The circuit's instructions in order, with each condition followed by those in its blocks."""
    index = dict(zip(circuit.qubits, wires, strict=True))
    for item in circuit.data:
        name, qubits = item.name, tuple([index[qubit] for qubit in item.qubits])
        if name == "delay":
            length, unit = item.params[0], item.operation.unit
            seconds = length * dt if unit == "dt" else apply_prefix(length, unit)
            yield Event(name, qubits, seconds=seconds)
        elif item.is_control_flow():
            condition = getattr(item.operation, "condition", None)
            if name != CONDITION or not (type(condition) is tuple and type(condition[0]) is Clbit):
                raise BackendError("the only control flow that can be sent is a test of one bit")
            bit, value = circuit.find_bit(condition[0]).index, int(condition[1])
            yield Event(name, qubits, bit=bit, seconds=FEED_FORWARD_SECONDS)
            # The second block, if there is one, is the `else`.
            for block, when in zip(item.operation.blocks, (value, 1 - value), strict=False):
                yield from (e._replace(bit=bit, when=when) for e in _flatten(block, qubits, dt))
        else:
            written = circuit.find_bit(item.clbits[0]).index if item.clbits else None
            yield Event(name, qubits, item, written)
