import json
from contextlib import nullcontext
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

import qfr
from qfr.matching.graphs import (
    CHANNELS,
    read_keypoint_folder,
    shuffled_pairs,
)
from qfr.optimize import Qaoa
from qfr.optimize.assignment.relaxations import RELAXATIONS
from tests.dead import KINDS, dead_backend
from tests.point_sets import (
    noisy_pairs,
    noisy_stacks,
)

RELEASED = Path(__file__).parent / "released"


def untrained(**options):
    return qfr.KBGMw(weights="equal", seed=0, **options)


def shuffled_copy(graph, rng):
    matrix, order = nx.to_numpy_array(graph), rng.permutation(len(graph))
    return matrix, matrix[order][:, order]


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
        ({"scales": [0] * len(saved.scales_)}, "damaged"),
        ({"channels": 5}, "damaged"),
        ({"cues": {"weights": {"colour": 1}, "shape": None}}, "damaged"),
        ({"cues": {"weights": {}, "shape": {"examples": [[[0, 1]]] * 2, "upright": 1}}}, "damaged"),
        ({"cues": {"weights": {}, "shape": {"examples": [1]}}}, "damaged"),
    ]:
        path.write_text(json.dumps(document | change))
        with pytest.raises(qfr.InputError, match=message):
            qfr.KBGMw.load(path, bank)


def test_channels_must_be_the_models(model):
    with pytest.raises(qfr.InputError, match="of the model"):
        model.predict([(np.ones((2, 3, 3)),) * 2])


@pytest.mark.filterwarnings("ignore::qfr.errors.SkippedFileWarning")
@pytest.mark.parametrize("name", ["willow/Motorbike", "cmu_house/landmarks"])
def test_real_keypoints(name, data):
    graphs = read_keypoint_folder(data(name))
    learned = qfr.KBGMw(seed=0).fit(*shuffled_pairs(graphs[:20], most=12, seed=0))
    assert learned.score(*shuffled_pairs(graphs[20:], most=20, seed=1)) > 0.98


def test_matchings_that_pair_no_nodes_have_no_score():
    with pytest.raises(qfr.InputError, match="pair no nodes"):
        untrained().score([(np.eye(4), np.eye(4))], [[-1] * 4])
