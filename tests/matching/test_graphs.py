import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score

import qfr
from qfr.matching.graphs import (
    CHANNELS,
    INVARIANT_CHANNELS,
    Graph,
    keypoint_graph,
    matching_problem,
    read_keypoint_folder,
    shuffled_pairs,
    term_costs,
)
from qfr.matching.graphs.objective import matching_of
from qfr.optimize.assignment.relaxations import RELAXATIONS
from tests.point_sets import noisy_pairs, noisy_stacks, with_missing


@pytest.fixture(scope="module")
def model():
    return qfr.KBGMw(seed=0).fit(*noisy_pairs(np.random.default_rng(1), 15, 8))


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 5))
def test_the_objective_equals_its_lawler_form(seed, size, other):
    rng = np.random.default_rng(seed)
    graphs = [Graph(rng.normal(size=(3, n, n)), rng.normal(size=(n, 2))) for n in (size, other)]
    weights = rng.dirichlet(np.ones(4))
    problem = matching_problem(*graphs, weights)
    order = rng.permutation(problem.size)
    x = np.eye(problem.size)[order].ravel()
    expected = weights @ term_costs(*graphs, matching_of(order, *graphs))
    assert x @ problem.lawler() @ x == pytest.approx(expected) == problem.cost(order)


@given(st.integers(0, 999), st.floats(0, 7))
def test_invariant_channels(seed, angle):
    rng = np.random.default_rng(seed)
    points, order = rng.random((9, 2)), rng.permutation(9)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = keypoint_graph(40 * points[order] @ turn + 7, INVARIANT_CHANNELS)
    expected = keypoint_graph(points, INVARIANT_CHANNELS).subgraph(order)
    np.testing.assert_allclose(moved.channels, expected.channels, atol=1e-9)


def test_learning_finds_the_channels_that_matter(rng):
    train, test = noisy_stacks(rng, 40), noisy_stacks(rng, 40)
    learned = qfr.KBGMw(seed=0).fit(*train)
    rivals = [qfr.KBGMw(weights=w).fit(*train).score(*test) for w in ("equal", *np.eye(8)[:4])]
    assert learned.score(*test) > max(rivals) + 0.1
    assert learned.weights_.sum() == pytest.approx(1)
    assert 0 <= learned.weights_.min() <= learned.weights_[3:].sum() < 0.1
    last = learned.history_[-1]
    assert last.objective - last.working_objective <= 0.02 * last.objective


def test_learning_turns_to_invariant_channels_on_rotated_data(rng):
    train, test = (noisy_pairs(rng, 20, 10, 0.01, rotation=180) for _ in range(2))
    assert qfr.KBGMw(seed=0).fit(*train).score(*test) > 0.95
    assert qfr.KBGMw(weights="equal").fit(*train).score(*test) < 0.8


@pytest.mark.parametrize("solver", ["tabu", "exact", "anneal", *RELAXATIONS])
def test_every_solver_matches_easy_pairs(solver, rng):
    pairs, truth = noisy_pairs(rng, 3, 8, 0.005)
    assert (
        qfr.KBGMw(solver=solver, weights="equal", seed=0).fit(pairs, truth).score(pairs, truth) == 1
    )


@pytest.mark.parametrize(("size", "candidates"), [(4, None), (8, 2)])
def test_learned_weights_run_under_qaoa(size, candidates, model, rng):
    (pair,), (truth,) = noisy_pairs(rng, 1, size, 0.01)
    quantum = qfr.KBGMw(solver="qaoa", solver_options={"candidates": candidates}, seed=0)
    result = quantum.set_params(weights=model.weights_).fit([pair], [truth]).match(*pair)
    assert list(result.value) == list(truth)
    assert (result.resources.qubits, result.details["repair_gain"]) == (16, 0)
    assert result.details["optimum_probability"] > 5 * result.details["uniform_probability"]


def test_outliers_stay_unmatched(model, rng):
    pairs, truth = with_missing(rng, *noisy_pairs(rng, 5, 14, 0.003), 2)
    assert np.mean(np.equal(model.predict(pairs), truth)) > 0.95
    assert "classical matching" in model.checks_[0].provenance.classical_steps[0]
    train, test = (noisy_pairs(rng, 12, 12, 0.005, outliers=(2, 2)) for _ in range(2))
    found = np.array(qfr.KBGMw(seed=0).fit(*train).predict(test[0]))
    assert np.mean(found[:, 12:] == -1) > 0.5
    assert np.mean(found == test[1]) > 0.8


def test_node_features_break_a_tie(rng):
    orders = [rng.permutation(5) for _ in range(6)]
    pairs = [
        tuple(Graph(np.zeros((1, 5, 5)), f) for f in (features, features[order]))
        for order, features in zip(orders, rng.normal(size=(6, 5, 3)), strict=True)
    ]
    truth = [np.argsort(order) for order in orders]
    assert cross_val_score(qfr.KBGMw(seed=0), pairs, truth, cv=2).min() == 1


@pytest.mark.parametrize(
    "points",
    [
        np.ones((5, 2)),
        np.outer(range(6), [1, 2]),
        [[0, 0], [0, 0], [1, 0], [0, 2], [3, 3]],
        [[1, 2]],
    ],
)
def test_degenerate_points(points, model):
    points = np.array(points, float)
    (found,) = model.predict([(points, points[::-1])])
    np.testing.assert_array_equal(points[::-1][found], points)


def test_save_and_load(rng, tmp_path):
    bank = {"distances": CHANNELS["distances"], "mine": lambda p: p @ p.T}
    pairs, truth = noisy_pairs(rng, 5, 6)
    saved, path = qfr.KBGMw(bank, seed=0).fit(pairs, truth), tmp_path / "model.json"
    saved.save(path)
    loaded = qfr.KBGMw.load(path, bank)
    np.testing.assert_allclose(loaded.weights_, saved.weights_)
    np.testing.assert_array_equal(loaded.predict(pairs), saved.predict(pairs))
    assert loaded.history_ == saved.history_
    with pytest.raises(qfr.InputError, match="'mine'"):
        qfr.KBGMw.load(path)
    document = json.loads(path.read_text())
    for change, message in [({"version": 9}, "upgrade"), ({"scales": [1]}, "damaged")]:
        path.write_text(json.dumps(document | change))
        with pytest.raises(qfr.InputError, match=message):
            qfr.KBGMw.load(path, bank)


@pytest.mark.parametrize(
    ("pair", "matching", "message"),
    [
        ((np.eye(3, 2), np.eye(3, 2)), [0, 0, 1], "not one-to-one"),
        ((np.eye(3, 2), np.eye(3, 2)), [0, 1, 3], "from 0 to 2"),
        ((np.eye(3, 2), np.eye(3, 2)), [0, 1], "3 whole numbers"),
        ((np.ones((2, 3, 3)), np.ones((4, 3, 3))), [0, 1, 2], "different channels"),
        ((np.eye(3), np.eye(3)), [0, 1, 2], r"\(n, 2\)"),
        ((np.eye(3, 2) * np.nan, np.eye(3, 2)), [0, 1, 2], "NaN"),
        ((np.eye(3, 2),), [0, 1, 2], "two graphs"),
    ],
)
def test_bad_examples(pair, matching, message):
    with pytest.raises(qfr.InputError, match=f"pair 0: .*{message}"):
        qfr.KBGMw().fit([pair], [matching])


def test_channels_must_be_the_models(model):
    with pytest.raises(qfr.InputError, match="of the model"):
        model.predict([(np.ones((2, 3, 3)),) * 2])


@pytest.mark.filterwarnings("ignore::qfr.errors.SkippedFileWarning")
@pytest.mark.parametrize("name", ["willow/Motorbike", "cmu_house/landmarks"])
def test_real_keypoints(name, data):
    graphs = read_keypoint_folder(data(name))
    learned = qfr.KBGMw(seed=0).fit(*shuffled_pairs(graphs[:20], most=30, seed=0))
    assert learned.score(*shuffled_pairs(graphs[20:], most=40, seed=1)) > 0.98
