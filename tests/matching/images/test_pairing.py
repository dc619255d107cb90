from dataclasses import replace

import numpy as np
import pytest

import qfr
from qfr.matching import LabelledGraph, candidates, conflict_graph
from tests.keypoints import scattered


def test_spread_candidates_reach_a_region_that_ranks_last():
    rng = np.random.default_rng(0)
    rows = np.vstack([scattered(rng, 90, high=(150, 150)), scattered(rng, 10, low=(500, 500))])
    first = LabelledGraph.from_keypoints(rows, np.eye(100))
    second = replace(first, features=first.features * np.repeat([1, 0.9], [90, 10])[:, None])
    plain, spread = (candidates(first, second, limit=30, spread=s).pairs for s in (False, True))
    assert (np.sum(plain[:, 0] >= 90), np.sum(spread[:, 0] >= 90)) == (0, 10)


def test_the_stages_refuse_what_the_stage_before_did_not_give():
    graph = LabelledGraph.from_keypoints(np.eye(2), np.eye(2))
    with pytest.raises(qfr.InputError, match="two labelled graphs"):
        candidates(graph, np.eye(9))
    with pytest.raises(qfr.InputError, match="positive determinant"):
        candidates(graph, graph, guide=np.diag([1, -1]))
    with pytest.raises(qfr.InputError, match="takes Candidates, not LabelledGraph"):
        conflict_graph(graph)
