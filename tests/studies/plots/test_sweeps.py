import pytest

import qfr
from qfr.studies import TidyTable, plots


def heights(axes):
    return [bars.lines[0].get_ydata().tolist() for bars in axes.containers]


def test_a_setting_that_is_not_named_gets_its_own_lines(crossed):
    axes = plots.plot_sweep(crossed, "n", "y")
    assert heights(axes) == [[10.5, 20.5], [100.5, 200.5]]
    assert [text.get_text() for text in axes.get_legend().texts] == ["scale: 10", "scale: 100"]
    first = crossed.table.where(seed=0)
    assert heights(plots.plot_sweep(first, "n", "y")) == [[10, 20], [100, 200]]
    assert heights(plots.plot_sweep(crossed, "n", "y", over=["seed", "scale"])) == [[55.5, 110.5]]
    with pytest.raises(qfr.InputError, match="would mix different experiments"):
        plots.plot_sweep(TidyTable(crossed.table.rows), "n", "y")


def test_two_measurements_are_both_named_on_the_axis(crossed):
    assert plots.plot_sweep(crossed, "n", ["y", "z"]).get_ylabel() == "y,\nz"


@pytest.mark.parametrize(
    ("values", "scales"),
    [
        ([1, 7], ("linear", "log")),
        ([1, 5], ("linear", "linear")),
        ([1, 8], ("log", "log")),
        ([0, 1, 8], ("symlog", "linear")),
    ],
)
def test_a_wide_range_gets_a_logarithmic_axis(values, scales):
    axes = plots.plot_sweep(TidyTable({"n": n, "y": n * n} for n in values), "n", "y")
    assert (axes.get_xscale(), axes.get_yscale()) == scales


def test_very_many_points_are_one_line_with_no_markers():
    axes = plots.plot_sweep(TidyTable({"n": n, "y": n} for n in range(201)), "n", "y")
    (line,) = axes.lines
    assert (line.get_marker(), line.get_ydata().tolist()) == ("None", list(range(201)))
