import numpy as np

import qfr
from qfr.optimize.assignment import solve_assignment
from tests.point_sets import (
    noisy_pairs,
    region_pairs,
    with_missing,
)


def untrained(**options):
    return qfr.KBGMw(weights="equal", seed=0, **options)


def test_outliers_stay_unmatched(model, rng):
    pairs, truth = with_missing(rng, *noisy_pairs(rng, 5, 14, 0.003), 2)
    assert np.mean(np.equal(model.predict(pairs), truth)) > 0.95
    train, test = (noisy_pairs(rng, 12, 12, 0.005, outliers=(2, 2)) for _ in range(2))
    found = np.array(qfr.KBGMw(seed=0).fit(*train).predict(test[0]))
    assert np.mean(found[:, 12:] == -1) > 0.5
    assert np.mean(found == test[1]) > 0.8


def test_a_regions_problem_numbers_all_the_nodes(rng):
    ((part, whole),), (inside,) = region_pairs(rng, 1, 5, 9)
    for pair, expected in (((part, whole), inside), ((whole, part), np.arange(5))):
        order = solve_assignment(untrained().problem(*pair), "exact").value
        assert order[np.arange(5) if pair[0] is part else inside].tolist() == expected.tolist()


def test_points_that_fit_no_region_are_centred_on_a_first_matching(model, rng):
    pairs, truth = with_missing(rng, *noisy_pairs(rng, 1, 14, 0.003), 2)
    first, second = pairs[0]
    result = model.match(first, second * [1.8, 1])
    assert "classical matching" in result.provenance.classical_steps[0]
    assert np.mean(result.value == truth[0]) > 0.8


def test_an_exact_part_is_found_by_a_model_that_allows_outliers(rng):
    pairs, truth = region_pairs(rng, 3, 10, 25, moved=True)
    assert qfr.KBGMw(weights="equal", outlier_cost=0.1, seed=0).score(pairs, truth) == 1


def test_a_region_gives_way_to_a_cheaper_first_matching(rng):
    """A squeezed copy with points missing fits a wrong region. Taking that one scores 0.967."""
    pairs, truth = with_missing(rng, *noisy_pairs(rng, 20, 25, 0.005), 4)
    squeezed = [(first, second * [0.8, 1]) for first, second in pairs]
    assert untrained(check=False).score(squeezed, truth) > 0.99
