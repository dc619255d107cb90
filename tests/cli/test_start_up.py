"""Imports are most of a short command's time, so each loads only what it needs."""

import subprocess
import sys

import pytest

PROGRAM = """
import sys
from qfr.cli import run
assert run(sys.argv[1:]) == 0
print(*sys.modules)
"""
SLOW = {"dimod", "matplotlib", "networkx", "pandas", "qiskit_ibm_runtime", "scipy.stats", "sklearn"}


@pytest.fixture(scope="module")
def unavoidable():
    """Older releases of SciPy load scipy.linalg along with sparse matrices."""
    line = [sys.executable, "-c", "import sys, scipy.sparse; print(*sys.modules)"]
    return {"scipy.linalg"} & set(subprocess.check_output(line, text=True).split())


@pytest.mark.parametrize(
    ("command", "unneeded"),
    [
        ("--help", {"numpy", "rich"}),
        ("solve A.csv b.csv", {"cv2", "numba", "scipy.linalg", "scipy.optimize"}),
        ("mis edges.txt", {"cv2"}),
    ],
)
def test_a_command_leaves_slow_imports_alone(command, unneeded, unavoidable, tmp_path):
    (tmp_path / "A.csv").write_text("2,1\n1,3\n")
    (tmp_path / "b.csv").write_text("1\n2\n")
    (tmp_path / "edges.txt").write_text("0 1\n1 2\n2 3\n3 4\n4 0\n")
    line = [sys.executable, "-c", PROGRAM, *command.split()]
    printed = subprocess.check_output(line, cwd=tmp_path, text=True)
    assert not set(printed.splitlines()[-1].split()) & (SLOW | unneeded) - unavoidable
