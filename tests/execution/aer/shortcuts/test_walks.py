"""The shortcut for powers of a walk."""

import numpy as np
import pytest

from qfr.circuits import (
    BlockOracle,
    Clock,
    gram_encoding,
    phase_estimation,
    spectrum_estimation,
)
from qfr.execution.aer.shortcuts.base import PLANES
from qfr.execution.runner import register
from tests.execution.aer.shortcuts.exact import HERMITIAN, SKEWED, assert_exact


@pytest.mark.parametrize("zoom", [1, 3])
def test_phase_estimation_on_a_walk(zoom):
    oracle = BlockOracle(HERMITIAN).loosened()
    circuit = phase_estimation(oracle, [1, 2, -1j], Clock(2, 1, 2, zoom))
    seen, work = register(circuit, "system") + register(circuit, "clock"), register(circuit, "work")
    readings = [(seen, dict.fromkeys(work, 0)), (work + seen, {}), (seen[2:], {}), (seen[:2], {})]
    assert_exact(circuit, [(*reading, PLANES) for reading in readings])


@pytest.mark.parametrize(
    "matrix", [SKEWED, gram_encoding([[1, 2, 0], [0, 1, 1j]]), np.diag([1, 2])]
)
def test_a_whole_spectrum(matrix):
    circuit = spectrum_estimation(BlockOracle(matrix), Clock(3, 1, 2))
    clock = register(circuit, "clock")
    assert_exact(circuit, [(clock, {}, PLANES), (range(circuit.num_qubits), {}, PLANES)])
