import math

import pytest

from qfr.studies import TidyTable


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, None, 3, "text"], (2, 1)),
        ([0.1] * 3, (0.1, 0)),
        ([1e308, 1e308], (1e308, 0)),
        ([5], (5, None)),
        (["text"], (None, None)),
        ([1, math.inf], (math.inf, math.nan)),
    ],
)
def test_a_mean_and_its_standard_error(values, expected):
    table = TidyTable({"value": value} for value in values)
    assert table.mean("value") == pytest.approx(expected, nan_ok=True)
