import numpy as np
import pytest

import qfr

A, B = np.array([[2.0, 0.6], [0.6, 1.2]]), np.array([1.0, -2])


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_coarse_table_is_part_of_the_standard_error():
    for result in (
        qfr.solve(A, B, tol=0.3, shots=50_000, seed=0),
        qfr.logdet(A, tol=0.4, shots=50_000, seed=0),
    ):
        assert (np.abs(result.value - result.reference) < 3 * result.stderr).all()


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_noisy_answer_does_not_pass_and_its_errors_say_why():
    poisson = 2 * np.eye(4) - np.eye(4, k=1) - np.eye(4, k=-1)
    result = qfr.solve(poisson, [1, 0, 0, 1], backend="fake_torino", seed=0)
    assert result.error > 0.1 == result.tolerance
    assert result.status == "inconclusive"
    assert "quieter backend" in result.reason
    assert "shot noise only" in result.details["stderr_note"]


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_only_the_users_tol_lifts_the_cap_and_the_advice_helps():
    few = qfr.inv(A, shots=60, seed=0)
    assert (few.tolerance, few.status) == (0.1, "inconclusive")
    advised = int(few.reason.split()[-2].replace(",", ""))
    assert qfr.inv(A, shots=advised, seed=0).passed
    assert qfr.inv(A, shots=60, tol=0.4, seed=0).tolerance == 0.4
