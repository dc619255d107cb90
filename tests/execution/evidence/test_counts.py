import numpy as np
import pytest

from qfr.execution.evidence.counts import Finding, judge

SIZES = [(4, 1000), (16, 1000), (16, 100_000), (1024, 1024), (4096, 100_000)]


def peaked(rng, outcomes):
    exact = rng.random(outcomes) ** 2 * 0.3 / outcomes
    exact[rng.choice(np.arange(1, outcomes), max(2, outcomes // 64), replace=False)] += 1
    return exact / exact.sum()


@pytest.mark.parametrize(("outcomes", "shots"), SIZES)
@pytest.mark.parametrize("ideal", [True, False])
def test_true_counts_show_a_working_circuit(rng, outcomes, shots, ideal):
    for _ in range(100):
        exact = peaked(rng, outcomes)
        assert judge(rng.multinomial(shots, exact), exact, ideal) is Finding.WORKING


@pytest.mark.parametrize(("outcomes", "shots"), SIZES)
@pytest.mark.parametrize("ideal", [True, False])
def test_uniform_and_constant_counts_never_do(rng, outcomes, shots, ideal):
    for _ in range(100):
        exact = peaked(rng, outcomes)
        uniform = rng.multinomial(shots, np.full(outcomes, 1 / outcomes))
        likeliest = shots * (np.arange(outcomes) == exact.argmax())
        assert judge(uniform, exact, ideal) is Finding.BROKEN
        assert judge(likeliest, exact, ideal) is Finding.BROKEN


def test_noise_is_allowed_only_on_a_noisy_backend(rng):
    exact = peaked(rng, 16)
    counts = rng.multinomial(4096, 0.6 * exact + 0.4 / 16)
    assert judge(counts, exact, ideal=False) is Finding.WORKING
    assert judge(counts, exact, ideal=True) is Finding.BROKEN


@pytest.mark.parametrize("exact", [[0.25] * 4, [1, 0, 0, 0]])
@pytest.mark.parametrize("ideal", [True, False])
def test_a_circuit_that_looks_like_a_dead_one_shows_nothing(rng, exact, ideal):
    assert (
        judge(rng.multinomial(4096, exact), np.array(exact, float), ideal) is Finding.UNINFORMATIVE
    )


@pytest.mark.parametrize(
    ("exact", "counts"),
    [
        ([0.97, 0.03, 0, 0], [3930, 80, 80, 6]),  # the circuit hardly leaves zero
        ([0.7, 0.1, 0.1, 0.1], [3930, 80, 80, 6]),  # the counts hardly leave it
    ],
)
def test_zeros_with_readout_errors_do_not_show_that_gates_ran(exact, counts):
    assert judge(np.array(counts), np.array(exact), ideal=False) is Finding.UNINFORMATIVE


def test_arbitrary_counts_that_beat_uniform_ones_are_still_broken():
    exact = np.array([0.05, 0.5, 0.25, 0.05, 0.05, 0.05, 0.03, 0.02])
    counts = np.array([0, 1000, 0, 0, 0, 1500, 1500, 0])
    assert counts @ exact / counts.sum() > exact.mean()
    assert judge(counts, exact, ideal=False) is Finding.BROKEN


def test_a_good_fit_from_too_few_shots_shows_nothing():
    exact = np.array([0.2, 0.4, 0.2, 0.2])
    assert judge(100 * exact, exact, ideal=True) is Finding.UNINFORMATIVE
    assert judge(10_000 * exact, exact, ideal=True) is Finding.WORKING
