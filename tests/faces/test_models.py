"""Seeded divergences of each descriptor, so that no clean-up changes them unseen."""

import numpy as np
import pytest

CASES = {
    "eigenbasis": ({}, {}),
    "qsvt": ({"solver": "qsvt"}, {}),
    "camera": ({}, {"photons": 3000}),
    "no camera": ({}, {"photons": 30_000, "camera": False}),
    "reduced": ({"descriptor": "reduced"}, {}),
    "weights": ({"descriptor": "weights"}, {}),
    "image": ({"descriptor": "image"}, {}),
}
PINNED = {
    "eigenbasis": [57.252, 1398.128, 1972.522],
    "qsvt": [59.209, 976.269, 1486.361],
    "camera": [149.965, 360.633, 454.46],
    "no camera": [17.13, 195.886, 267.703],
    "reduced": [0.534, 19.015, 18.903],
    "weights": [2.813, 48.344, 46.469],
    "image": [0.3, 8.581, 9.701],
}


@pytest.mark.parametrize("name", CASES)
def test_the_twin_gives_the_pinned_divergences(name, enrol, people):
    options, light = CASES[name]
    found = enrol(3, **options).identify(people[:1, 3], threshold=np.inf, **light)
    np.testing.assert_allclose(found.divergences[0], PINNED[name], 1e-3, 1e-3)
