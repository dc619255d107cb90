from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import qfr
from qfr.matching.images.solving import reduce_to_kernel
from qfr.optimize import Problem
from qfr.optimize.restarts import distinct_sets
from tests.keypoints import scattered

SEEDS = st.integers(0, 10**6)


@given(SEEDS)
def test_pruning_keeps_a_heaviest_set(seed):
    rng = np.random.default_rng(seed)
    edges = np.triu(rng.random((9, 9)) < rng.random(), 1)
    edges, weights = edges | edges.T, rng.choice([1, 1, 0.8], 9)
    sets = [list(s) for k in range(1, 10) for s in combinations(range(9), k)]
    sets = [s for s in sets if not edges[np.ix_(s, s)].any()]
    known = distinct_sets(edges, 1)[0]
    assert known.tolist() in sets
    settled, left = reduce_to_kernel(
        Problem.from_graph(edges, weights), weights[known].sum(), seed % 4
    )
    allowed = [s for s in sets if set(settled) <= set(s) <= {*settled, *left}]
    assert not edges[np.ix_(settled, left)].any()
    assert max(weights[s].sum() for s in allowed) == pytest.approx(
        max(weights[s].sum() for s in sets)
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("upright", [False, True])
def test_reduced_graphs_give_the_optimum_and_accounts_that_add_up(weighted, upright):
    rng = np.random.default_rng(3)
    first, second = scattered(rng, 90), scattered(rng, 90)
    if upright:  # chance then agrees often, and the reductions stall
        first[:, 3] = second[:, 3] = 0
    else:
        second[:50] = first[:50]
    sides = (first, np.eye(90)), (second, np.eye(90) + rng.uniform(0, 1e-3, (90, 90)))
    facts = qfr.match_images(*sides, weighted=weighted, qubits=10, seed=0).details
    exact = qfr.match_images(*sides, "exact", weighted=weighted, check=False).details
    assert facts["energy"] == pytest.approx(exact["energy"])
    parts = facts["sampled_energy"] + facts["reduction_energy"] - facts["repair_gain"]
    assert parts == pytest.approx(facts["energy"])
    assert 0 <= -facts["sampled_energy"] <= 10
    assert (facts["undecided_matches"] > 0) == upright
