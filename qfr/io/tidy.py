"""A tidy table, as text that stays text in HTML and in a spreadsheet."""

import csv
import html
import io
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from qfr.errors import InputError
from qfr.io.files import PathLike, write_text

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = ("=", "+", "-", "@")


class TidyTable:
    """`rows` of plain values under `columns`. `pandas.DataFrame(table.rows)` takes it further."""

    def __init__(self, rows: Iterable[Mapping[str, Any]]) -> None:
        given = list(rows)
        self.columns = list(dict.fromkeys(name for row in given for name in row))
        self.rows = [{name: row.get(name) for name in self.columns} for row in given]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TidyTable) and self.rows == other.rows

    def __getitem__(self, column: str) -> list[Any]:
        if column not in self.columns:
            raise InputError(f"there is no column {column!r}, only {', '.join(self.columns)}")
        return [row[column] for row in self.rows]

    def select(self, *columns: str) -> "TidyTable":
        """Only these columns."""
        values = zip(*(self[name] for name in columns), strict=True)
        return TidyTable(dict(zip(columns, row, strict=True)) for row in values)

    def where(self, **values: Any) -> "TidyTable":
        """Only the rows with these values."""
        part = self.groups(list(values)).get(tuple(values.values()), TidyTable([]))
        part.columns = self.columns
        return part

    def groups(self, keys: Sequence[str]) -> dict[tuple, "TidyTable"]:
        """The rows for each combination of values in the columns `keys`."""
        found = defaultdict(list)
        for row, *values in zip(self.rows, *(self[key] for key in keys), strict=True):
            found[tuple(values)].append(row)
        return {values: TidyTable(rows) for values, rows in found.items()}

    def mean(self, column: str) -> tuple[float | None, float | None]:
        """The mean of a column's numbers and its standard error; None where there are too few."""
        numbers = [float(value) for value in self[column] if isinstance(value, int | float)]
        error = statistics.stdev(numbers) / len(numbers) ** 0.5 if len(numbers) > 1 else None
        return statistics.fmean(numbers) if numbers else None, error

    def means(self, keys: Sequence[str], columns: Sequence[str]) -> "TidyTable":
        """A row for each group, with the mean of each column that has numbers."""
        numeric = [name for name in columns if self.mean(name)[0] is not None]
        return TidyTable(
            dict(zip(keys, values, strict=True)) | {name: rows.mean(name)[0] for name in numeric}
            for values, rows in self.groups(keys).items()
        )

    def csv(self) -> str:
        """Text that could run as a formula gets a leading apostrophe."""
        out = io.StringIO()
        lines = [self.columns, *(row.values() for row in self.rows)]
        csv.writer(out).writerows(map(_inert, line) for line in lines)
        return out.getvalue()

    def save(self, path: PathLike) -> None:
        """Write the CSV atomically."""
        write_text(path, self.csv())

    def __repr__(self) -> str:
        """Left-aligned plain text, which is never cut or wrapped."""
        cells = [self.columns, *([shown(value) for value in row.values()] for row in self.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Iterable[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(c)}</{tag}>" for c in cells) + "</tr>"

        head = line("th", (name.replace("_", " ") for name in self.columns))
        body = "\n".join(line("td", map(shown, row.values())) for row in self.rows)
        return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def shown(value: Any) -> str:
    """A value for people to read."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and 1000 <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.4g}" if isinstance(value, float) else "" if value is None else str(value)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA) else value
