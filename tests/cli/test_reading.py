from pathlib import Path

import numpy as np
import pytest


def test_a_command_says_in_one_line_what_it_read(qfr):
    Path("A.csv").write_text("u,v\n2,1\n1,3\n")
    Path("b.csv").write_text(",0\n0,1\n1,-2\n")
    assert qfr("solve A.csv b.csv --json").err == (
        "read A.csv: 2x2 matrix, header skipped; b.csv: vector of 2, header and index skipped\n"
    )
    assert "(read b.csv: 2x1 matrix" in qfr("trace b.csv", 2).err


@pytest.mark.parametrize(
    "line",
    [
        "both.npz both.npz --variable A --variable b",
        "A.txt both.npz --variable b",
        "both.npz b.txt --header",
        "A.txt b.txt --no-header --header",
    ],
)
def test_an_option_is_for_every_file_that_can_take_it_or_is_given_for_each(line, qfr):
    np.savez("both.npz", A=[[2, 1], [1, 3]], b=[1, -2])
    Path("A.txt").write_text("2 1\n1 3\n")
    Path("b.txt").write_text("0\n1\n-2\n")
    assert qfr(f"solve {line} --json").json["value"] == pytest.approx([1, -1], abs=1e-5)


def test_an_answer_can_name_a_file_whose_name_is_not_utf8(qfr):
    np.save("a.npy", np.ones((4, 4)))
    assert "M\\udcfc.npy" in qfr("ghost a.npy --photons 100 --out M\udcfc.npy").out
