import numpy as np
import pytest

import qfr
from qfr.faces import evaluate


def test_an_evaluation_with_strangers(people):
    # Person H is a copy of A, so whoever of the two is a stranger is let in.
    images = np.vstack([*people[:7], people[0, ::-1]])
    labels, twin = np.repeat([*"ABCDEFGH"], 4), qfr.FaceRecognizer(12, classical=True)
    found = evaluate(images, labels, twin, train=3, strangers=3, splits=2, seed=0)
    assert set(found.summary()) == {"qfr", "eigenfaces", "Fisherfaces", "Fisherfaces with poses"}
    assert found.duplicates == [[0, 31], [1, 30], [2, 29], [3, 28]]
    shown, named, counts = found.curves.confusion()
    assert (shown[-1], named[-1], counts[-1].sum(), counts.sum()) == ("stranger", "unknown", 6, 16)
    assert counts[-1, [0, 7]].sum() == counts[-1, :-1].sum() == 1
    assert found.curves.strangers_accepted == pytest.approx(1 / 6)
    assert found.curves.named_rightly == 0.8
    for remark in found.remarks()[1:]:
        assert remark.count("% (95% interval") == remark.count("%") / 3 > 0


@pytest.mark.parametrize(("photons", "named", "accepted"), [(None, 0.97, 0), (3000, 0.86, 0.03)])
def test_orl_with_half_as_strangers(photons, named, accepted, orl):
    twin, plan = qfr.FaceRecognizer(classical=True), {"strangers": 20, "baselines": False}
    found = evaluate(orl.images, orl.labels, twin, photons=photons, seed=0, **plan).curves
    # Within one probe, which another BLAS may decide otherwise.
    assert (found.named_rightly, found.strangers_accepted) == pytest.approx(
        (named, accepted), abs=0.011
    )
