"""A saved cell is reused if nothing that it rests on has changed, and only then."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import qfr
from qfr.studies.grid import Grid

NOTEBOOK = """
import enum, functools, dataclasses, numpy as np, qfr
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter

FACTOR, TABLE, NAMES = 101, np.array([102]), {"a", "b", "c"}

class Colour(enum.Enum):
    RED = 103

class Level(enum.IntEnum):
    LOW = 1
    def cost(self): return 104

class Base:
    def inherited(self): return 105

class Model(Base):
    attribute = 106
    def __init__(self): self.state = 107
    @property
    def size(self): return 108
    def __call__(self): return 109
    @staticmethod
    def static(): return 110
    @classmethod
    def of_class(cls): return 111
    def run_key(self): return "says too little"

@dataclasses.dataclass(frozen=True)
class Solver(qfr.linalg.LinearSolver):
    hidden: int = dataclasses.field(default=112, compare=False)
    def plan(self, hamiltonian, goal): return 113

def twice(function):
    @functools.wraps(function)
    def wrapper(n): return 114 * function(n)
    return wrapper

@twice
def helper(n, k=115, *, m=116): return helper(n - 1) if n else FACTOR + k + m + helper.extra
helper.extra = 117
bound, model = functools.partial(max, 118), Model()
circuit = QuantumCircuit(1)
circuit.ry(1 + 119e-12, 0)
circuit.rx(Parameter("t"), 0)
objects = [qfr.circuits.block_encode([[120, 1], [1, 3]]), qfr.optimize.Qaoa(angles=[0.121, 1])]

def task(n, level, solver):
    return {"y": [helper(n), TABLE, NAMES, Colour.RED, model, bound, circuit, objects, n.error]}

grid = {"task": task, "n": 1, "level": [Level.LOW], "solver": [Solver()]}
"""


def key_of(source):
    exec(source, notebook := {"__name__": "__main__"})
    (cell,) = Grid.of(notebook["grid"]).cells()
    return cell.key


@pytest.mark.parametrize("number", range(101, 122))
def test_every_edit_in_a_script_or_notebook_makes_a_new_cell(number):
    assert key_of(NOTEBOOK.replace(str(number), "999")) != key_of(NOTEBOOK) == key_of(NOTEBOOK)


def test_what_the_task_does_not_use_plays_no_part():
    assert key_of(f"# A comment.\nerror = 3\n{NOTEBOOK}\nprint = None") == key_of(NOTEBOOK)


def test_closures_of_one_function_are_different_cells(tmp_path):
    def make(k):
        return lambda n: k * n

    grid = {"task": lambda f, n: {"y": f(n)}, "f": [make(1), make(2), make(3)], "n": 10}
    assert qfr.study(grid, tmp_path, workers=1).table["y"] == [10, 20, 30]


def test_what_libraries_read_for_themselves_is_no_source(tmp_path):
    def task(n):
        return {"y": qfr.encode([1, n], backend=qfr.execution.depolarizing(1e-3)).error}

    assert not qfr.study({"task": task, "n": 2}, tmp_path, workers=1).failures
    (path,) = tmp_path.glob("cells/*.json")
    sources = json.loads(path.read_text())["sources"]
    assert not sources["files"] | sources["modules"]
    assert all(name.startswith("QFR_") for name in sources["environment"])


def test_equal_values_of_different_types_are_different_cells():
    cells = Grid.of({"task": lambda x: {}, "x": [1, 1.0, True, "True", 1]}).cells()
    assert [repr(cell.arguments["x"]) for cell in cells] == ["1", "1.0", "True", "'True'"]


def test_a_run_key_decides_alone():
    def keyed(factor, run_key):
        def task(n):
            return {"y": factor * n}

        task.run_key = run_key
        return Grid.of({"task": task, "n": 1}).cells()[0].key

    assert keyed(1, "first") == keyed(2, "first") != keyed(1, "second")


def test_what_cannot_reach_a_worker_is_named(tmp_path, caplog):
    lock = threading.Lock()
    with pytest.raises(qfr.InputError, match=r"cannot be sent to a worker.*lock"):
        qfr.study({"task": lambda n: {"y": lock.locked()}, "n": 1}, tmp_path, workers=1)
    assert "no saved cell is reused, because lock, which the task uses," in caplog.text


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
