import pytest
from matplotlib.figure import Figure

import qfr
from qfr.studies import plots


@pytest.mark.parametrize("corner", [3, -3])
def test_the_filter_of_a_result(corner):
    result = qfr.solve([[2, 1], [1, corner]], [1, 2], tol=1e-3)
    axes = plots.plot_filter(result)
    assert axes.get_title() == f"{result.details['clock_bits']} clock qubits"
    flat, tapered = (line.get_ydata().max() for line in axes.lines)
    assert tapered < 1e-3 < flat


@pytest.mark.parametrize("given", [lambda: qfr.encode([1, 2]), lambda: "ten", lambda: 0.5])
def test_what_has_no_filter_is_refused(given):
    with pytest.raises(qfr.InputError, match="condition"):
        plots.plot_filter(given())


def test_a_result_may_be_followed_by_the_axes_as_in_the_other_plots():
    axes = Figure().subplots()
    assert plots.plot_filter(qfr.solve([[2, 1], [1, 3]], [1, 2]), axes) is axes
