"""QAOA's circuits, with numbers and with parameters as angles."""

from functools import partial

import numpy as np
import pytest
from qiskit.circuit import ParameterVector
from qiskit.quantum_info import Statevector

from qfr.circuits import constrained_qaoa, qaoa

Q = np.array([[-1.0, 2, 0.5], [0, -2, 1], [0, 0, -0.5]])
STAR = np.outer(np.arange(7) == 0, np.arange(7) > 0)
ANGLES = [0.3, 0.6, -0.5, -0.2]


@pytest.mark.parametrize("build", [partial(qaoa, Q), partial(constrained_qaoa, -np.eye(7), STAR)])
def test_parameters_bind_to_the_numeric_circuit(build):
    assert Statevector(build(depth=2).assign_parameters(ANGLES)) == Statevector(build(ANGLES))
    own = ParameterVector("t", 2)
    mixed = build([own[0], 2 * own[0], own[1], -0.2]).assign_parameters([0.3, -0.5])
    assert Statevector(mixed) == Statevector(build(ANGLES))
