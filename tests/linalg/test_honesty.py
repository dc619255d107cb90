"""A pass means that the answer is right, and odd input gives an answer or one clear line."""

import numpy as np
import pytest
from qiskit_aer import AerSimulator
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

import qfr
from qfr.execution.backends import depolarizing, local_backend
from qfr.linalg import expectation, overlap
from tests.dead import dead_backend
from tests.matrices import random_matrix, with_spectrum

pytestmark = pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
A, B = np.array([[2.0, 0.6], [0.6, 1.2]]), np.array([1.0, -2])
ROWS = np.random.default_rng(0).laplace(size=(30, 2)) @ A
QUICK = {"method": "histogram", "tol": 1e-3}
ROUTINES = {
    "encode": lambda M: qfr.encode(M),
    "solve": lambda M: qfr.solve(M, M[:, :1]),
    "inv": lambda M: qfr.inv(M),
    "trotter": lambda M: qfr.inv(M, oracle="trotter", tol=1e-3),
    "eigh": lambda M: qfr.eigh(M, seed=0),
    "eigh from counts": lambda M: qfr.eigh(M, shots=2000, seed=0),
    "trace": lambda M: qfr.trace(M, tol=1e-3),
    "det": lambda M: qfr.det(M, **QUICK),
    "logdet": lambda M: qfr.logdet(M, **QUICK),
    "divergence": lambda M: qfr.divergence(M, M, shots=20_000, seed=0, method="histogram"),
    "divergence from 1": lambda M: qfr.divergence(M, np.eye(len(M)), **QUICK),
    "expectation": lambda M: expectation(M, M[0], M),
    "large expectation": lambda M: expectation(np.eye(len(M)), M[0], M),
    "overlap": lambda M: overlap(M, M[0], M[1]),
    "large overlap": lambda M: overlap(np.eye(len(M)), M[0], M[1]),
    "QPCA": lambda M: qfr.QPCA(1, seed=0).fit(M).checks_,
    "QICA": lambda M: qfr.QICA(1, seed=0).fit(M).checks_,
}


def test_a_small_component_is_found_from_counts():
    wine = load_wine().data
    pca = qfr.QPCA(2, shots=10_000, seed=0).fit(wine)
    errors = np.abs(pca.explained_variance_ - PCA(2).fit(wine).explained_variance_)
    assert (errors < 4 * pca.checks_[0].stderr[0][::-1]).all()
    assert errors[1] < 0.01 * 172.5
    assert pca.checks_.passed


@pytest.mark.parametrize("run", [{"zooms": 1, "shots": 10_000}, {"tol": 0.05, "clock_bits": 6}])
def test_a_small_component_that_is_wrong_does_not_pass(run):
    samples = np.random.default_rng(0).normal(size=(50, 4)) * [1000, 3, 2, 1]
    (check,) = qfr.QPCA(2, seed=0, **run).fit(samples).checks_
    assert check.status == "inconclusive"
    assert "component 2 is off" in check.reason
    assert check.error > 0.1


def test_eigenvalues_that_share_a_peak_are_separated_or_owned_up_to(rng):
    matrix = with_spectrum(rng, [1, 1.0004])
    sharp = qfr.eigh(matrix, shots=10_000, seed=0)
    assert (np.abs(sharp.value[0] - [1, 1.0004]) < 4 * sharp.stderr[0]).all()
    assert "stderr_note" not in sharp.details
    blurred = qfr.eigh(
        with_spectrum(np.random.default_rng(0), [1, 1.03]), shots=10_000, zooms=0, seed=0
    )
    assert "shared a peak" in blurred.details["stderr_note"]


def test_a_coarse_table_is_part_of_the_standard_error():
    for result in (
        qfr.solve(A, B, tol=0.3, shots=50_000, seed=0),
        qfr.logdet(A, tol=0.4, shots=50_000, seed=0),
    ):
        assert (np.abs(result.value - result.reference) < 3 * result.stderr).all()


def test_a_noisy_answer_does_not_pass_and_its_errors_say_why():
    poisson = 2 * np.eye(4) - np.eye(4, k=1) - np.eye(4, k=-1)
    result = qfr.solve(poisson, [1, 0, 0, 1], backend="fake_torino", seed=0)
    assert result.error > 0.1 == result.tolerance
    assert result.status == "inconclusive"
    assert "quieter backend" in result.reason
    assert "shot noise only" in result.details["stderr_note"]


def test_a_negative_divergence_does_not_pass():
    results = (
        qfr.divergence(A, 1.15 * A, method="histogram", shots=2000, seed=s) for s in range(20)
    )
    negative = next(result for result in results if result.value < 0 and result.error < 0.1)
    assert negative.status == "inconclusive"
    assert "cannot be negative" in negative.reason


def test_only_the_users_tol_lifts_the_cap_and_the_advice_helps():
    few = qfr.inv(A, shots=60, seed=0)
    assert (few.tolerance, few.status) == (0.1, "inconclusive")
    advised = int(few.reason.split()[-2].replace(",", ""))
    assert qfr.inv(A, shots=advised, seed=0).passed
    assert qfr.inv(A, shots=60, tol=0.4, seed=0).tolerance == 0.4


@pytest.mark.parametrize("size", [2, 4, 8])
def test_no_logdet_passes_on_a_uniform_histogram(size, rng):
    with dead_backend("uniform"):
        for condition in (2, 10):
            matrix = random_matrix(rng, size, condition)
            assert not qfr.logdet(matrix, method="histogram", shots=4096, seed=0).passed


@pytest.mark.parametrize("form", ["huge", "tiny", "matrix", "float32"])
@pytest.mark.parametrize("routine", ROUTINES)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_odd_input_gives_an_answer_or_one_clear_line(routine, form):
    single = A.astype(np.float32)
    single[0, 1] = np.nextafter(single[0, 1], np.float32(1))
    matrix = {"huge": A * 1e200, "tiny": A * 1e-200, "matrix": np.matrix(A), "float32": single}[
        form
    ]
    try:
        assert ROUTINES[routine](matrix).passed
    except qfr.InputError as error:
        assert form in ("huge", "tiny")
        assert "rescale" in str(error) or "use logdet" in str(error)
        assert "\n" not in str(error)


@pytest.mark.parametrize("routine", ROUTINES)
def test_a_mask_is_never_ignored(routine):
    with pytest.raises(qfr.InputError, match="masked"):
        ROUTINES[routine](np.ma.masked_greater(A, 1.5))


def test_masked_rows_in_a_list_and_in_later_samples_are_refused():
    masked = np.ma.masked_greater(ROWS, 1.5)
    with pytest.raises(qfr.InputError, match="masked"):
        qfr.QPCA().fit(list(masked))
    with pytest.raises(qfr.InputError, match="masked"):
        qfr.QPCA().fit(ROWS).transform(masked)


@pytest.mark.parametrize("estimator", [qfr.QPCA(), qfr.QICA()], ids=repr)
def test_scikit_learns_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)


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


def test_an_estimate_leaves_qicas_checks_alone():
    ica = qfr.QICA(2, seed=0).fit(ROWS)
    qfr.estimate(ica.transform, ROWS)
    assert len(ica.checks_) == 1


def test_equal_fits_on_amplitudes_agree_to_the_last_digit(rng):
    samples = rng.normal(size=(30, 3))
    np.testing.assert_array_equal(*(qfr.QPCA().fit(samples).components_ for _ in range(2)))


@pytest.mark.parametrize(("noise", "status"), [(1e-3, "passed"), (0.03, "inconclusive")])
def test_a_determinant_that_noise_alone_gives_needs_clean_counts(noise, status):
    matrix = np.diag([1, 1.9, 2, 2, 2.1, 2.2, 2.3, 3])
    result = qfr.det(matrix, method="histogram", backend=depolarizing(noise), shots=2000, seed=0)
    assert result.error < result.tolerance
    assert result.status == status


def test_a_devices_defaults_find_the_leading_component():
    wine = load_wine().data[:, :8]
    samples = (wine - wine.mean(axis=0)) / wine.std(axis=0)
    # With this seed, the first random state has almost none of that component.
    pca = qfr.QPCA(1, backend=depolarizing(1e-9), seed=0).fit(samples)
    assert pca.explained_variance_[0] == pytest.approx(2.958, rel=0.02)
    assert pca.checks_.passed


def test_a_devices_simulator_without_its_noise_runs_as_a_device():
    backend = AerSimulator.from_backend(local_backend("fake_manila"), noise_model=None)
    result = qfr.trace([[2, 1], [1, 3]], backend=backend, seed=0)
    assert (result.status, result.provenance.readout) == ("passed", "counts")
