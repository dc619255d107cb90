import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, SuperOp, partial_trace
from scipy.linalg import expm

from qfr.circuits.oracles.density import PartialSwaps


def test_density_error_falls_as_one_over_copies(rng):
    rows = rng.normal(size=(4, 4))
    rows /= np.linalg.norm(rows)
    start = DensityMatrix(np.full(8, 8**-0.5))
    exact = start.evolve(expm(2j * np.kron(np.diag([0, 1]), rows.T @ rows)))

    def error(copies):
        channel = SuperOp(PartialSwaps(rows, 2 / copies, copies).superoperator())
        return np.linalg.norm((start.evolve(channel) - exact).data, "nuc")

    assert np.log10(error(100) / error(1000)) == pytest.approx(1, abs=0.05)


def test_partial_swaps_are_the_channel_that_is_simulated(rng):
    rows = rng.normal(size=(2, 4))
    swaps = PartialSwaps(rows / np.linalg.norm(rows), 0.4, 3)
    state = np.exp(1j * rng.normal(size=8)) / np.sqrt(8)
    whole = DensityMatrix(np.pad(state, (0, 56))).evolve(swaps)
    expected = DensityMatrix(state).evolve(SuperOp(swaps.superoperator()))
    np.testing.assert_allclose(partial_trace(whole, [3, 4, 5]).data, expected.data, atol=1e-12)
