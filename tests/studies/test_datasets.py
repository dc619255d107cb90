import numpy as np

from qfr.studies import datasets


def test_faces_that_were_shrunk_keep_their_scales(tmp_path):
    for name, side in (("ann", 1280), ("bo", 8), ("cy", 8)):
        np.save(tmp_path / name, np.linspace([0.1] * 8, 1, side))
    found = datasets.faces(tmp_path, people=2)
    assert (found.labels, found.scales) == (["ann", "bo"], [2, 1])
