import pytest

import qfr
from qfr.studies import tasks


@pytest.mark.parametrize(
    ("grid", "column", "least"),
    [
        ({"task": "faces", "people": 3, "size": 8, "photons": 1e5}, "accuracy", 1),
        ({"task": "linalg", "size": 2, "solver": "qsvt"}, "passed", 1),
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


def test_a_task_gives_the_set_of_a_graph_file(tmp_path, no_workers):
    (tmp_path / "ring.txt").write_text("0 1\n1 2\n2 3\n3 4\n4 0\n")
    done = qfr.study({"task": "mis", "dataset": tmp_path / "ring.txt", "solver": "exact"})
    assert done.table["set_size"] == [2]


def test_a_built_in_task_never_goes_to_ibm(no_workers):
    (row,) = qfr.study({"task": "resources", "noise": "ibm:fake_manila"}).table
    assert "simulators only" in row["failure"]


def test_a_misspelt_solver_is_refused_even_where_nothing_is_solved():
    with pytest.raises(qfr.InputError, match="solver must be one of"):
        tasks.linalg("det", solver="qsvd")
