"""Converted problems have the same energies."""

import dimod
import pytest
from qiskit.quantum_info import Statevector

import qfr
from qfr.circuits import qaoa
from qfr.optimize import from_dimod, to_dimod, to_operator
from tests.optimize.problems import states


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_dimod_round_trip(vartype):
    model = dimod.BQM({"b": 1, "a": -2, 7: 0.5}, {("a", "b"): 3, (7, "a"): -1}, 4, vartype)
    matrix, offset, labels = from_dimod(model)
    for x in states(3):
        values = 2 * x - 1 if vartype == "SPIN" else x
        assert x @ matrix @ x + offset == model.energy(dict(zip(labels, values, strict=True)))
        assert to_dimod(matrix.T).energy(dict(enumerate(x))) == x @ matrix @ x


def test_the_operator_measures_the_same_energy(rng):
    matrix, angles = rng.normal(size=(4, 4)), rng.normal(size=6)
    expected = Statevector(qaoa(matrix, angles)).expectation_value(to_operator(matrix))
    assert qfr.QaoaObjective(matrix, 3).energy(angles) == pytest.approx(expected.real)
