import numpy as np
import pytest
from openpyxl import Workbook

from qfr.errors import SkippedFileWarning
from qfr.io.pictures.folders import pictures_in, read_list


def test_an_array_is_a_picture_and_a_table_is_not(tmp_path):
    np.savez(tmp_path / "a.npz", np.ones((5, 5)))
    np.savetxt(tmp_path / "b.txt", np.ones((5, 5)))
    with pytest.warns(SkippedFileWarning, match="b.txt"):
        assert pictures_in(tmp_path) == [tmp_path / "a.npz"]


def test_a_list_as_text_or_as_a_workbook(tmp_path):
    rows = [["who", "file"], ["#7", "a.png"], ["Bo", "b.png"]]
    (tmp_path / "text").write_text("# a comment, no row\n" + "\n".join(map(",".join, rows)))
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "book")
    for name in ("text", "book"):
        headed, found = read_list(tmp_path / name, ["file", "who"])
        assert headed
        assert [row.cells for row in found] == [["a.png", "#7"], ["b.png", "Bo"]]
