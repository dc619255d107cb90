import pytest

import qfr


@pytest.mark.parametrize(
    ("grid", "column", "least"),
    [
        ({"task": "faces", "people": 3, "size": 8, "photons": 1e5}, "accuracy", 1),
        ({"task": "linalg", "size": 2, "noise": 1e-3}, "success_probability", 0.1),
        ({"task": "match", "solver": "anneal", "photons": 1e8}, "right_matches", 100),
        ({"task": "mis", "size": 6, "noise": "fake_fez"}, "set_size", 2),
        ({"task": "graphs", "pairs": 10}, "accuracy", 0.6),
        ({"task": "resources", "size": 1024}, "two_qubit_gates", 1e5),
    ],
)
def test_each_task_runs(grid, column, least, no_workers):
    (row,) = qfr.study(grid).table
    assert row["failure"] is None
    assert row[column] >= least
