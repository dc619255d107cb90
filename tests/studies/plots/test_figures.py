import pytest

from qfr.studies import plots


@pytest.mark.parametrize("save", [plots.save_figure, lambda axes, path: axes.figure.savefig(path)])
def test_a_pdf_has_no_type_3_font(crossed, tmp_path, save):
    save(plots.plot_sweep(crossed, "n", "y"), tmp_path / "a.pdf")
    content = (tmp_path / "a.pdf").read_bytes()
    assert b"/Type3" not in content
    assert b"/FontFile2" in content
