import json
from contextlib import nullcontext
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import special_ortho_group
from sklearn.exceptions import NotFittedError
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
from qfr.matching.graphs.depth_cue import depth_costs
from qfr.matching.graphs.objective import matching_of
from qfr.optimize import Qaoa
from qfr.optimize.assignment import solve_assignment
from qfr.optimize.assignment.relaxations import RELAXATIONS
from tests.dead import KINDS, dead_backend
from tests.point_sets import (
    noisy_pairs,
    noisy_stacks,
    region_pairs,
    turned_pairs,
    turning_views,
    with_missing,
)

RELEASED = Path(__file__).parent / "released"


def untrained(**options):
    return qfr.KBGMw(weights="equal", seed=0, **options)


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


@given(st.integers(0, 999), st.sampled_from([2, 3]))
def test_invariant_channels(seed, dimensions):
    rng = np.random.default_rng(seed)
    points, order = rng.random((9, dimensions)), rng.permutation(9)
    turn = special_ortho_group.rvs(dimensions, random_state=rng)
    moved = keypoint_graph(40 * points[order] @ turn + 7, INVARIANT_CHANNELS)
    expected = keypoint_graph(points, INVARIANT_CHANNELS).subgraph(order)
    np.testing.assert_allclose(moved.channels, expected.channels, atol=1e-9)


def test_learning_finds_the_channels_that_matter(rng):
    train, test = noisy_stacks(rng, 40), noisy_stacks(rng, 40)
    learned = qfr.KBGMw(seed=0).fit(*train)
    rivals = [
        qfr.KBGMw(weights=w, check=False).fit(*train).score(*test)
        for w in ("equal", *np.eye(8)[:4])
    ]
    assert learned.score(*test) > max(rivals) + 0.1
    assert learned.weights_.sum() == pytest.approx(1)
    assert 0 <= learned.weights_.min() <= learned.weights_[3:].sum() < 0.1
    last = learned.history_[-1]
    assert last.objective - last.working_objective <= 0.02 * last.objective


def test_learning_turns_to_invariant_channels_on_rotated_data(rng):
    train, test = (noisy_pairs(rng, 20, 10, 0.01, rotation=180) for _ in range(2))
    assert qfr.KBGMw(seed=0).fit(*train).score(*test) > 0.95
    assert untrained(check=False).fit(*train).score(*test) < 0.8


@pytest.mark.parametrize("solver", ["tabu", "exact", "anneal", *RELAXATIONS])
def test_every_solver_matches_easy_pairs(solver, rng):
    pairs, truth = noisy_pairs(rng, 3, 8, 0.005)
    assert untrained(solver=solver).score(pairs, truth) == 1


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


def test_a_turn_in_depth(rng, tmp_path):
    views = turning_views(rng, np.linspace(0, 60, 9), size=20)
    learned = qfr.KBGMw(seed=0).fit(*shuffled_pairs(views[::2], seed=0))
    learned.save(tmp_path / "model.json")
    loaded = qfr.KBGMw.load(tmp_path / "model.json")
    pairs, truth = shuffled_pairs(views[1::2], seed=1)
    # Reversing the first graph keeps its order from giving the parts away.
    test = [(first[::-1], second) for first, second in pairs], [m[::-1] for m in truth]
    assert loaded.score(*test) > 0.98
    assert "learned shape" in loaded.checks_[0].provenance.classical_steps[0]
    assert loaded.score(*with_missing(rng, *test, 3)) > 0.97
    others = turned_pairs(rng, 8, size=20)
    assert loaded.score(*others) > 0.93
    assert "two views" in loaded.checks_[0].provenance.classical_steps[0]
    assert loaded.set_params(cues=False, check=False).score(*others) < 0.85


def test_a_shape_is_learned_from_pairs_that_share_no_graph_and_no_order(rng):
    views, pairs, truth = turning_views(rng, rng.uniform(0, 50, 12), size=15), [], []
    for first, second in zip(views[::2], views[1::2], strict=True):
        one, other = rng.permutation(15), rng.permutation(15)
        pairs.append((first[one], second[other]))
        truth.append(other.argsort()[one])
    assert len(qfr.KBGMw(C=10, seed=0).fit(pairs, truth).cues_.shape.examples) == 12


def test_cues_are_silent_on_unrelated_points(model, rng):
    assert model.cues_.shape is None
    costs = [depth_costs(*(p - p.mean(axis=0) for p in rng.random((2, 12, 2)))) for _ in range(20)]
    assert np.mean([each.max() for each in costs]) < 0.05


def test_validation_raises_c_where_a_faint_channel_must_outweigh_a_noisy_one(rng):
    def pairs(count):
        """Channel 0 is exact, but a large common part hides it from the scale."""
        found, truth = noisy_stacks(rng, count, size=8, good=2, bad=0, noise=0)
        for _, second in found:
            second[1] += 2 * rng.normal(size=(8, 8))
            second[0] += 10
        return found, truth

    train, test = pairs(18), pairs(20)
    chosen, fixed = (qfr.KBGMw(C=C, seed=0, check=False).fit(*train) for C in (None, 10))
    assert chosen.C_ > fixed.C_ == 10
    assert chosen.score(*test) > max(fixed.score(*test), 0.98)


@pytest.mark.parametrize("form", [{"moved": True}, {"matrices": True}])
@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("sizes", [(10, 40), (15, 30)])
def test_a_part_is_found_in_its_whole(sizes, dimensions, form, rng):
    pairs, truth = region_pairs(rng, 3, *sizes, dimensions, **form)
    assert untrained().score(pairs, truth) == 1
    (part, whole), inside = pairs[0], truth[0]
    backwards = untrained().match(whole, part).value
    assert backwards[inside].tolist() == list(range(len(inside)))
    assert np.sum(backwards == -1) == len(backwards) - len(inside)


def test_a_regions_problem_numbers_all_the_nodes(rng):
    ((part, whole),), (inside,) = region_pairs(rng, 1, 5, 9)
    for pair, expected in (((part, whole), inside), ((whole, part), np.arange(5))):
        order = solve_assignment(untrained().problem(*pair), "exact").value
        assert order[np.arange(5) if pair[0] is part else inside].tolist() == expected.tolist()


def test_training_on_parts_in_space(rng):
    train, test = (region_pairs(rng, 5, 8, 20, 3, noise=0.003, moved=True) for _ in range(2))
    assert qfr.KBGMw(seed=0).fit(*train).score(*test) == 1


@pytest.mark.parametrize(
    "form", [np.asarray, np.ndarray.tolist, sparse.csr_array, sparse.coo_matrix, nx.DiGraph]
)
@pytest.mark.parametrize("size", [3, 12])
def test_adjacency_in_any_form(form, size, rng):
    weights, order = np.triu(rng.random((size, size)), 1), rng.permutation(size)
    first = 1e9 + weights + weights.T
    result = untrained().match(form(first[np.ix_(order, order)]), form(first))
    assert (result.value.tolist(), result.status) == (order.tolist(), "passed")


@pytest.mark.parametrize("graph", [nx.karate_club_graph(), nx.random_regular_graph(3, 20, 0)])
def test_networkx_nodes_keep_their_names(graph, rng):
    other = nx.Graph((f"n{a}", f"n{b}") for a, b in rng.permutation(list(graph.edges)))
    partners = untrained().match(nx.Graph(graph.edges), other).details["partners"]
    assert all(other.has_edge(partners[a], partners[b]) for a, b in graph.edges)


def shuffled_copy(graph, rng):
    matrix, order = nx.to_numpy_array(graph), rng.permutation(len(graph))
    return matrix, matrix[order][:, order]


@pytest.mark.parametrize(
    "graph",
    [
        *(nx.random_regular_graph(4, 40, seed) for seed in range(3)),
        nx.paley_graph(29).to_undirected(),
        nx.disjoint_union_all(map(nx.cycle_graph, range(5, 10))),
        nx.gnp_random_graph(30, 0.1, 0, directed=True),
    ],
)
def test_a_shuffled_copy_is_matched_however_regular(graph, rng):
    first, second = shuffled_copy(graph, rng)
    result = untrained().match(first, second)
    np.testing.assert_array_equal(second[result.value][:, result.value], first)
    assert (result.status, result.details["proven_optimal"]) == ("passed", True)


def test_a_missed_copy_fails(rng):
    pair = shuffled_copy(nx.random_regular_graph(4, 40, 0), rng)
    with pytest.warns(qfr.CheckWarning):
        result = untrained(solver="ga").match(*pair)
    assert (result.status, result.details["reference_method"]) == ("failed", "colour refinement")


def test_regular_graphs_that_differ_are_not_proven_copies():
    pair = (nx.random_regular_graph(4, 16, seed) for seed in (0, 1))
    assert not untrained().match(*pair).details["proven_optimal"]


@pytest.mark.parametrize("scale", [1, 1e200, 1e-200])
def test_points_in_space_at_any_turn_and_scale(scale, rng):
    points, order = rng.random((20, 3)), rng.permutation(20)
    turned = (points + rng.normal(0, 0.01, (20, 3))) @ special_ortho_group.rvs(3, random_state=rng)
    assert untrained().match(scale * turned[order], points).value.tolist() == order.tolist()


def test_a_poor_matching_fails(rng):
    (pair,), _ = noisy_stacks(rng, 1, size=12)
    with pytest.warns(qfr.CheckWarning):
        assert untrained(solver="sm").match(*pair).status == "failed"


@pytest.mark.filterwarnings("ignore::qfr.CheckWarning")
@pytest.mark.parametrize("kind", [None, *KINDS])
def test_only_live_circuits_pass(kind):
    corner, matcher = np.array([[0, 0], [4, 0], [0, 3]]), untrained(solver=Qaoa(depth=3, effort=1))
    with dead_backend(kind) if kind else nullcontext():
        assert matcher.match(corner, corner[::-1]).passed == (kind is None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shotz": 5}, "did you mean 'shots'"),
        ({"shots": 5}, "no use for shots"),
        ({"solver_options": {"dept": 2}}, "did you mean 'depth'"),
        ({"solver_options": {"depth": 2}}, "no use for depth"),
        ({"C": 5}, "for learning weights"),
        ({"channels": ["distances"]}, "mapping of names"),
    ],
)
def test_unused_arguments_are_refused(options, message):
    with pytest.raises(qfr.InputError, match=message):
        untrained(**options).match(np.eye(4), np.eye(4))


def test_learned_weights_need_a_fit():
    with pytest.raises(NotFittedError, match="equal"):
        qfr.KBGMw().match(np.eye(4), np.eye(4))


@pytest.mark.parametrize("name", ["all", "outliers"])
def test_a_released_model_gives_the_released_matchings(name):
    """The first release wrote these files, from generated points."""
    stored = json.loads((RELEASED / "graph-matchings.json").read_text())[name]
    loaded = qfr.KBGMw.load(RELEASED / f"graph-model-{name}.json").set_params(seed=0)
    assert [found.tolist() for found in loaded.predict(stored["pairs"])] == stored["matchings"]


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
    for change, message in [
        ({"version": 9}, "upgrade"),
        ({"scales": [1]}, "damaged"),
        ({"cues": {"weights": {}, "shape": {"examples": [1]}}}, "damaged"),
    ]:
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
        ((np.eye(3, 4), np.eye(3, 4)), [0, 1, 2], r"\(n, 2\)"),
        ((np.eye(4, 2), np.eye(4, 3)), [0, 1, 2, 3], "one dimension"),
        ((np.eye(4) * 1e200, np.eye(4)), [0, 1, 2, 3], "rescale"),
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
    learned = qfr.KBGMw(seed=0).fit(*shuffled_pairs(graphs[:20], most=12, seed=0))
    assert learned.score(*shuffled_pairs(graphs[20:], most=20, seed=1)) > 0.98
