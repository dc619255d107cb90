"""Each shortcut on ideal Aer is held equal to plain Qiskit's run of the synthesised gates."""

from contextlib import nullcontext

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector

import qfr
from qfr.circuits import (
    BlockOracle,
    Bounds,
    Clock,
    DensityOracle,
    Hamiltonian,
    Reference,
    Transform,
    TrotterOracle,
    UnitaryOracle,
    approximate,
    block_encode,
    gram_encoding,
    phase_estimation,
    spectrum_estimation,
)
from qfr.circuits.inversion import solution_circuit
from qfr.circuits.qsvt.inversion import Quotient
from qfr.circuits.states.encoding import Encoding
from qfr.execution import synthesise
from qfr.execution.aer import shortcuts, simulator
from qfr.execution.aer.shortcuts import choice, gate_by_gate
from qfr.execution.aer.shortcuts.base import FACTORISED_SERIES, LOADED, PLANES, POWERS, SERIES
from qfr.execution.backends import ideal_aer
from qfr.execution.runner import register
from qfr.linalg import Goal, Hhl, Qsvt
from tests.structured import ising, line

HERMITIAN = np.array([[3, 1j, 0], [-1j, -2.5, 0.3], [0, 0.3, 3]])
SKEWED = np.array([[2, 0.5j], [0.2, -2]])


def names(circuit, keep, given):
    return tuple(shortcut.name for shortcut in shortcuts.taken(circuit, keep, given))


def assert_exact(circuit, readings):
    """Each reading is (keep, given, the shortcut that it should take)."""
    state = Statevector(synthesise(circuit))
    for keep, given, name in readings:
        assert set(names(circuit, keep, given)) - {LOADED} == {name} - {None}
        for shortcut in shortcuts.taken(circuit, keep, given):
            assert simulator.piece_error(ideal_aer(), shortcut.piece()) < 1e-12
        start = sum(bit << place for place, bit in enumerate(given.values(), len(keep)))
        wanted = state.probabilities([*keep, *given])[start : start + 2 ** len(keep)]
        found = simulator.probabilities(ideal_aer(), circuit, keep, given)
        np.testing.assert_allclose(found, wanted, atol=1e-9)
        if len(keep) + len(given) == circuit.num_qubits:
            bits = np.arange(2 ** len(keep))[:, None] >> np.arange(len(keep)) & 1
            places = bits @ 2 ** np.array(keep) + sum(bit << q for q, bit in given.items())
            found = simulator.amplitudes(ideal_aer(), circuit, keep, given)
            np.testing.assert_allclose(found, state.data[places], atol=1e-9)


def solving(inversion, b, pointer=False):
    """The circuit, and its reading on success."""
    state = np.eye(2**inversion.system_qubits)[0]
    circuit = solution_circuit(inversion, np.array(b), Reference(state, 0.4) if pointer else None)
    keep = register(circuit, "system") + register(circuit, "column")
    given = dict(enumerate(inversion.success, len(keep)))
    if pointer:
        circuit.h(-1)
    return circuit, (keep + register(circuit, "pointer"), given, SERIES)


@pytest.mark.parametrize("solver", [Qsvt(), Hhl(oracle="block")], ids=["qsvt", "hhl"])
@pytest.mark.parametrize(
    ("matrix", "b", "pointer"),
    [
        (HERMITIAN, [1, -2, 1j], False),
        (SKEWED, [1, 2], True),
        (line(4, 4), [[1, 0], [2, 1], [0, 1], [-1, 3]], False),
        (ising(2, 6), [1, 2, 3, 4], True),
    ],
)
def test_solvers(solver, matrix, b, pointer):
    circuit, success = solving(solver.plan(Hamiltonian(matrix), Goal(0.2)), b, pointer)
    everything = list(range(circuit.num_qubits))[::-1], {}, None if solver == Qsvt() else PLANES
    assert_exact(circuit, [success, everything])


def test_a_product_with_an_inverse():
    inversion = Qsvt().plan(Hamiltonian(line(2)), Goal(0.1, Bounds(1, 4, 1)))
    quotient = Quotient(inversion, block_encode([[2, 1], [1, 5]]))
    circuit, success = solving(quotient, np.eye(2))
    assert_exact(circuit, [success])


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


def test_a_flag_for_a_batch_of_states():
    rng = np.random.default_rng(0)
    encoding = gram_encoding(rng.normal(size=(2, 4)), norm=4)
    polynomial = approximate(lambda v: np.sqrt(1 / (v + 1)), encoding.interval, 0.01)
    gate = Transform(encoding, polynomial, flag=True)
    circuit = QuantumCircuit(gate.num_qubits + 1)
    index, flag = gate.num_qubits, gate.num_qubits - 1
    circuit.ry(1, index)
    circuit.append(Encoding(rng.normal(size=(2, 4)), 2), [0, 1, index])
    circuit.append(gate, range(index))
    circuit.h(index)
    readings = [([index], {flag: 1}, FACTORISED_SERIES), ([flag, index], {}, FACTORISED_SERIES)]
    assert_exact(circuit, [*readings, ([0, flag], {}, None)])
    counts = simulator.counts(ideal_aer(), circuit, [flag], 20_000, 0)
    exact = simulator.probabilities(ideal_aer(), circuit, [flag])
    assert counts[1] / 20_000 == pytest.approx(exact[1], abs=0.015)
    with gate_by_gate():
        assert not names(circuit, [flag], {})


def test_a_loaded_state(monkeypatch):
    monkeypatch.setattr(choice, "_MIN_QUBITS", 2)
    circuit = QuantumCircuit(4, global_phase=0.3)
    circuit.append(Encoding([np.array([1, -2, 0, 3j, 1e-3, 0, 0, 0, 2])], 4), [3, 0, 2, 1])
    circuit.cry(1, 0, 1)
    solver, success = solving(Qsvt().plan(Hamiltonian(line(4, 4)), Goal(0.2)), [1, -2, 0, 3])
    assert names(circuit, range(4), {}) == (LOADED,)
    assert names(solver, *success[:2]) == (LOADED, SERIES)
    assert_exact(circuit, [([2, 0, 3], {1: 1}, None), ([1], {}, None)])
    assert_exact(solver, [success])


def test_only_a_wide_state_is_loaded_and_the_provenance_says_so():
    wide = np.arange(2.0**15)
    assert qfr.encode(wide).provenance.shortcuts == (LOADED,)
    assert not qfr.encode(wide[:100]).provenance.shortcuts
    with gate_by_gate():
        result = qfr.encode(wide)
    assert result.passed and not result.provenance.shortcuts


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
