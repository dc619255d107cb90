"""Properties of the grammar of tables, on tables that are partly sound and partly not."""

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


def test_one_refusal_lists_every_option_that_is_needed(tmp_path):
    (tmp_path / "a").write_text("1,5\n2,5\n3,5")
    with pytest.raises(InputError) as refusal:
        read_matrix(tmp_path / "a", column=True)
    assert re.findall(r"\((--.*?)\)", str(refusal.value)) == [
        "--decimal ,",
        "--delimiter comma --index",
        "--delimiter comma --no-index",
    ]
