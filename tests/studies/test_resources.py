"""Formulas against the circuits that a real call builds."""

import numpy as np
import pytest

import qfr
from qfr.studies.resources import ALGORITHMS
from tests.matrices import with_spectrum


def built(algorithm, size, **run):
    rng = np.random.default_rng(0)
    first, second = (with_spectrum(rng, np.linspace(1.05, 3.9, size)) for _ in range(2))
    arguments = {
        "encode": [rng.random(size)],
        "solve": [first, rng.normal(size=size)],
        "divergence": [first, second],
        "qaoa": [rng.normal(size=(size, size))],
    }.get(algorithm, [first])
    function = qfr.solve_qubo if algorithm == "qaoa" else getattr(qfr, algorithm)
    return qfr.estimate(function, *arguments, seed=0, **run)


@pytest.mark.parametrize("size", [4, 8])
@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "recognition"])
def test_formulas_match_built_circuits(algorithm, size):
    run = {"shots": 10_000} | ({} if algorithm in ("encode", "qaoa") else {"tol": 0.02})
    real, formula = (
        built(algorithm, size, **run),
        qfr.resources(algorithm, size, condition=4, **run),
    )
    assert real.built
    assert not formula.built
    assert real.qubits <= formula.qubits <= real.qubits + 1
    assert 0.8 * formula.two_qubit_gates <= real.two_qubit_gates <= formula.two_qubit_gates
    assert real.depth <= formula.depth
    assert real.circuits == pytest.approx(formula.circuits, rel=0.2)


def test_a_long_trace_is_a_tree_of_adders():
    real, formula = built("trace", 200, tol=0.1), qfr.resources("trace", 200, tol=0.1)
    assert real.circuits == formula.circuits == 8
    assert real.two_qubit_gates == pytest.approx(formula.two_qubit_gates, rel=0.25)


@pytest.mark.parametrize("backend", ["fake_torino", "fake_miami"])
def test_routing_is_predicted_roughly(backend):
    real = built("solve", 16, backend=backend)
    formula = qfr.resources("solve", 16, condition=4, backend=backend)
    assert formula.two_qubit_gates == pytest.approx(real.two_qubit_gates, rel=0.35)


def test_a_size_that_cannot_be_built_is_counted():
    cost = qfr.resources("solve", 2**20, backend="fake_torino")
    assert cost.two_qubit_gates > 10**12
    assert cost.only_noise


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


@pytest.mark.parametrize(
    ("algorithm", "size", "options", "cause"),
    [
        ("trace", 4, {"oracle": "block", "depth": 1}, "oracle and depth would have no effect"),
        ("solve", 4, {"per_row": 3}, "give a structure"),
        ("recognition", 10, {}, "square number"),
    ],
)
def test_what_would_be_ignored_is_refused(algorithm, size, options, cause):
    with pytest.raises(qfr.InputError, match=cause):
        qfr.resources(algorithm, size, **options)


def test_a_recognition_has_a_shot_for_each_photon():
    assert qfr.resources("recognition", 64, shots=5000).shots == pytest.approx(5000, abs=10)
