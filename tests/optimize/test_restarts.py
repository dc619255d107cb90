"""The restart search gives independent sets, each far from those before it."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from qfr.optimize import Problem
from qfr.optimize.restarts import distinct_sets, restarts
from tests.optimize.problems import graph


@given(st.integers(0, 999), st.integers(0, 30), st.floats(0, 1))
def test_each_centre_conflicts_with_most_of_every_earlier_set(seed, size, density):
    conflicts = graph(seed, size, density) | np.diag(np.arange(size) % 7 == 3)
    first = Problem.from_graph(conflicts).greedy()
    earlier = [np.flatnonzero(first)]
    for centre, members in restarts(conflicts, 5, away_from=first).items():
        assert centre in members
        assert not conflicts[np.ix_(members, members)].any()
        assert all(conflicts[centre, known].mean() > 0.5 for known in earlier)
        earlier.append(members)


def test_sets_that_exclude_each_other_come_largest_first():
    group = np.repeat([0, 1, 2], [4, 9, 6])
    found = distinct_sets(group[:, None] != group, 2)
    assert [members.tolist() for members in found] == [[*range(4, 13)], [*range(13, 19)]]
