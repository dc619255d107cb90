import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from qfr import InputError
from qfr.io.arrays import read_matrix

A = np.array([[1, 2 + 1j], [0, 4]])


def test_sheets_of_a_workbook(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        pd.DataFrame(A.real).to_excel(book, sheet_name="A", startrow=2, startcol=1)
        pd.Series([5, 7]).to_excel(book, sheet_name="b")
    np.testing.assert_array_equal(read_matrix(path, variable="A"), A.real)
    with pytest.raises(InputError, match="holds A, b; "):
        read_matrix(path)


SMALL = [[4, 1], [2, 3]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def workbook(path, hidden=(), **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        page = book.create_sheet(name)
        page.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            page.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([[1], ["=A1+1"], [3]], "line 2: the formula '=A1.1' has no stored value"),
        ([[4, 1, "=A1"], [2, 3, "=A2"], ["=A1", "=B1", "=C1"]], "line 1: the formula"),
        ([["=1+1"], [2], [3]], "line 1: the formula"),
        ([[1], [None], [3]], "line 2: an empty cell"),
        ([[1, None, 3]], "line 1: an empty cell"),
        ([["u", "v", "w"], [4, 1], [2, 3]], "line 3: has no value below 'w'"),
        ([*SMALL, ["Source: a survey"]], "line 3 is text"),
    ],
)
def test_a_workbook_loses_no_cell(rows, cause, path):
    with pytest.raises(InputError, match=cause):
        read_matrix(workbook(path, ["old"], old=[[9, 8], [7, 6]], new=rows), column=True)


def rewritten(path, *changes):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            for old, new in changes:
                content = content.replace(old, new)
            archive.writestr(name, content)
    return path


def test_a_formula_is_read_once_a_spreadsheet_has_calculated_it(path):
    workbook(path, b=[[1], ["=A1+1"], [3]])
    rewritten(path, (b"<v />", b"<v>0</v>"), (b"<v/>", b"<v>0</v>"), (b"<v></v>", b"<v>0</v>"))
    with pytest.raises(InputError, match="no stored value"):  # as XlsxWriter leaves it
        read_matrix(path)
    rewritten(path, (b"<v>0</v>", b"<v>2</v>"), (b'fullCalcOnLoad="1"', b""))
    assert read_matrix(path, column=True).tolist() == [1, 2, 3]


def test_a_hidden_sheet_is_read_only_by_name(path):
    workbook(path, ["old"], old=[[9, 8], [7, 6]], about=[["A survey"]], new=SMALL)
    assert read_matrix(path).tolist() == SMALL
    assert read_matrix(path, variable="old").tolist() == [[9, 8], [7, 6]]
