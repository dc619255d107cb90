"""A saved cell is reused if nothing that it was sent has changed, and only then."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import qfr
from qfr.studies.cells import CellStore, make_cells
from qfr.studies.grid import Grid


def keys(description, **more):
    return [cell.key for cell in make_cells(Grid.of(description, **more))]


#: As qfr 0.2.0 made them.
KEYS = {
    "faces": "a0848f1542a656c008c7",
    "imaging": "303334a7ea18b5202110",
    "linalg": "98893ee4610412b13704",
    "match": "4c5311a7b86200440fb7",
    "mis": "81232eef3cc03ff3f0f3",
    "graphs": "fe403f14a2edc43f30a5",
    "resources": "b46dc2561401f33734b8",
}


@pytest.mark.parametrize("task", KEYS)
def test_a_built_in_task_keeps_its_key(task):
    assert make_cells(Grid.of({"task": task}))[0].key == KEYS[task]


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
    (cell,) = make_cells(Grid.of(notebook["grid"]))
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


def test_values_that_print_alike_are_still_two_cells():
    long = np.zeros(5000)
    other = long + (np.arange(5000) == 2500)

    def task(x):
        return {}

    assert (
        len({*keys({"task": task, "x": [long, other]}), *keys({"task": task, "x": [other]})}) == 2
    )


def test_a_run_key_decides_alone():
    def keyed(factor, run_key):
        def task(n):
            return {"y": factor * n}

        task.run_key = run_key
        return make_cells(Grid.of({"task": task, "n": 1}))[0].key

    assert keyed(1, "first") == keyed(2, "first") != keyed(1, "second")


def test_changed_data_make_new_cells(tmp_path):
    keys = []
    for shade in (1, 2, 2):
        np.save(tmp_path / "a.npy", np.full((2, 2), shade))
        keys.append(
            make_cells(Grid.of({"task": "imaging", "dataset": "a.npy"}, home=tmp_path))[0].key
        )
    assert keys[0] != keys[1] == keys[2]


def test_data_sets_of_symbolic_links_have_their_own_cells(tmp_path):
    for name in "ab":
        (tmp_path / "people" / name).mkdir(parents=True)
        (tmp_path / "people" / name / "1.png").write_text(name)
        (tmp_path / name).mkdir()
        (tmp_path / name / "s1").symlink_to(tmp_path / "people" / name)
        (tmp_path / name / "loop").symlink_to(tmp_path / name)
    assert len(set(keys({"dataset": ["a", "b"]}, home=tmp_path))) == 2


def test_a_cell_of_format_1_is_reused(tmp_path):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path / "out")
    done = qfr.study({"task": "linalg", "size": 2}, tmp_path / "out")
    assert (done.reused, done.status, done.table["qfr"]) == (1, "passed", ["0.1.0"])


@pytest.mark.parametrize(
    "damage",
    [
        {"measured": 3},
        {"versions": None},
        {"version": "1"},
        {"failure": []},
        {"sources": {"files": 3}},
        "[" * 10**5,
    ],
)
def test_a_damaged_cell_runs_again(tmp_path, damage):
    (cell,) = make_cells(Grid.of({"task": "imaging"}))
    store = CellStore(tmp_path, "imaging")
    store.save(cell, {"measured": {"snr": 1}, "failure": None, "versions": {}})
    assert cell.key in store.load([cell])[0]
    (path,) = tmp_path.glob("*.json")
    stored = json.loads(path.read_text())
    path.write_text(damage if isinstance(damage, str) else json.dumps(stored | damage))
    outcomes, reasons = store.load([cell])
    assert (outcomes, reasons.total()) == ({}, 1)


def test_a_cell_that_runs_again_says_why(tmp_path):
    def cell_of(factor, weights):
        return make_cells(Grid.of({"task": lambda w: {"y": factor}, "w": [weights]}))[0]

    store, long = CellStore(tmp_path, "task"), np.zeros(5000)
    store.save(cell_of(1, long), {"measured": {}, "failure": None, "versions": {}})
    edited = [cell_of(2, long), cell_of(1, long + (np.arange(5000) == 2500)), cell_of(1, ())]
    reasons = ["factor, which the task uses, has changed", "the setting w has changed"]
    assert store.load(edited) == ({}, dict.fromkeys(reasons, 1))


def test_a_cell_of_a_later_format_is_refused(tmp_path):
    (cell,) = make_cells(Grid.of({"task": "imaging"}))
    (tmp_path / f"{cell.key}.json").write_text('{"format": "qfr-study-cell", "version": 3}')
    with pytest.raises(qfr.InputError, match="upgrade qfr"):
        CellStore(tmp_path, "imaging").load([cell])
