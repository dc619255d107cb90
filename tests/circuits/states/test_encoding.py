import numpy as np

from qfr import circuits as qc
from qfr.execution import synthesise


def cx(circuit):
    return synthesise(circuit).count_ops()["cx"]


def test_stated_costs(rng):
    assert cx(qc.amplitude_encoding(rng.normal(size=32))) == 2**5 - 2
    assert cx(qc.amplitude_encoding(np.exp(1j * rng.normal(size=32)) * rng.random(32))) == 60
