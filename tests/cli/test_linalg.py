from pathlib import Path

import numpy as np
import pytest
from scipy.io import mmwrite

from tests.structured import line


@pytest.fixture(autouse=True)
def files(qfr):
    Path("A.csv").write_text("2,1\n1,3\n")
    Path("b.txt").write_text("1\n-2\n")
    Path("row.txt").write_text("1 -2\n")
    Path("upper.txt").write_text("1 5\n0 -2\n")
    Path("singular.txt").write_text("1 2\n2 4\n")
    np.save("I.npy", np.eye(2))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("solve A.csv b.txt", [1, -1]),
        ("solve A.csv row.txt --oracle trotter --amplify", [1, -1]),
        ("solve A.csv I.npy", [[0.6, -0.2], [-0.2, 0.4]]),
        ("solve A.csv b.txt --solver qsvt", [1, -1]),
        ("det A.csv --oracle block --method histogram", 5),
        ("divergence A.csv I.npy --solver qsvt --method histogram", 3 - np.log(5)),
        ("trace A.csv", 5),
        ("det A.csv", 5),
        ("det upper.txt --absolute --log --method histogram", np.log(2)),
        ("divergence A.csv I.npy", 3 - np.log(5)),
    ],
)
def test_values(line, expected, qfr):
    document = qfr(f"{line} --json").json
    np.testing.assert_allclose(document["value"], expected, atol=1e-5)
    assert document["passed"] is True


def test_a_sparse_file_past_the_dense_limit_stays_sparse(qfr):
    mmwrite("large.mtx", line(8192))
    np.save("ones.npy", np.ones(8192))
    printed = qfr("solve large.mtx ones.npy --tol 1e-3").out
    assert "passed" in printed and "shortcut" in printed
    assert len(printed.splitlines()) < 20


def test_fault_tolerant_costs_from_a_size(qfr):
    pytest.importorskip("qdk")
    words = "resources solve --size 4096 --solver qsvt --structure banded --fault-tolerant"
    document = qfr(f"{words} --json").json
    assert document["fault_tolerant"]["logical_qubits"] == document["qubits"] == 16
    assert "physical qubits" in qfr(words).out


def test_shots_are_repeatable(qfr):
    line = "solve A.csv b.txt --shots 5000 --seed 1"
    assert qfr(line).out == qfr(line).out
    assert "stderr" in qfr(line).out


def test_a_failed_check_exits_with_three(qfr):
    run = qfr("solve A.csv b.txt --clock-bits 2 --json", 3)
    assert run.json["passed"] is False
    assert "tolerance" in run.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("solve singular.txt b.txt", "singular.txt, b.txt: A is singular"),
        ("trace b.txt", "b.txt: A must be a square"),
        ("det upper.txt", "--absolute"),
        ("divergence A.csv singular.txt", "not positive definite"),
        ("trace missing.csv", "missing.csv: cannot be read"),
    ],
)
def test_bad_input_is_one_line(line, message, qfr):
    assert message in qfr(line, 2).err
