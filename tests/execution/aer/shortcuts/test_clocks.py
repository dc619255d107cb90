"""The shortcuts for a wide clock are held equal to plain Qiskit's run of the synthesised gates."""

import numpy as np
import pytest

import qfr
from qfr.circuits import (
    Bounds,
    Clock,
    DenseOracle,
    Reference,
    hhl,
    inverse_table,
    phase_estimation,
    spectrum_estimation,
)
from qfr.circuits.gates.blocks import Fourier, PhasePowers
from qfr.circuits.states.encoding import Encoding
from qfr.execution.aer.shortcuts import choice, clocks, gate_by_gate
from qfr.execution.aer.shortcuts.base import GAINS, TRANSFORMS
from qfr.execution.runner import register
from tests.execution.aer.shortcuts.exact import HERMITIAN, SKEWED, assert_exact
from tests.matrices import random_matrix

REAL = np.array([[2, 1, 0], [1, -3, 0.5], [0, 0.5, 4]])
BOUNDS = Bounds(1.5, 4.5, 0)


@pytest.fixture
def narrow(monkeypatch):
    monkeypatch.setattr(choice, "_MIN_QUBITS", 3)
    monkeypatch.setattr(clocks, "_BATCH", 16)


@pytest.mark.parametrize("matrix", [REAL, HERMITIAN])
@pytest.mark.parametrize("reference", [None, Reference(np.array([0.6, 0, 0.8, 0]), 0.4)])
def test_phase_estimation(narrow, matrix, reference):
    clock = Clock(3, 0.11, taper=2, zoom=3)
    circuit = phase_estimation(
        DenseOracle(matrix), [1, 2j, -1], clock, reference=reference, reference_bin=5
    )
    circuit.global_phase = 0.3
    ticks, others = register(circuit, "clock"), [0, 1, *register(circuit, "pointer")]
    readings = [
        (others + ticks, {}),
        (ticks, {}),
        (others, dict(zip(ticks, (1, 0, 1), strict=True))),
    ]
    assert_exact(circuit, [(*reading, TRANSFORMS) for reading in readings])


def test_the_whole_spectrum(narrow):
    circuit = spectrum_estimation(DenseOracle(REAL), Clock(4, 0.1, taper=3))
    assert_exact(
        circuit,
        [
            (register(circuit, "clock"), {}, TRANSFORMS),
            ([5, 3], {2: 1}, TRANSFORMS),
            ([0, 3], {2: 1}, TRANSFORMS),
        ],
    )


@pytest.mark.parametrize(
    ("matrix", "b", "reference"),
    [
        (REAL, [1, 2, -1], None),
        (HERMITIAN, [[1, 1j], [2, 0], [0, -1]], None),
        (SKEWED, [1, 2], Reference(np.array([0.6, 0, 0.8, 0]), 0.4)),
    ],
)
def test_hhl(narrow, matrix, b, reference):
    circuit = hhl(DenseOracle(matrix), b, inverse_table(BOUNDS, bits=3), reference=reference)
    keep = [q for name in ("system", "column", "pointer") for q in register(circuit, name)]
    (flag,), zeros = register(circuit, "flag"), dict.fromkeys(register(circuit, "clock"), 0)
    success, failure = zeros | {flag: 1}, zeros | {flag: 0}
    readings = [(keep, success, GAINS), ([], success, GAINS), (keep, failure, None)]
    assert_exact(circuit, [*readings, (keep, {flag: 1}, None)])


@pytest.mark.parametrize(
    ("place", "gate"),
    [
        (-2, Encoding([np.arange(1.0, 9)], 3).inverse()),
        (-3, PhasePowers(np.arange(4) / 7, 3)),
        (-4, Fourier(3, 1, reach=1)),
    ],
)
def test_hhl_that_is_not_undone_exactly_runs_gate_by_gate(narrow, place, gate):
    circuit = hhl(DenseOracle(REAL), [1, 2, -1], inverse_table(BOUNDS, bits=3))
    circuit.data[place] = circuit.data[place].replace(operation=gate)
    assert_exact(circuit, [([0, 1], {2: 0, 3: 0, 4: 0, 5: 1}, None)])


def test_only_wide_circuits_take_them_and_the_provenance_says_so():
    rng = np.random.default_rng(0)
    for run, size, name in [
        (lambda a: qfr.solve(a, a[0] + 1, tol=1e-8).provenance, 40, GAINS),
        (lambda a: qfr.logdet(a, method="histogram").provenance, 40, TRANSFORMS),
    ]:
        matrix = random_matrix(rng, size, 100)
        assert (run(matrix).shortcuts, run(REAL @ REAL).shortcuts) == ((name,), ())
        with gate_by_gate():
            assert not run(matrix).shortcuts
