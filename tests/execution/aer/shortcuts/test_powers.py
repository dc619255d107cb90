"""The shortcut for an oracle's repeated step."""

from contextlib import nullcontext

import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix

import qfr
from qfr.circuits import (
    Clock,
    DensityOracle,
    TrotterOracle,
    UnitaryOracle,
    phase_estimation,
)
from qfr.execution import synthesise
from qfr.execution.aer import shortcuts, simulator
from qfr.execution.aer.shortcuts import gate_by_gate
from qfr.execution.aer.shortcuts.base import POWERS
from qfr.execution.backends import ideal_aer
from tests.execution.aer.shortcuts.exact import HERMITIAN, assert_exact
from tests.structured import line


@pytest.mark.parametrize(
    "oracle",
    [
        TrotterOracle(HERMITIAN, steps=1),
        UnitaryOracle(np.diag([1, 2]), np.diag(np.exp([0.5j, 1j])), time=0.5),
    ],
    ids=type,
)
def test_powers_of_a_step(oracle):
    circuit = phase_estimation(oracle, [1, 2j], Clock(2, 0.5 / (2 * np.pi)))
    assert_exact(circuit, [(range(circuit.num_qubits), {}, POWERS)])


def test_powers_of_a_partial_swap():
    circuit = phase_estimation(DensityOracle([[1, 2], [0, 1]], steps=2), [1, -2], Clock(2, 0.1))
    exact = DensityMatrix(synthesise(circuit)).probabilities([0, 1, 2])
    (shortcut,) = shortcuts.taken(circuit, [0, 1, 2], {})
    assert simulator.piece_error(ideal_aer(), shortcut.piece()) < 1e-12
    for how in (nullcontext, gate_by_gate):
        with how():
            found = simulator.probabilities(ideal_aer(), circuit, [0, 1, 2])
        np.testing.assert_allclose(found, exact, atol=1e-10)


def test_gate_by_gate_runs_every_step_or_refuses():
    with gate_by_gate():
        few = qfr.solve(line(2), [1, 2], oracle="trotter", tol=0.05)
        with pytest.raises(qfr.InputError, match="gate by gate would take too long"):
            qfr.solve(HERMITIAN, [1, 2, 3], oracle="trotter")
    assert few.passed and not few.provenance.shortcuts
