"""The schedule of a compiled circuit, against times worked out by hand."""

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Measure
from qiskit.circuit.library import CZGate, XGate
from qiskit.transpiler import InstructionProperties, Target

from qfr.execution.compile.calibration import Calibration
from qfr.execution.compile.timeline import FEED_FORWARD_SECONDS, IDLE, timeline

PULSE, GATE, READOUT = 1e-8, 1e-7, 1e-6


@pytest.fixture
def calibration():
    target = Target(num_qubits=2)
    for operation, seconds in ((XGate(), PULSE), (Measure(), READOUT)):
        known = InstructionProperties(seconds, 1e-3)
        target.add_instruction(operation, {(0,): known, (1,): known})
    target.add_instruction(CZGate(), {(0, 1): InstructionProperties(GATE, 1e-2)})
    return Calibration(target)


def waits(events):
    return {event.qubits: event.seconds for event in events if event.name == IDLE}


@pytest.mark.parametrize(("decouple", "pulses"), [(False, 0), (True, 4)])
def test_a_qubit_waits_only_between_its_own_gates(calibration, decouple, pulses):
    circuit = QuantumCircuit(2)
    circuit.x([0] * 3)
    circuit.cz(0, 1)
    circuit.x([0] * 6)
    circuit.cz(0, 1)
    circuit.x([0] * 2)
    events, seconds = timeline(circuit, calibration, decouple=decouple)
    assert seconds == pytest.approx(11 * PULSE + 2 * GATE)
    assert waits(events) == {(1,): pytest.approx((6 - pulses) * PULSE)}
    assert sum(event.name == "x" and event.qubits == (1,) for event in events) == pulses


def test_a_condition_waits_for_its_bit(calibration):
    circuit = QuantumCircuit(2, 1)
    circuit.cz(0, 1)
    circuit.measure(0, 0)
    with circuit.if_test((0, 1)):
        circuit.x(1)
    events, seconds = timeline(circuit, calibration)
    assert seconds == pytest.approx(GATE + READOUT + FEED_FORWARD_SECONDS + PULSE)
    assert waits(events) == {(1,): pytest.approx(READOUT + FEED_FORWARD_SECONDS)}
    assert (events[-1].bit, events[-1].when) == (0, 1)
