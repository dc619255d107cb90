import numpy as np
import pytest
from qiskit.quantum_info import Operator, Statevector
from scipy.stats import ortho_group, unitary_group
from skimage.data import camera

import qfr
from qfr import circuits as qc
from qfr.circuits.states.encoding import Encoding
from qfr.execution.compile.loading import loaded_on_lines
from qfr.imaging import resize


def unit(array):
    return array / np.linalg.norm(array)


def pairs(circuit):
    return [[circuit.find_bit(q).index for q in i.qubits] for i in circuit if len(i.qubits) > 1]


@pytest.mark.parametrize("group", [ortho_group, unitary_group])
@pytest.mark.parametrize(("rows", "count"), [(3, 1), (8, 1), (27, 1), (4, 2), (8, 3), (16, 2)])
def test_the_circuit_is_as_near_and_as_cheap_as_the_fit_says(group, rows, count):
    lengths = unit(np.arange(count, 0, -1.0))
    target = group.rvs(rows, random_state=rows)[:, :count] * lengths
    fit = qc.fit_line(target, 0.02)
    circuit = fit.circuit()
    made = Operator(circuit).data[:, :count] * lengths
    made[:rows] -= target
    assert np.linalg.norm(made) == pytest.approx(fit.distance, abs=1e-5)
    assert fit.distance <= 0.02
    assert len(pairs(circuit)) <= fit.cx_count() < Encoding([target.ravel()], 6).cx_count()
    assert all(abs(fit.order.index(a) - fit.order.index(b)) == 1 for a, b in pairs(circuit))
    if group is ortho_group:
        assert set(circuit.count_ops()) == {"ry", "cx"}


@pytest.mark.parametrize("places", [[0, 63], [1, 2, 4, 8, 16, 32], [41]])
def test_sparse_states_do_not_trap_the_fit(places):
    state = np.zeros(64)
    state[places] = -1
    fit = qc.fit_line(state, 0.01)
    assert np.linalg.norm(Statevector(fit.circuit()).data - unit(state)) <= 0.01
    assert fit.cx_count() < 20


def test_a_limit_on_gates_wins_over_the_distance():
    fit = qc.fit_line(np.random.default_rng(0).normal(size=64), 1e-3, max_cx=12)
    assert fit.cx_count() <= 12
    assert 0.1 < fit.distance < 0.9


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ([0, 0, 0], "zeros"),
        ([1, 2], "3 rows"),
        (np.ones(2**16 + 1), "at most"),
        (np.ones((4, 2)), "orthogonal"),
    ],
)
def test_bad_targets_are_refused(target, message):
    with pytest.raises(qfr.InputError, match=message):
        qc.fit_line(target, 0.1)


def test_a_picture_takes_a_fraction_of_the_trees_gates_flat_or_not():
    picture = np.sqrt(resize(camera(), 32, 32))
    circuit = qc.amplitude_encoding(picture.ravel(), truncation=0.1)
    assert np.linalg.norm(Statevector(circuit).data - unit(picture.ravel())) <= 0.1
    assert len(pairs(circuit)) < Encoding([picture.ravel()], 10, 0.1).cx_count() / 3
    assert len(pairs(circuit)) <= 50
    assert circuit == qc.amplitude_encoding(picture, truncation=0.1)


def test_the_tree_stays_where_it_is_cheaper():
    assert qc.tally(qc.amplitude_encoding(np.kron([1, 2], [3, 1]), truncation=0.01)).cx == 0


@pytest.mark.parametrize("phase", [1, 1j])
def test_a_fitted_state_is_read_from_counts_with_its_signs(phase):
    vector = np.array([3, -1, 0.2, 2 * phase, -4, 0, 1, 1, -2, 5, 0.5])
    result = qfr.encode(vector, tol=0.06, shots=100_000, seed=0)
    assert result.passed
    assert result.error < 0.04
    assert "encode" not in result.circuits[-1].count_ops()


@pytest.mark.parametrize("reference", [None, qc.Reference(np.full(4, 0.5), 0.7)])
def test_a_device_loads_the_same_right_hand_side_on_fewer_gates(reference):
    oracle = qc.DenseOracle(np.diag([1.0, 2, 3, 4]) + 0.1)
    table = qc.inverse_table(oracle.hamiltonian.bounds(), bits=2)
    exact = qc.hhl(oracle, [1, -2, 5, 3], table, rounds=1, reference=reference)
    fitted = loaded_on_lines(exact, 1e-3)
    assert np.linalg.norm(Statevector(fitted).data - Statevector(exact).data) <= 3e-3
    assert qc.tally(fitted).cx < qc.tally(exact).cx


def test_a_fit_that_cannot_reach_its_goal_gives_up_early(monkeypatch, rng):
    monkeypatch.setattr("qfr.circuits.states.line_fit._MAX_WORK", 2e7)
    fit = qc.fit_line(rng.normal(size=2**10), 0.01)
    assert fit.distance > 0.5
    assert fit.cx_count() < 40
