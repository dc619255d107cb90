"""A tidy table of results, and its forms as plain text, CSV, LaTeX and HTML.

In each of them a user's text stays text: it is never markup, or a spreadsheet's formula.
"""

import csv
import html
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from qfr.errors import InputError
from qfr.io.files import PathLike, write_text

if TYPE_CHECKING:
    from pandas import DataFrame

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA = ("=", "+", "-", "@")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"}
    # After a row's end, LaTeX would read these as the row's own options.
    | {"[": "{[}", "*": "{*}", "\n": " ", "\r": " "}
)


class TidyTable:
    """Plain values in `rows`, each a dictionary with an entry for each of the `columns`.

    Args:
        rows: Dictionaries. A key that some row lacks is None there.
        settings: The columns that were chosen and not measured, which a plot must not average over.

    Examples:
        >>> from qfr.studies import TidyTable
        >>> table = TidyTable([{"n": 2, "error": 0.1}, {"n": 2, "error": 0.3}])
        >>> table.means(["n"], ["error"])
        n  error
        2  0.2
    """

    def __init__(self, rows: Iterable[Mapping[str, Any]], settings: Sequence[str] = ()) -> None:
        given = list(rows)
        self.settings = list(settings)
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
        rows = (dict(zip(columns, row, strict=True)) for row in values)
        return TidyTable(rows, [name for name in self.settings if name in columns])

    def where(self, **values: Any) -> "TidyTable":
        """Only the rows with these values."""
        part = self.groups(list(values)).get(tuple(values.values()), TidyTable([]))
        part.columns = self.columns  # which an empty table would lack
        return part

    def groups(self, keys: Sequence[str]) -> dict[tuple, "TidyTable"]:
        """The rows for each combination of values in the columns `keys`."""
        found = defaultdict(list)
        for row, *values in zip(self.rows, *(self[key] for key in keys), strict=True):
            found[tuple(values)].append(row)
        return {values: TidyTable(rows, self.settings) for values, rows in found.items()}

    def count(self, column: str) -> int:
        """How many of a column's values are numbers."""
        return sum(isinstance(value, int | float) for value in self[column])

    def mean(self, column: str) -> tuple[float | None, float | None]:
        """The mean of a column's numbers and its standard error; None where there are too few."""
        import statistics  # slow to import, and every command loads this module

        numbers = [float(value) for value in self[column] if isinstance(value, int | float)]
        if not all(map(math.isfinite, numbers)):
            return sum(numbers), math.nan  # an infinite or NaN sum is also the mean
        mean = statistics.mean(numbers) if numbers else None
        stderr = statistics.stdev(numbers) / len(numbers) ** 0.5 if len(numbers) > 1 else None
        return mean, stderr

    def means(self, keys: Sequence[str], columns: Sequence[str]) -> "TidyTable":
        """A row for each group, with the mean of each column that has numbers."""
        numeric = [name for name in columns if self.count(name)]
        return TidyTable(
            dict(zip(keys, values, strict=True)) | {name: rows.mean(name)[0] for name in numeric}
            for values, rows in self.groups(keys).items()
        )

    def csv(self) -> str:
        """The table as CSV. Text that could run as a formula gets a leading apostrophe."""
        out = io.StringIO()
        lines = [self.columns, *(row.values() for row in self.rows)]
        csv.writer(out).writerows(map(_escape_formula, line) for line in lines)
        return out.getvalue()

    def to_pandas(self) -> "DataFrame":
        """The same rows and columns as a pandas frame. qfr does not install pandas."""
        try:
            from pandas import DataFrame
        except ModuleNotFoundError as error:
            raise InputError("this needs the package pandas: pip install pandas") from error
        return DataFrame(self.rows, columns=self.columns)

    def to_latex(self) -> str:
        """A `tabular` for a paper, which needs the package booktabs. All text is escaped."""

        def line(cells: Iterable[str]) -> str:
            return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"

        alignment = "".join("r" if self.count(name) else "l" for name in self.columns)
        head = line(name.replace("_", " ") for name in self.columns)
        body = [line(map(shown, row.values())) for row in self.rows]
        top = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule"]
        return "\n".join([*top, *body, r"\bottomrule", r"\end{tabular}", ""])

    def save(self, path: PathLike) -> None:
        """Write the CSV atomically, or for a name that ends in .tex, the LaTeX."""
        write_text(path, self.to_latex() if str(path).lower().endswith(".tex") else self.csv())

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
    if isinstance(value, float):
        return f"{value:.4g}"
    return "" if value is None else str(value)


def _escape_formula(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(_FORMULA) else value
