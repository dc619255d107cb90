import numpy as np
import pytest

import qfr

A, B = np.array([[2.0, 0.6], [0.6, 1.2]]), np.array([1.0, -2])
ROWS = np.random.default_rng(0).laplace(size=(30, 2)) @ A


def test_qica_recovers_four_sources(rng):
    time = np.linspace(0, 40, 4000)
    sources = np.column_stack(
        [np.sin(3 * time), np.sign(np.sin(5 * time)), time * 1.1 % 1, rng.laplace(size=4000)]
    )
    mixed = sources @ rng.normal(size=(4, 7)) + 3
    ica = qfr.QICA(4, seed=0).fit(mixed)
    found = ica.transform(mixed)
    assert np.abs(np.corrcoef(sources.T, found.T)[:4, 4:]).max(axis=1).min() > 0.99
    np.testing.assert_allclose(ica.transform(mixed[:2]), found[:2], atol=1e-5)
    np.testing.assert_allclose(ica.inverse_transform(found), mixed, atol=1e-4)
    assert [(check.name, check.passed) for check in ica.checks_] == [("qpca", True), ("qica", True)]


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_an_estimate_leaves_qicas_checks_alone():
    ica = qfr.QICA(2, seed=0).fit(ROWS)
    qfr.estimate(ica.transform, ROWS)
    assert len(ica.checks_) == 1
