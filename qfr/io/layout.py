"""The user's options that say how a file is laid out, and what happens if some are missing.

A parser that meets a doubt raises `AmbiguityError` with the options that might settle it.
`read_file` tries them, so that one refusal can list exactly those that work.
"""

import shlex
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, BinaryIO, TypeVar

from qfr._util.validation import as_choice
from qfr.errors import InputError
from qfr.io.files import PathLike, reading

T = TypeVar("T")
#: Whether an array of this shape could be what the caller is reading.
Fits = Callable[[tuple[int, ...]], bool]

#: The values to try for `header` or `index`, where both are possible.
TRUE_OR_FALSE = (True, False)
#: The delimiter that stands for any run of spaces and tabs.
SPACES = " "
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES}
#: The options that mean something for each format, besides `format`. Other formats take none.
#: A "table" is any delimited text. So is "csv", but in it "#" starts no comment.
OPTIONS_BY_FORMAT = {
    "table": ("delimiter", "decimal", "header", "index"),
    "csv": ("delimiter", "decimal", "header", "index"),
    "xlsx": ("decimal", "header", "index", "variable"),
} | dict.fromkeys(["npz", "mat", "octave", "hdf5"], ("variable",))


@dataclass
class Layout:
    """What the user said about a file. None leaves a point to the file's content.

    Attributes:
        format: The format's name, in place of what the suffix and first bytes say.
        delimiter: What parts the cells of a text table.
        decimal: The decimal mark.
        header: Whether the first row holds the columns' names.
        index: Whether the first column holds the rows' labels.
        variable: The array's name in a container, or the sheet's in a workbook.
    """

    format: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    index: bool | None = None
    variable: str | None = None

    def __post_init__(self) -> None:
        as_choice(self.decimal, "decimal", (None, ".", ","))
        as_choice(self.header, "header", (None, True, False))
        as_choice(self.index, "index", (None, True, False))
        if self.delimiter is None:
            return
        self.delimiter = _DELIMITERS.get(str(self.delimiter), str(self.delimiter))
        if len(self.delimiter) != 1 or self.delimiter.isalnum() or self.delimiter in '"\r\n':
            choices = "comma, semicolon, tab, space or one punctuation mark"
            raise InputError(f"delimiter must be {choices}, not {self.delimiter!r}")

    def require_options_apply(self, kind: str) -> None:
        """Refuse an option that means nothing for a file in the format `kind`, or a "picture"."""
        allowed = () if kind == "picture" else ("format", *OPTIONS_BY_FORMAT.get(kind, ()))
        for name, value in vars(self).items():
            if value is not None and name not in allowed:
                raise InputError(f"is in {kind} format, to which {name} does not apply")


class AmbiguityError(InputError):
    """The file has several readings. Each keyword is a field of Layout, with the values to try."""

    def __init__(self, message: str, **options: Collection[Any]) -> None:
        super().__init__(message)
        self.choices = [(name, value) for name, values in options.items() for value in values]


def read_file(path: PathLike, layout: Layout, read: Callable[[BinaryIO, Layout], T]) -> T:
    """Open `path` and `read` it. If it is ambiguous, name each set of options that reads it.

    `read` may be called several times on the one open file, so it must start by rewinding it.
    """
    failures: list[InputError] = []

    def solutions(file: BinaryIO, ambiguity: AmbiguityError, given: dict) -> list[dict]:
        """Each set of options, on top of the `given` ones, with which the file is read."""
        working = []
        for name, value in ambiguity.choices:
            if name in given or getattr(layout, name) is not None:
                continue
            options = given | {name: value}
            try:
                read(file, replace(layout, **options))
                working.append(options)
            except AmbiguityError as further:
                failures.append(further)
                working += solutions(file, further, options)
            except InputError as error:
                if name != "format":  # a failed guess at the format says nothing about the file
                    failures.append(error)
        return working

    with reading(path) as file:
        try:
            return read(file, layout)
        except AmbiguityError as ambiguity:
            if working := solutions(file, ambiguity, {}):
                # Two options that are both needed are found in either order.
                distinct = {frozenset(options.items()): options for options in working}
                advice = " or ".join(map(_as_advice, distinct.values()))
                raise InputError(f"{ambiguity}; settle it with {advice}") from None
            # Yes and no cover every case. If neither works, the doubt is beside the point, and the
            # file has some other fault, which the trials met.
            is_yes_or_no = any(value is False for _, value in ambiguity.choices)
            if failures and is_yes_or_no:
                raise failures[-1] from None
            raise


def _as_advice(options: dict[str, Any]) -> str:
    """The options as keywords and as flags, such as "header=False (--no-header)"."""
    flags = []
    for name, value in options.items():
        if isinstance(value, bool):
            flags.append(f"--{name}" if value else f"--no-{name}")
        else:
            flags.append(f"--{name} {shlex.quote(str(value))}")
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"{keywords} ({' '.join(flags)})"
