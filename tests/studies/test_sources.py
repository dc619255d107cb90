"""A saved cell is reused only while all that its worker read is unchanged."""

import json
import subprocess
import sys
from pathlib import Path

import qfr


def test_what_libraries_read_for_themselves_is_no_source(tmp_path):
    def task(n):
        return {"y": qfr.encode([1, n], backend=qfr.execution.depolarizing(1e-3)).error}

    assert not qfr.study({"task": task, "n": 2}, tmp_path, workers=1).failures
    (path,) = tmp_path.glob("cells/*.json")
    sources = json.loads(path.read_text())["sources"]
    assert not sources["files"] | sources["modules"]
    assert all(name.startswith("QFR_") for name in sources["environment"])


SCRIPT = """
import os, pathlib, qfr.studies.study

OFFSET, TAGS = 0, {"a", "b", "c", "d"}

def task(n):
    import helpers
    with open("log.txt", "a") as log:
        log.write("ran")
    data = int(pathlib.Path("data.txt").read_text()) + int(os.getenv("SHIFT", 0))
    return {"y": helpers.FACTOR * n + data + OFFSET, "tags": len(TAGS)}

def run(values):
    done = qfr.study({"task": task, "n": values}, "out", workers=1)
    print(done.table["y"], done.reused, *done.rerun)

qfr.studies.study.Study.report = lambda self, path: None
"""


def test_a_script_resumes_until_its_modules_or_files_change(tmp_path):
    def printed(lines):
        (tmp_path / "script.py").write_text(SCRIPT + lines)
        command = [sys.executable, "-B", "script.py"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()

    Path(tmp_path, "helpers.py").write_text("FACTOR = 2")
    Path(tmp_path, "data.txt").write_text("0")
    assert printed("run([1])") == ["[2] 0"]
    edits = "run([1])\npathlib.Path('helpers.py').write_text('FACTOR = 3')\nrun([1, 2])\n"
    edits += "pathlib.Path('data.txt').write_text('1')\nrun([1])\nOFFSET = 10\nrun([1])\n"
    edits += "os.environ['SHIFT'] = '100'\nrun([1])"
    assert printed(edits) == [
        "[2] 1",
        f"[3, 6] 0 {tmp_path / 'helpers.py'} has changed",
        "[4] 0 data.txt has changed",
        "[14] 0 OFFSET, which the task uses, has changed",
        "[114] 0 the environment variable SHIFT has changed",
    ]
