"""eigh, QPCA and QICA."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector
from sklearn.datasets import load_iris, load_wine
from sklearn.decomposition import PCA
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import qfr
from qfr.faces.pictures.amplitudes import SMOOTHING, to_amplitudes, to_intensities
from tests.matrices import random_matrix, with_spectrum


def assert_decomposes(matrix, result, tol):
    values, vectors = result.value
    size = np.linalg.norm(matrix, 2) or 1
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix), atol=tol * size)
    np.testing.assert_allclose(matrix @ vectors, vectors * values, atol=tol * size)
    np.testing.assert_allclose(vectors.conj().T @ vectors, np.eye(len(values)), atol=1e-10)


def test_eigenvalues_of_both_signs():
    values, vectors = qfr.eigh([[0, -0.5], [-0.5, 0]], seed=0).value
    np.testing.assert_allclose(values, [-0.5, 0.5], atol=1e-7)
    np.testing.assert_allclose(vectors, np.array([[1, 1], [1, -1]]) / np.sqrt(2), atol=1e-6)


@given(
    st.lists(st.tuples(st.integers(-2, 2), st.integers(1, 17)), min_size=1, max_size=10),
    st.booleans(),
    st.integers(-8, 8),
)
def test_repeated_clustered_and_zero_eigenvalues(pairs, real, exponent):
    eigenvalues = np.array([centre + 10.0**-gap for centre, gap in pairs]) * 10.0**exponent
    matrix = with_spectrum(np.random.default_rng(0), eigenvalues, real)
    assert_decomposes(matrix, qfr.eigh(matrix, seed=0), 1e-6)


@pytest.mark.parametrize("matrix", [np.zeros((3, 3)), np.eye(5), np.ones((4, 4)), [[-2.0]]])
def test_degenerate_matrices(matrix):
    assert_decomposes(np.array(matrix), qfr.eigh(matrix, seed=0), 1e-6)


@pytest.mark.parametrize(
    ("size", "choices", "tol"),
    [(64, {}, 1e-6), (4, {"oracle": "trotter"}, 1e-6), (4, {"clock": "flat"}, 1e-2)],
)
def test_random_matrices(size, choices, tol, rng):
    matrix = random_matrix(rng, size, 10, "hermitian")
    assert_decomposes(matrix, qfr.eigh(matrix, seed=0, **choices), tol)


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_coarser_clock_raises_the_error(rng):
    matrix = random_matrix(rng, 8, 5)
    errors = [qfr.eigh(matrix, clock_bits=bits, seed=0).error for bits in (3, 6, 12)]
    assert errors[0] > 2 * errors[1] > 4 * errors[2]


def test_eigenvectors_are_states_left_by_the_circuit():
    result = qfr.eigh([[2, 1], [1, -1]], seed=0)
    replayed = Statevector(result.circuits[0]).data.reshape(-1, 2)
    for (peak, state), vector in zip(result.raw[0].items(), result.value[1].T[::-1], strict=True):
        np.testing.assert_allclose(replayed[peak], state, atol=1e-8)
        assert abs(state @ vector) == pytest.approx(np.linalg.norm(state))


def test_eigh_refuses_other_matrices():
    with pytest.raises(qfr.InputError, match="not Hermitian"):
        qfr.eigh([[1, 2], [0, 1]])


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
