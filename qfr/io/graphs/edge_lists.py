"""Tables of edges: two vertices to a row, by number or by name."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

from qfr._util.limits import MAX_VARIABLES
from qfr.errors import InputError
from qfr.io.cells import Row, counts_from, is_figure, is_missing, is_number, is_word, whole_in
from qfr.io.layout import SPACES, Layout, two_ways
from qfr.io.sheets import MARKERS, Sheet, numbered_lines, tokens
from qfr.io.tables import UNNAMED, comment_or_row, named_columns, require_no_summary, skipped_parts

_NOUN = "(node|vertex|name|person|id)[ _]?"
HEADER = (
    rf"(source|src|from)([ _]?(id|node))?|{_NOUN}[1a]",
    rf"(target|dst|to)([ _]?(id|node))?|{_NOUN}[2b]",
)
_WEIGHT = re.compile(r"w|(weight|cost|length|dist|value|score|count|capacity).*", re.I)
_ATTRIBUTES = re.compile(r"([ ,;\t|])\{('|\}$)")
_SAMPLE = 2**19
_TWO_COLUMNS = "to use only two columns, head them source and target"


def networkx_edges(text: str) -> list[Row] | None:
    """The edges, if each line ends in a dictionary, as networkx's write_edgelist leaves it."""
    rows = []
    for number, whole in numbered_lines(text):
        line = whole.strip()
        tail = _ATTRIBUTES.search(line) if line.endswith("}") else None
        if tail:
            # A vertex may itself be called {}.
            rows.append(Row(number, line[: tail.start()].split(tail[1])))
        elif line and not line.startswith(MARKERS):
            return None
    for number, cells in rows:
        if len(cells) != 2:
            raise InputError(
                f"line {number}: expected two vertices before the attributes, not {len(cells)} "
                "words; write names that have spaces with another delimiter"
            )
    return [Row(number, [cell.strip() for cell in cells]) for number, cells in rows] or None


def without_attributes(text: str) -> str:
    """The text, less any networkx dictionary that follows two numbers."""
    pattern = r"(?m)^( *\d+[ ,;\t]+\d+)[ ,;\t]\{('[^\r\n]*)?\}(?= *\r?$)"
    return re.sub(pattern, r"\1", text) if "{" in text else text


def edges_in(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """Rows of one or two vertices, and what was skipped to get them."""
    named = named_columns(sheet, HEADER) if layout.header is not False else None
    if named:
        rows, skipped = named
        rows = [Row(line, cells if cells[1] else cells[:1]) for line, cells in rows]
    else:
        rows, skipped = _first_columns(sheet, layout)
    if not rows:
        raise InputError("holds no graph")
    top = sheet.rows[-len(rows) - 1].line if len(rows) < len(sheet.rows) else 0
    numbered = _is_numbered(rows)
    names = {name for _, cells in rows for name in cells}
    odd = {name for name in names if whole_in(name) is None}
    if numbered and odd and layout.format != "edges":
        line = next(line for line, cells in rows if odd & set(cells))
        raise two_ways(line, "expected whole numbers, as on the other lines", "edges")
    if "" in names:
        line = next(line for line, cells in rows if "" in cells)
        raise InputError(f"line {line}: expected a name in each cell")
    if len(rows[-1].cells) == 1:
        require_no_summary(rows, None)
    if odd:
        _require_plain_names(rows, names, sheet, layout, top)
        folded = {unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names}
        if len(folded) < len(set(vertex_names(names).values())):
            skipped.append("names that differ only in case or form kept apart")
    return rows, skipped


def require_few_vertices(text: str) -> None:
    """Refuse a long list of pairs at once, if its start already has too many names."""
    if len(text) > 4 * _SAMPLE:
        rows = [tokens(line) for _, line in numbered_lines(text[:_SAMPLE])]
        columns = [{words[at] for words in rows if len(words) == 2} for at in (0, 1)]
        if max(map(len, columns)) > 2 * MAX_VARIABLES:
            raise InputError(f"has more than the limit of {MAX_VARIABLES} vertices")


def vertex_names(words: Iterable[str]) -> dict[str, int] | dict[str, str]:
    """Each word's vertex: a number if all are numbers, unless that would merge 7 with 007."""
    given = set(words)
    if len(given) > 2 * MAX_VARIABLES:
        raise InputError(f"has more than the limit of {MAX_VARIABLES} vertices")
    numbers = {word: number for word in given if (number := whole_in(word)) is not None}
    digits = [number for word, number in numbers.items() if word.isdecimal() and word.isascii()]
    if len(numbers) == len(given) and len(set(digits)) == len(digits):
        return numbers
    return {word: unicodedata.normalize("NFC", word).replace("\xa0", " ") for word in given}


def _is_numbered(rows: list[Row]) -> bool:
    sample = rows[-20:]
    return 2 * sum(None not in map(whole_in, cells[:2]) for _, cells in sample) >= len(sample)


def _first_columns(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[str]]:
    """The first two columns of a table whose header, if it has one, does not name them."""
    above, body = _split_header(sheet, layout)
    if not body:
        return [], []
    width = max(len(cells) for _, cells in body)
    header = above[-1].cells if above and 1 < len(above[-1].cells) >= width - 1 else None
    index = _has_index(sheet, layout, body, header, width)
    if index:
        start = 1
        while header and len(header) == width > start + 2 and UNNAMED.fullmatch(header[start]):
            start += 1
        body = [Row(line, cells[start:] or [""]) for line, cells in body]
    for line, cells in body:
        if len(cells) > 3 or (len(cells) == 3 and not is_number(cells[2])):
            raise InputError(
                f"line {line}: expected two vertices, not {len(cells)} entries; {_TWO_COLUMNS}"
            )
    weighted = [row for row in body if len(row.cells) == 3]
    if layout.format != "edges":
        if _has_connective(weighted):
            line, cells = weighted[0]
            raise two_ways(line, f"{cells[1][:30]!r} could be a vertex, or join two", "edges")
        lists = (
            weighted and len(weighted) < len(body) and whole_in(weighted[0].cells[2]) is not None
        )
        if (lists or _is_mutual(weighted)) and not header:
            doubt = "the third entry could be a weight or a neighbour"
            raise two_ways(weighted[0].line, doubt, "edges", "adjlist", "metis")
    rows = [Row(line, cells[:2]) for line, cells in body] if weighted else body
    if layout.header is not False and not header:
        _require_no_preamble(body, sheet.delimiter)
    skipped = skipped_parts(len(above), bool(header), index)
    return rows, skipped + ["edge weights ignored"] * bool(weighted)


def _has_connective(rows: list[Row]) -> bool:
    """Whether numbers stand on both sides of one same mark, as in "1 -> 2"."""
    middles = {cells[1] for _, cells in rows}
    return (
        len(middles) == 1
        and not is_number(*middles)
        and all(whole_in(end) is not None for _, cells in rows for end in cells[::2])
    )


def _is_mutual(rows: list[Row]) -> bool:
    """Whether each row's other entries list it in turn, as neighbours do."""
    listed = {cells[0]: cells[1:] for _, cells in rows}
    mutual = (name in listed.get(other, ()) for name in listed for other in listed[name])
    return len(listed) == len(rows) > 2 and all(mutual)


def _split_header(sheet: Sheet, layout: Layout) -> tuple[list[Row], list[Row]]:
    rows, last = sheet.rows, sheet.rows[-1].cells
    if layout.header is False:
        return [], rows
    # Words stand out above a column of numbers, and an empty corner anywhere.
    numbered = _is_numbered(rows) or _is_numbered(rows[1:] or rows)
    weighted = len(last) > 2 and is_number(last[-1])
    # R's write.table has no corner above its row numbers.
    indexed = counts_from([c[0] for _, c in rows[1:]], 1)
    start = 0
    for at, (_, cells) in enumerate(rows[:20][: len(rows) - 1]):
        full = len(cells) == len(last)
        corner = full and len(cells) > 2 and not cells[0] and last[0]
        short = indexed and len(cells) + 1 == len(last) > 2 and not is_number(last[-1])
        worded = weighted and full and is_word(cells[-1]) and not is_figure(cells[0])
        if corner or short or worded:
            start = at + 1
            break
        # A word beside numbers may be a mistyped edge.
        figures = [is_figure(cell) for cell in cells[1:3]]
        mistyped = figures == [True, True] or (full and figures[:1] == [True])
        if numbered and at == start and is_word(cells[0]) and not mistyped:
            start += 1
    if layout.header and not (start and len(rows[start - 1].cells) > 1):
        start += 1
    return rows[:start], rows[start:]


def _has_index(
    sheet: Sheet, layout: Layout, body: list[Row], header: list[str] | None, width: int
) -> bool:
    if layout.index is not None or width < 3:
        return bool(layout.index)
    if sheet.quoted_index or (header and UNNAMED.fullmatch(header[0])):
        return True
    counts = counts_from([cells[0] for _, cells in body], 0, 1)
    if counts and not is_number(body[-1].cells[-1]) and len(body) > 1:
        return True
    vertices = all(whole_in(cells[-1]) is not None for _, cells in body) or width > 3
    if header:
        doubtful = not _WEIGHT.fullmatch(header[-1])
    else:
        by_pandas = sheet.delimiter != SPACES and body[0].cells[0] == "0"
        doubtful = counts and (by_pandas or _is_unlike_a_path(body))
    if vertices and doubtful and (counts or width == 3):
        raise two_ways(
            body[0].line, "the first column could number the rows, or be vertices", "index"
        )
    return False


def _is_unlike_a_path(rows: list[Row]) -> bool:
    """Edges whose first ends count up are mostly those of a path or a ring, with weights."""
    if len(rows) < 4 or not all(len(cells) == 3 and cells[2].isdecimal() for _, cells in rows):
        return False
    steps = sum(cells[1] == after[0] for (_, cells), (_, after) in pairwise(rows))
    return 2 * steps < len(rows) and not _is_mutual(rows)


def _require_no_preamble(rows: list[Row], delimiter: str) -> None:
    """Refuse a first line that reads as part of the graph, and as a title, header or count."""
    (line, first), others = rows[0], rows[1:]
    named = {name for _, cells in others for name in cells[:2]}
    apart = not named & set(first[:2]) and any(len(cells) > 1 for _, cells in others)
    shown = repr(" ".join(first)[:40])
    if _is_numbered(rows):
        sizes = [whole_in(cell) or 0 for cell in first]
        largest = max((whole_in(name) or 0 for name in named), default=0)
        covers = sizes[0] >= largest or (apart and sizes[0] == len(named))
        counts = len(first) > 1 and sizes[-1] == len(others) > 1 and covers
        if counts or (apart and len(first) == 1):
            raise two_ways(
                line, f"{shown} could be part of the graph, or a title or count", "header"
            )
        apart = False
    # pandas heads unnamed columns 0, 1 and so on. If that edge is listed again, it does no harm.
    repeated = any(sorted(cells[:2]) == ["0", "1"] for _, cells in others)
    numbers = len(first) > 1 and counts_from(first, 0) and delimiter != SPACES and others
    if (apart and len(first) < 3) or (numbers and not repeated):
        kind = "title or count" if len(first) == 1 else "header"
        raise two_ways(line, f"{shown} could be part of the graph, or a {kind}", "header")


def _require_plain_names(
    rows: list[Row], names: set[str], sheet: Sheet, layout: Layout, top: int
) -> None:
    """Refuse names that may be comments, gaps, or parts of something that was split wrongly."""
    widths = {len(cells) for _, cells in sheet.rows[-len(rows) :]}
    if not counts_from([cells[0] for _, cells in sheet.rows[-len(rows) :]], 0, 1):
        for line, cells in sheet.comments:
            glued = cells[0].lstrip("#%/")[:1].strip() or names & set(cells)
            below = top and sheet.delimiter != SPACES
            alike = len(cells) in widths - {1} or (len(rows) == 1 and not top)
            if line > top and alike and (glued or below):
                raise comment_or_row(line, cells)
    for line, cells in rows if layout.format not in ("csv", "edges") else []:
        remark = re.search(r"\s(#|%|//)\s", cells[-1])
        if remark and (not top or cells[-1][: remark.start()].strip() in names):
            raise two_ways(line, f"{cells[-1][:30]!r} could be a name, or end in a comment", "csv")
        if any((is_missing(name) and name.isupper()) or name == "NaN" for name in cells):
            raise two_ways(line, "a vertex is named like a missing value", "edges")
        opened = any(cells[0].startswith(a) and b not in cells[0] for a, b in ("()", "[]"))
        alone = len(cells) == 1 and not top and (widths == {1} or re.search(r"[\s,;]", cells[0]))
        if layout.delimiter is None and (opened or alone or cells[0].endswith(":")):
            raise two_ways(
                line, f"{cells[0][:30]!r} could be a name, or be split wrongly", "delimiter"
            )
