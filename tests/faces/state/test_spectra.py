import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qfr._util.progress import silent
from qfr.faces.engines import ClassicalEngine, QuantumEngine
from qfr.faces.pictures.amplitudes import unit_rows
from qfr.faces.state.spectra import exact_values, find_spectra, flags_and_sums_by_woodbury
from qfr.linalg.options import Options


@pytest.mark.parametrize("shape", [(1, 4), (2, 4), (9, 4), (5, 16)])
def test_qpca_finds_small_eigenpairs_beside_a_mean_face(shape, rng):
    people = [(1 + 0.02 * rng.normal(size=shape)) / np.sqrt(np.prod(shape))]
    engine, probes = QuantumEngine(None, None, 0, Options(), True, silent), np.eye(shape[1])
    found, exact = (find_spectra(one, people, 3, 1e-5) for one in (engine, ClassicalEngine()))
    assert engine.checks.passed
    np.testing.assert_allclose(found.values[0, : shape[0]], exact_values(people)[0, :3], 1e-5)
    np.testing.assert_allclose(
        found.flag_probabilities(1e-5, probes), exact.flag_probabilities(1e-5, probes), atol=1e-6
    )


@given(st.integers(1, 4), st.integers(1, 4))
def test_an_update_replaces_one_person_and_adds_another(old_rank, new_rank):
    people, engine = np.random.default_rng(0).normal(size=(4, 4, 6)), ClassicalEngine()
    old, new = (
        find_spectra(engine, people[:2], old_rank, 1),
        find_spectra(engine, people[2:], new_rank, 1),
    )
    tables = [
        spectra.flag_probabilities(1, np.eye(6)) for spectra in (old, new, old.updated([0, 2], new))
    ]
    np.testing.assert_allclose(tables[2], np.hstack(tables[:2])[:, [2, 1, 3]])


@given(st.integers(1, 20), st.integers(1, 5), st.floats(-4, 0), st.booleans())
def test_the_low_rank_twin_is_the_dense_divergence(own, shared, log_ridge, complex_probe):
    rng, ridge = np.random.default_rng(own), 10**log_ridge
    rows = rng.normal(size=(own + shared, 9)) / 5
    probe = unit_rows(rng.normal(size=9) + complex_probe * 1j * rng.normal(size=9))
    flags, sums = flags_and_sums_by_woodbury([rows[:own]], rows[own:], ridge, probe[None])
    X, Y = np.outer(probe, probe.conj()) + ridge * np.eye(9), rows.T @ rows + ridge * np.eye(9)
    ratio = np.linalg.solve(Y, X)
    exact = np.trace(ratio).real - np.linalg.slogdet(ratio)[1] - 9
    assert flags[0, 0] / ridge + sums.offsets(ridge, ridge)[0] == pytest.approx(exact, 1e-6)
