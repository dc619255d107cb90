import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from qfr import circuits as qc


@example(1.0, 0, 1e-5)
@example(2**2.75, 0, 1e-10)
@given(st.floats(1, 300), st.sampled_from([1, 0, -1]), st.sampled_from([1e-2, 1e-5, 1e-9]))
def test_tables_hold_between_their_grid_points(condition, sign, tol):
    bounds = qc.Bounds(3 / condition, 3, sign)
    x = np.geomspace(bounds.lower, 3, 97) * (sign or (-1) ** np.arange(97))

    def average(table):
        return table.clock.distributions(x) @ table.values

    inverse, log = qc.inverse_table(bounds, tol), qc.log_table(bounds, tol)
    assert np.abs(inverse.values).max() <= 1
    np.testing.assert_allclose(average(inverse), inverse.scale / x, rtol=tol)
    np.testing.assert_allclose(average(log), np.log(np.abs(x) / log.scale), atol=tol, rtol=0)


def test_tables_learn_nothing_but_coarse_bounds():
    one, other = (qc.Hamiltonian(np.diag(d)).bounds() for d in ([1.02, 2, 3.7], [1.15, 3, 3.9]))
    assert one == other
