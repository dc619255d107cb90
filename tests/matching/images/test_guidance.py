import numpy as np
from skimage import data as bundled

import qfr
from tests.keypoints import scattered
from tests.photographs import correct, turn, warped

QUICK = {"points": 300, "limit": 100, "tilts": 0, "seed": 0}


PICTURE = bundled.camera()[::2, ::2] / 255


def test_a_guided_round_adds_right_matches():
    source_of = turn(PICTURE.shape, 30, squeeze=1.8)
    options = QUICK | {"points": 150, "limit": 200}
    plain, guided = (
        qfr.match_images(PICTURE, warped(PICTURE, source_of), guided=choice, **options)
        for choice in (False, True)
    )
    assert (plain.details["guided"], guided.details["guided"]) == (False, True)
    assert len(guided.value) > 2 * len(plain.value)
    assert correct(guided.value, backward=source_of).mean() > 0.95


def test_a_guided_round_among_given_keypoints_keeps_their_numbers():
    rows = scattered(np.random.default_rng(0), 30)
    result = qfr.match_images(*[(rows, np.eye(30))] * 2, guided=True, ranking="paper", seed=0)
    assert (result.details["guided"], result.details["level"]) == (True, None)
    assert sorted(result.graph.candidates.pairs.tolist()) == [[i, i] for i in range(30)]
