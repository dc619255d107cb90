"""The twin's divergences for "weights" and "image", as the release gave them."""

import numpy as np
import pytest

import qfr


@pytest.mark.parametrize(
    ("options", "divergences"),
    [
        ({"descriptor": "weights"}, [12.7657, 27.6186, 11.872]),
        ({"descriptor": "image", "sparsity": 0.3}, [4.3228, 4.1986, 8.3684]),
    ],
)
def test_the_divergences_stay(lfw, options, divergences):
    twin = qfr.FaceRecognizer(8, classical=True, n_components=4, seed=0, **options)
    found = twin.fit(lfw[:6], [*"AABBCC"]).divergences(lfw[6:7])
    np.testing.assert_allclose(found, [divergences], atol=1e-3)
