import re
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qfr import InputError
from qfr.io.arrays import is_square, read_matrix
from qfr.io.graphs.reader import read_graph
from qfr.io.keypoints import read_keypoints
from qfr.io.notes import noting, take_notes

EXPECTED = [[1.5, -2], [3, 40]]


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2\n3,40",
        "\ufeff1.5, -2\r\n\r\n3, 4e1\r\n,\r\n",
        "1,5;-2\n3;40\n",
        "1,5\t-2\n3\t40",
        "1,5 -2\n3 40",
        '"1,5",-2\n3,40',
        "  1.5   -2  # first\n% note\n  3   40",
        "My matrix, run 3\n\nx,y\n1.5,-2\n3,40",
        "1.5 -2 # 1\n3 40 // 2",
        "Matrix 3\n\n1.5 -2\n3 40",
        "2x2 matrix\n1.5,-2\n3,40",
        ",,u,v\na,1,1.5,-2\na,2,3,40",
        ",sum,b\nsum,1.5,-2\nb,3,40",
        "#DATA\n1.5,-2\n#Careful!\n3,40",
        ",0,1\n0,1.5,-2\n1,3,40",
        ";a;b\nu;1.5;-2\nv;3;40",
        "1.5,-2,\n3,40,",
        ",1.5,-2\n,3,40",
        "[[ 1.5 -2. ]\n [ 3.  40. ]]",
        "[[1.5, \u22122],\n [3, 40]]",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    path = tmp_path / "A.CSV"
    path.write_bytes(text.encode())
    np.testing.assert_array_equal(read_matrix(path), EXPECTED)


@pytest.mark.parametrize(
    ("text", "keywords", "expected"),
    [
        ("0,1\n1,0", {"fits": is_square}, [[0, 1], [1, 0]]),
        ("0,1\n5,6\n7,8", {"fits": is_square}, [[5, 6], [7, 8]]),
        ("0,5,6\n1,7,8", {"fits": is_square}, [[5, 6], [7, 8]]),
        ("0,1\n5,6", {"header": False}, [[0, 1], [5, 6]]),
        ("0,1\n5,6", {"header": True}, [[5, 6]]),
        ("2 2\n5 6\n7 8", {"header": True}, [[5, 6], [7, 8]]),
        ("0,5\n1,7", {"index": True, "header": False}, [[5], [7]]),
        ("0,5\n1,7", {"index": False}, [[0, 5], [1, 7]]),
        ("1,5\n2,5", {"column": True, "decimal": ","}, [1.5, 2.5]),
        ("1,5\n2,5", {"column": True, "delimiter": "comma", "index": False}, [[1, 5], [2, 5]]),
        (",0.5,1.5\n0.5,4,5\n1.5,6,7", {"header": True}, [[4, 5], [6, 7]]),
        ('"1,234.5",6', {}, [[1234.5, 6]]),
        ("5\n7,5\n-2", {"column": True}, [5, 7.5, -2]),
        ("u,v\n7,0.5\n2,3", {"fits": is_square}, [[7, 0.5], [2, 3]]),
        ("1,234;5", {"decimal": "."}, [[1234, 5]]),
        ("1,234;5", {"decimal": ","}, [[1.234, 5]]),
        ("1.234,5;6", {"decimal": ","}, [[1234.5, 6]]),
        ("4:5\n6:7", {"delimiter": ":"}, [[4, 5], [6, 7]]),
        ("k,v\n#a,5\nb,7", {"format": "csv"}, [[5], [7]]),
        ("[[4, 5], [6, 7]]", {}, [[4, 5], [6, 7]]),
        ("2.0D+01 4d-1", {}, [[20, 0.4]]),
        ("id,b\n17,5\n23,7", {"column": True}, [5, 7]),
        ("-i\n1+i", {"column": True}, [-1j, 1 + 1j]),
        ("a,b\nTRUE,FALSE", {}, [[1, 0]]),
    ],
)
def test_a_shape_or_an_option_settles_a_doubt(text, keywords, expected, tmp_path):
    (tmp_path / "a").write_text(text)
    assert read_matrix(tmp_path / "a", **keywords).tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no numbers"),
        (b"just words", "no table"),
        (b"1,2,3\n4,5", "line 2 has 2"),
        (b"1.5,2\n3,x", "line 2: 'x'"),
        (b"1,x,3\n4,5,6", "line 1: 'x'"),
        (b"about 1,2,3\n4,5,6", "line 1: 'about 1'"),
        (b"1,,3\n4,5,6", "empty cell"),
        (b"1.5,2\n3,#DIV/0!", "line 2"),
        *(
            (f"5\n{error}\n7".encode(), "line 2: .* is not a number")
            for error in ("#NV", "#N/D", "#¡VALOR!", "#ЗНАЧ!", "#ÜBERLAUF!")
        ),
        (b",1.5,0\n1.5,3,1\n0,1,2", "line 1: an empty cell.*--header"),
        (b"a,b,c\n,1,0\n1,3,1\n0,1,2", "line 2: an empty cell"),
        (b"about 4,1,0\n1,3,1\n0,1,2", "line 1: 'about 4'"),
        (b",b\n0,\n1,\n2,", "line 4: .*no value"),
        (b"Err:502\n5\n7", "line 1"),
        (b"ans =   1.0e+03 *\n\n 4 1\n 1 3", "line 1: 'ans' is not a number"),
        (b"b =\n\n   1.0e-03 *\n\n 4\n 1", "line 3: '.' is not a number"),
        (b"Total,4,6\na,1,2\nb,3,4", "line 1: .*summary"),
        (b"a,1,2\nb,3,5\nSumme,4,7", "line 3: .*summary"),
        (b"a,1,2\nb,3,5\nMoyenne,2,3.5", "line 3: .*summary"),
        (b"i\n2i\n-i", "line 1: i or j could be a number"),
        (b"-pi\n5\n7", "line 1: '-pi' is not a number"),
        (b"1,\n,\n3,", "line 2: an empty cell"),
        ("∞\n5\n7".encode(), "line 1: '∞' is not a number"),
        (b",2,3", "line 1: an empty cell"),
        (b"u,v,w\n4,1,\n2,3,", "no value below 'w'"),
        (b"1;nan\n2;3", "NaN"),
        (b"1,234;5\n6;7", "decimals or thousands"),
        (b"1,5\n2,5", "decimal comma, or two columns"),
        ("1,2".encode("utf-16"), "UTF-8"),
        (b"1_0 2\n3 4", "line 1: '1_0'"),
        (b"5 %\n6 %", "'%' is not"),
        (b"about 5\n6\n7", "line 1: .*--header"),
        (b"0\n6\n7", "line 1: .*header or data.*--header"),
        (b"0 5\n1 7", "line 1: .*number the rows.*--index"),
        (b"x,b\n1,5\n2,7", "--index"),
        (b"k,v\n#a,5\nb,7", "line 2: .*--format csv"),
        (b"k,v\na,\nb,7", "line 2"),
        (b"a,1,2\nb,3,4\nSum,4,6", "line 3: .*summary"),
        (b"[[1 2\n 3 4]\n [5 6\n 7 8]]", "brackets"),
        (b"[1] 5 7", "not a number"),
        (b'5\n""\n7', "line 2: an empty cell"),
        (b"5\nM\xfcller", "line 2: the byte 0xfc is not UTF-8"),
        (b"\x1f\x00\x08\x00\x00", "binary file, in no format that qfr reads for this"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1 7\n", "line 3 has 4"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 1x\n", "line 3: '1x'"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 1\n1 3 1\n", "not within"),
        (b"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 1\n2 1 1", "both sides"),
        (b"\x93NUMPY\x01\x00", "damaged"),
        (b"%%MatrixMarket matrix coordinate real general\n2 2 3\n1 1 1\n", "damaged"),
        (b"%%MatrixMarket matrix coordinate real general\n900000 900000 1\n1 1 1\n", "limit"),
    ],
)
def test_bad_files_name_the_cause(content, message, tmp_path):
    path = tmp_path / "bad.csv"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"bad.csv: .*{message}"):
        read_matrix(path, column=True)


NUMBERS = ["0", "1", "2", "3", "5", "-4", "2.5", "1e3", "-i"]
OTHERS = ["", "a", "b", "x", "y", "id", "Run", "n/a", "5kg", "="]
READERS = {
    "matrix": partial(read_matrix, fits=is_square),
    "vector": partial(read_matrix, column=True),
    "keypoints": read_keypoints,
    "graph": read_graph,
}


@st.composite
def tables(draw):
    """A block of numbers with perhaps labels, a header and a title, and then some damage."""
    height, width = draw(st.integers(1, 5)), draw(st.integers(1, 4))
    numbers = st.sampled_from(NUMBERS[: draw(st.sampled_from([2, 5, 9]))])
    anything = st.sampled_from(NUMBERS + OTHERS)
    rows = [[draw(numbers) for _ in range(width)] for _ in range(height)]
    if labels := draw(st.sampled_from(["", "", "01234", "12345", "pqrst"])):
        rows = [[label, *row] for label, row in zip(labels, rows, strict=False)]
    if names := draw(st.sampled_from(["", "", "0123", "xyzw", "uvst"])):
        corner = draw(st.sampled_from([[], [""], ["id"], ["k"]])) if labels else []
        rows.insert(0, [*corner, *names[:width]])
    rows[:0] = draw(st.lists(st.lists(anything, max_size=3), max_size=1))
    for _ in range(draw(st.sampled_from([0, 0, 1, 2]))):
        row = draw(st.sampled_from(rows))
        at = draw(st.integers(0, len(row)))
        row[at : at + draw(st.integers(0, 1))] = draw(st.lists(anything, max_size=1))
    return rows, draw(st.sampled_from(",;\t| "))


def reading(reader, path, rows, mark, **options):
    """What is read, in a form that can be compared, and the line that reports it."""
    path.unlink(missing_ok=True)
    path.write_text("\n".join(map(mark.join, rows)))
    with noting():
        found = READERS[reader](path, **options)
        parts = found if reader == "graph" else [found]
        return [np.asarray(part).tolist() for part in parts], take_notes()


@pytest.mark.parametrize("reader", READERS)
@settings(max_examples=80, derandomize=True, deadline=None)
@given(tables())
def test_every_number_counts_unless_it_was_reported(reader, tmp_path_factory, table):
    (rows, delimiter), path = table, tmp_path_factory.getbasetemp() / "table"
    try:
        before, report = reading(reader, path, rows, delimiter)
    except InputError:
        return
    skipped = sum(int(count or 1) for count in re.findall(r"(\d+ )?(?:title|header)", report))
    heading = [at for at, row in enumerate(rows) if any(row)][:skipped]
    for at, row in enumerate(rows):
        filled = [place for place, cell in enumerate(row) if cell]
        for place in (place for place in filled if row[place] in NUMBERS):
            changed = [*rows[:at], [*row[:place], "97", *row[place + 1 :]], *rows[at + 1 :]]
            try:
                after, new_report = reading(reader, path, changed, delimiter)
            except InputError:
                continue
            labelled = "index" in report and place in filled[:2]
            reported = at in heading or labelled or "ignored" in new_report
            assert after != before or reported, (at, place, report)


@pytest.mark.parametrize("reader", READERS)
@settings(max_examples=30, derandomize=True, deadline=None)
@given(tables())
def test_the_options_in_a_refusal_are_enough(reader, tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "table"
    try:
        reading(reader, path, *table)
    except InputError as error:
        ways = re.findall(r"(?:with|or) (\w+=[^(]*) \(--", str(error).partition("; settle it")[2])
        for way in ways:
            try:
                reading(reader, path, *table, **eval(f"dict({way})"))
            except InputError as further:
                # The table is read, and it is not what the caller needs.
                assert "line " not in str(further)


@pytest.mark.parametrize(
    "text",
    [
        "Table 1\nu v\n1.5 -2\n3 40",
        "Table 1\n\n u v\na 1.5 -2\nb 3 40",
        "Results of run 3\n\n 0 1\na 1.5 -2\nb 3 40",
        "Table 1\n\na 1.5 -2\nb 3 40",
    ],
)
def test_two_signs_show_a_numbered_title(text, tmp_path):
    (tmp_path / "a").write_text(text)
    assert read_matrix(tmp_path / "a").tolist() == EXPECTED


@pytest.mark.parametrize("text", ["Ann 1\nBob\nCyd 3", "Ann 1\nBob 2 3\nCyd 4 5", "Ann 1\n2 3"])
def test_one_sign_may_be_a_slip_in_a_row(text, tmp_path):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match="line"):
        read_matrix(tmp_path / "a")


def test_rows_between_blank_lines_are_no_titles(tmp_path):
    (tmp_path / "a").write_text("Ann 5\n\nBob 2\n\nCyd 3")
    assert read_matrix(tmp_path / "a", column=True).tolist() == [5, 2, 3]


def test_a_title_of_two_words_does_not_hide_pandass_header(tmp_path):
    (path := tmp_path / "a").write_text("My data\n0 1\n0.3 1.2\n1.2 -0.2\n0.5 0.7")
    with pytest.raises(InputError, match=r"line 2: .*a header below a title"):
        read_keypoints(path)
    path.write_text("u v\n0 1\n0.5 0.5")
    assert read_matrix(path, fits=is_square).tolist() == [[0, 1], [0.5, 0.5]]


def test_a_last_column_that_may_be_a_total_is_refused(tmp_path):
    (tmp_path / "a").write_text(",u,v,Total\na,1,2,3\nb,3,4,7\nc,5,1,6")
    with pytest.raises(InputError, match="'Total' could be a summary"):
        read_matrix(tmp_path / "a")


def test_a_titles_comma_makes_no_columns(tmp_path):
    (path := tmp_path / "a").write_text("Data, final\nb\n1,87\n-0,31\n0,02")
    with pytest.raises(InputError, match=r"line 3: .*--decimal"):
        read_matrix(path, column=True)
    assert read_matrix(path, column=True, decimal=",").tolist() == [1.87, -0.31, 0.02]
    path.write_text("Data, final\n0 1\n3 2\n0 3\n3 0")
    with pytest.raises(InputError, match=r"line 2: .*--header"):
        read_keypoints(path)
