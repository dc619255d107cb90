"""Whatever could change what code does changes its hash, and nothing else does."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

import qfr
from qfr.execution.hashing.content_hash import content_hash


def scaling(factor):
    return lambda x: factor * x


def rotation(angle):
    circuit = QuantumCircuit(1)
    circuit.ry(angle, 0)
    return circuit


def loop(value):
    itself = [value]
    itself.append(itself)
    return itself


@pytest.mark.parametrize("make", [scaling, rotation, loop, np.ones, lambda n: {"a", "b", n}])
def test_equal_values_share_a_hash_and_others_do_not(make):
    assert content_hash(make(1)) == content_hash(make(1)) != content_hash(make(2))


def test_the_hashes_that_saved_cells_hold_stay_as_they_are():
    assert content_hash([np.arange(3.0), {"a": {1, 2}}]) == "4ad09c99cfa95f34"


def test_what_cannot_be_pickled_is_an_error():
    with pytest.raises(qfr.InputError, match="cannot be compared"):
        content_hash(scaling(n for n in range(2)))
