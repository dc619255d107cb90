import pytest

import qfr
from qfr.optimize.assignment import read_qaplib
from tests.io.texts import written


def test_a_qaplib_file_may_state_its_best_cost(tmp_path):
    for text in ("Two by 2\n2 30\n0 3\n3 0\n0 5\n5 0", "2 0 3 3 0\n0 5 5 0"):
        assert read_qaplib(written(tmp_path, text))[1].tolist() == [[0, 5], [5, 0]]
    with pytest.raises(qfr.InputError, match="line 3: '3x'"):
        read_qaplib(written(tmp_path, "2\n0 3\n3x 0\n0 5\n5 0"))
