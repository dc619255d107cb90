import numpy as np
import pytest

import qfr
from tests.structured import line


@pytest.mark.filterwarnings("ignore::qfr.errors.CheckWarning")
def test_a_walk_on_a_given_clock_gains_from_each_bit():
    results = [qfr.solve(line(8), np.ones(8), oracle="block", clock_bits=m) for m in (3, 4, 5)]
    assert [result.details["clock_bits"] for result in results] == [3, 4, 5]
    assert results[0].error > 5 * results[1].error > 25 * results[2].error


def test_a_clock_too_short_for_any_polynomial_is_refused():
    with pytest.raises(qfr.InputError, match="add more"):
        qfr.solve(np.diag([1, -1, 1e-3]), [1, 1, 1], oracle="block", clock_bits=2)
