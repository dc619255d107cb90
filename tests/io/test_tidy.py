import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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


def test_latex_keeps_text_as_text():
    table = TidyTable([{"person_name": r"[a] 5% & \input{x}", "share": 0.25}])
    assert table.to_latex().splitlines()[:5] == [
        r"\begin{tabular}{lr}",
        r"\toprule",
        r"person name & share \\",
        r"\midrule",
        r"{[}a] 5\% \& \textbackslash{}input\{x\} & 0.25 \\",
    ]


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=20))
def test_a_columns_mean_and_standard_error_are_numpys(numbers):
    found = TidyTable({"x": number} for number in numbers).mean("x")
    expected = np.mean(numbers), np.std(numbers, ddof=1) / len(numbers) ** 0.5
    assert found == pytest.approx(expected, abs=1e-6)
