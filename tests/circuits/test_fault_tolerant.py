import json
import os
import subprocess
import sys

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.circuits import Tally, tally
from qfr.errors import InputError
from qfr.execution import fault_tolerant
from qfr.linalg import Hhl
from tests.structured import line, scattered

pytest.importorskip("qdk")

# The hook stops any use of the network before it starts, and stays in force while Python exits.
WATCHED = """
import json, os, sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request"):
        os._exit(9)
sys.addaudithook(watch)

from qfr.circuits import Tally
from qfr.execution import fault_tolerant
imported = "qdk" in sys.modules
fault_tolerant([(Tally(5, 10, 10), 1)])
from qdk import telemetry
queued = telemetry.telemetry_queue.qsize() + len(telemetry.pending_metrics)
print(json.dumps([imported, telemetry.TELEMETRY_ENABLED, queued]))
"""


def test_telemetry_is_off_whatever_the_environment_says():
    wishes = {"QDK_PYTHON_TELEMETRY": "enabled", "QSHARP_PYTHON_TELEMETRY": "1"}
    command = [sys.executable, "-c", WATCHED]
    done = subprocess.run(command, env=os.environ | wishes, capture_output=True, check=True)
    assert json.loads(done.stdout) == [False, False, 0]


def test_an_estimator_that_was_imported_earlier_is_silenced_too(monkeypatch):
    fault_tolerant([(Tally(2, 1, 1), 1)])
    telemetry = sys.modules["qdk.telemetry"]
    # It was imported with no sending thread, so anything logged would only sit in the queue.
    monkeypatch.setattr(telemetry, "TELEMETRY_ENABLED", True)
    fault_tolerant([(Tally(2, 1, 2), 1)])
    assert telemetry.telemetry_queue.empty()


def test_gates_are_sorted_by_what_they_cost():
    circuit = QuantumCircuit(3)
    circuit.h(0)
    circuit.t(0)
    circuit.rz(0.3, 1)
    circuit.ry(np.pi / 2, 2)
    circuit.ccx(0, 1, 2)
    circuit.cp(0.2, 0, 1)
    counts = tally(circuit)
    assert (counts.qubits, counts.cx, counts.rotations, counts.t) == (3, 8, 4, 8)


def test_costs_follow_the_gates_the_shots_and_the_error_rate():
    counts = Tally(10, 1000, 1000, 50)
    once, often = (fault_tolerant([(counts, shots)]) for shots in (1, 100))
    assert 5 * 1000 < once.t_count < 50 * 1000 and (once.t_count - 50) % 1000 == 0
    assert (often.t_count, often.physical_qubits) == (100 * once.t_count, once.physical_qubits)
    assert often.seconds == pytest.approx(100 * once.seconds)
    assert fault_tolerant([(counts, 1)], error_rate=1e-4).physical_qubits < once.physical_qubits / 2
    assert fault_tolerant([(Tally(2, 1, 0), 1)]).t_count == 0
    with pytest.raises(InputError, match="error_rate"):
        fault_tolerant([(counts, 1)], error_rate=0.02)
    with pytest.raises(InputError, match="finds no machine"):
        fault_tolerant([(Tally(10, 1, 10**20), 1)])


@pytest.mark.parametrize(
    "choice", [{"solver": "qsvt"}, {"solver": Hhl(oracle="block")}], ids=["qsvt", "hhl"]
)
def test_a_size_alone_gives_what_a_result_does(choice):
    A = line(256, 5.5) * 2.25 - 6.875 * np.eye(256)  # its eigenvalues fill 1 to 10
    result = qfr.solve(A, np.random.default_rng(0).normal(size=256), tol=1e-3, **choice)
    planned = qfr.resources("solve", 256, tol=1e-3, structure="banded", **choice)
    assert planned.two_qubit_gates == pytest.approx(result.resources.gate_counts()["cx"], rel=0.01)
    real, formula = result.resources.fault_tolerant(error_rate=1e-3), planned.fault_tolerant()
    assert real.logical_qubits == formula.logical_qubits == result.resources.qubits
    assert formula.t_count == pytest.approx(real.t_count, rel=0.25)
    assert formula.seconds == pytest.approx(real.seconds, rel=0.4)


def test_any_result_has_a_cost():
    for result in (qfr.trace(np.eye(3)), qfr.solve_qubo([[-1, 3], [0, -2]], seed=0)):
        cost = result.resources.fault_tolerant()
        assert cost.logical_qubits == result.resources.qubits
        assert cost.t_count > 0 and cost.seconds > 0


def test_a_circuit_too_large_to_build_is_counted_by_formula():
    result = qfr.solve(scattered(2048, 2, 0), np.ones(2048), solver="qsvt", check=False)
    counts = result.resources.gate_counts()
    assert counts["cx"] > 2_500_000 and counts["u"] > counts["cx"] / 2
