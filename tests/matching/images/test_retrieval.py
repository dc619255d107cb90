import numpy as np
import pytest
from skimage import data as bundled

import qfr
from qfr.matching import search
from qfr.matching.images import labelled
from tests.photographs import turn, warped

PICTURE = bundled.camera()[::2, ::2] / 255
COINS = bundled.coins()[::2, ::2] / 255


def test_search_ranks_the_pictures_and_finds_no_features_twice(monkeypatch):
    searched, real = [], labelled.graph_of

    def graph_of(picture, views, descriptor):
        searched.append((picture.tobytes(), views))
        return real(picture, views, descriptor)

    monkeypatch.setattr(labelled, "graph_of", graph_of)
    query = PICTURE[20:180, 60:200]
    steep = warped(query, turn(query.shape, 40, squeeze=2.6))
    pictures = [steep, COINS, np.rot90(query), np.zeros((9, 9))]
    hits = search(query, iter(pictures), points=400, limit=150, seed=0)
    assert ([hit.index for hit in hits], hits.searched, hits.status) == ([2, 0], 4, "passed")
    assert len(searched) == len(set(searched))
    assert "circuit share" in hits._repr_html_()


@pytest.mark.parametrize("pictures", [PICTURE, 3])
def test_search_wants_a_collection(pictures):
    with pytest.raises(qfr.InputError, match="a folder, or a list"):
        search(PICTURE, pictures)
