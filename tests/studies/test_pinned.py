"""Counts of the cost model, and the keys under which built-in tasks find their stored cells."""

import pytest

import qfr
from qfr.studies.grid import Grid


@pytest.mark.parametrize(
    ("algorithm", "size", "options", "expected"),
    [
        ("encode", 100, {}, (7, 126, 126, 0)),
        ("solve", 64, {}, (13, 4768, 11954, 0)),
        (
            "solve",
            256,
            {"oracle": "block", "structure": "sparse", "tol": 0.01, "uniform": True},
            (16, 418062, 417870, 223),
        ),
        ("trace", 200, {"tol": 0.1}, (17, 272, 408, 0)),
    ],
)
def test_the_first_circuits_gates(algorithm, size, options, expected):
    gates = qfr.resources(algorithm, size, **options).tallies[0][0]
    assert (gates.qubits, gates.cx, gates.rotations, gates.t) == expected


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
    assert Grid.of({"task": task}).cells()[0].key == KEYS[task]
