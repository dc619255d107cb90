from pathlib import Path


def test_resources(qfr):
    assert qfr("resources encode --size 1048576 --json").json["two_qubit_gates"] == 2**20 - 2
    assert "only noise" in qfr("resources solve --size 64 --backend fake_torino").out
    qfr("resources sort --size 4", 2)
    corrected = qfr("resources solve --size 64 --error-rate 1e-4 --json").json["fault_tolerant"]
    assert (
        corrected != qfr("resources solve --size 64 --fault-tolerant --json").json["fault_tolerant"]
    )


def test_a_study_with_a_failed_cell_prints_its_table_and_exits_with_one(qfr):
    Path("s.toml").write_text('task = "imaging"\nsize = 4\ndose = [-1, 1000]')
    assert "2 cells: 0 reused, 1 ended in an error" in qfr("study s.toml --workers 1", 1).out
