import pickle

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import qfr
from qfr.execution.backends import depolarizing
from qfr.faces.pictures.amplitudes import SMOOTHING, to_amplitudes, to_intensities

A, B = np.array([[2.0, 0.6], [0.6, 1.2]]), np.array([1.0, -2])
ROWS = np.random.default_rng(0).laplace(size=(30, 2)) @ A


@pytest.mark.parametrize("source", ["tall", "wide", "unscaled"])
def test_qpca_matches_pca(source, rng, lfw):
    samples = {
        "tall": rng.normal(size=(40, 6)),
        "wide": lfw[:30].reshape(30, -1),
        "unscaled": load_wine().data,
    }[source]
    count = min(13, samples.shape[1])
    ours, exact = qfr.QPCA(count, seed=0).fit(samples), PCA(count, svd_solver="full").fit(samples)
    np.testing.assert_allclose(ours.explained_variance_, exact.explained_variance_, rtol=1e-6)
    np.testing.assert_allclose(ours.components_, exact.components_, atol=1e-5)
    rebuilt = exact.inverse_transform(exact.transform(samples))
    np.testing.assert_allclose(ours.inverse_transform(ours.transform(samples)), rebuilt, atol=1e-4)
    assert all(check.passed for check in ours.checks_)


def test_qpca_of_rank_one_data():
    pca = qfr.QPCA(3, seed=0).fit(np.outer([1, 2, 4], [1, 0, -1, 2]))
    np.testing.assert_allclose(pca.explained_variance_ratio_, [1, 0, 0], atol=1e-9)
    np.testing.assert_allclose(pca.components_ @ pca.components_.T, np.eye(3), atol=1e-12)


def test_the_papers_uncentred_covariance(lfw):
    states = to_amplitudes(to_intensities(lfw[:12], 8), SMOOTHING)
    pca = qfr.QPCA(3, center=False, seed=0).fit(states)
    expected = np.linalg.eigvalsh(states.T @ states / 12)[::-1][:3]
    np.testing.assert_allclose(pca.explained_variance_, expected, rtol=1e-6)
    np.testing.assert_allclose(np.mean(pca.scores_**2, axis=0), expected, rtol=1e-6)
    assert pca.components_[0] @ states.mean(axis=0) > 0.999 * np.linalg.norm(states.mean(axis=0))


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_qpca_from_copies_of_the_state(rng):
    samples = rng.normal(size=(20, 2)) @ [[1, 0.5], [0, 0.6]]
    few, many = (qfr.QPCA(oracle="density", steps=n, seed=0).fit(samples) for n in (300, None))
    np.testing.assert_allclose(many.components_, PCA().fit(samples).components_, atol=1e-2)
    assert many.checks_[0].passed
    assert few.checks_[0].error > 10 * many.checks_[0].error


def test_qpca_of_orl(orl):
    samples = to_amplitudes(to_intensities(orl.images[::2], 32), SMOOTHING)
    ours, exact = qfr.QPCA(32, seed=0).fit(samples), PCA(32, svd_solver="full").fit(samples)
    np.testing.assert_allclose(ours.explained_variance_, exact.explained_variance_, rtol=1e-6)
    assert np.min(np.sum(ours.components_ * exact.components_, axis=1) ** 2) > 0.999999


@pytest.mark.parametrize("estimator", [qfr.QPCA(2, seed=0), qfr.QICA(2, seed=0)])
def test_scikit_learn_conventions(estimator):
    samples, labels = load_iris(return_X_y=True)
    pipeline = make_pipeline(estimator, KNeighborsClassifier())
    assert cross_val_score(pipeline, samples, labels, cv=2).mean() > 0.85
    restored = pickle.loads(pickle.dumps(pipeline.fit(samples, labels)))
    assert restored.score(samples, labels) > 0.9


@pytest.mark.parametrize(
    ("estimator", "samples", "message"),
    [
        (qfr.QPCA(3), np.eye(2), "n_components"),
        (qfr.QPCA(1), np.ones((4, 2)), "no variance"),
        (qfr.QPCA(1), [[1, np.nan], [0, 1]], "NaN"),
        (qfr.QPCA(1), [1, 2, 3], "2D"),
        (qfr.QPCA(1, oracle="density"), np.eye(9), "up to 8"),
        (qfr.QICA(2), np.outer([1, 2, 4], [1, 2]), "only 1"),
    ],
)
def test_estimator_refusals(estimator, samples, message):
    with pytest.raises(qfr.InputError, match=message):
        estimator.fit(samples)


@pytest.mark.parametrize(("size", "wanted", "seed"), [(30, 1, 0), (25, 4, 2), (25, 4, 3)])
def test_leading_components_of_a_steep_spectrum_from_counts(size, wanted, seed):
    """Small eigenvalues fold into a zoomed clock's view, and hide larger ones on their shoulder."""
    rng = np.random.default_rng(seed)
    sizes = rng.uniform(0.9, 1, size) / np.arange(1, size + 1)
    sizes[0] *= 5 if seed % 2 else 1
    left, right = (np.linalg.qr(rng.normal(size=(size, size)))[0] for _ in range(2))
    pca = qfr.QPCA(wanted, center=False, shots=100_000, seed=seed).fit(left * sizes @ right)
    np.testing.assert_allclose(pca.singular_values_, sizes[:wanted], rtol=1e-3)
    assert pca.checks_.passed


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_small_component_is_found_from_counts():
    wine = load_wine().data
    pca = qfr.QPCA(2, shots=10_000, seed=0).fit(wine)
    errors = np.abs(pca.explained_variance_ - PCA(2).fit(wine).explained_variance_)
    assert (errors < 4 * pca.checks_[0].stderr[0][::-1]).all()
    assert errors[1] < 0.01 * 172.5
    assert pca.checks_.passed


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("run", [{"zooms": 1, "shots": 10_000}, {"tol": 0.05, "clock_bits": 6}])
def test_a_small_component_that_is_wrong_does_not_pass(run):
    samples = np.random.default_rng(0).normal(size=(50, 4)) * [1000, 3, 2, 1]
    (check,) = qfr.QPCA(2, seed=0, **run).fit(samples).checks_
    assert check.status == "inconclusive"
    assert "component 2 is off" in check.reason
    assert check.error > 0.1


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_masked_rows_in_a_list_and_in_later_samples_are_refused():
    masked = np.ma.masked_greater(ROWS, 1.5)
    with pytest.raises(qfr.InputError, match="masked"):
        qfr.QPCA().fit(list(masked))
    with pytest.raises(qfr.InputError, match="masked"):
        qfr.QPCA().fit(ROWS).transform(masked)


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("estimator", [qfr.QPCA(), qfr.QICA()], ids=repr)
def test_scikit_learns_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
@pytest.mark.parametrize("shape", [(20, 5), (4, 9)])
def test_qpca_has_all_that_pca_has(shape, rng):
    samples = rng.normal(size=shape)
    ours, exact = qfr.QPCA(2, seed=0).fit(samples), PCA(2, svd_solver="full").fit(samples)
    for name in (name for name in vars(exact) if name.endswith("_")):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(exact, name), atol=1e-6, err_msg=name
        )
    np.testing.assert_allclose(ours.get_precision(), exact.get_precision(), atol=1e-6)
    assert ours.score(samples) == pytest.approx(exact.score(samples))


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_equal_fits_on_amplitudes_agree_to_the_last_digit(rng):
    samples = rng.normal(size=(30, 3))
    np.testing.assert_array_equal(*(qfr.QPCA().fit(samples).components_ for _ in range(2)))


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_devices_defaults_find_the_leading_component():
    wine = load_wine().data[:, :8]
    samples = (wine - wine.mean(axis=0)) / wine.std(axis=0)
    # With this seed, the first random state has almost none of that component.
    pca = qfr.QPCA(1, backend=depolarizing(1e-9), seed=0).fit(samples)
    assert pca.explained_variance_[0] == pytest.approx(2.958, rel=0.02)
    assert pca.checks_.passed


def test_small_variances_that_are_not_wanted_are_not_searched_again_and_again(rng):
    axes = np.linalg.qr(rng.standard_normal((12, 12)))[0]
    pca = qfr.QPCA(7, center=False, seed=0).fit(np.geomspace(1, 1e-7, 12)[:, None] * axes)
    assert pca.checks_.passed
    assert pca.checks_[0].resources.runs < 30
