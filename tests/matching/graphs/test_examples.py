import numpy as np
import pytest

import qfr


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
        ((np.eye(3, 2), np.eye(3, 2)), [-1, -1, -1], "pairs no nodes"),
        ((np.eye(3, 2),), [0, 1, 2], "two graphs"),
    ],
)
def test_bad_examples(pair, matching, message):
    with pytest.raises(qfr.InputError, match=f"pair 0: .*{message}"):
        qfr.KBGMw().fit([pair], [matching])


def test_each_pair_needs_a_matching():
    with pytest.raises(qfr.InputError, match="1 pairs and 0 matchings"):
        qfr.KBGMw().fit([(np.eye(3, 2), np.eye(3, 2))], [])
