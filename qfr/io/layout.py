"""The choices that settle how a file is read, and the refusal that asks for one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from qfr._util.validation import as_choice
from qfr.errors import InputError

#: Whether an array of this shape could be what the caller is reading.
Fits = Callable[[tuple[int, ...]], bool]

TABLE_CHOICES = ("delimiter", "decimal", "header", "index")
SPACES = " "
_DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES}
_HOW = {
    "header": "header=True or False (--header, --no-header)",
    "index": "index=True or False (--index, --no-index)",
    "decimal": "decimal='.' or ',' (--decimal)",
    "delimiter": "delimiter (--delimiter)",
    "variable": "variable (--variable)",
}


@dataclass
class Layout:
    """What the user said about a file. None leaves a point to the file's content."""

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
            raise InputError(
                "delimiter must be comma, semicolon, tab, space or one punctuation mark, "
                f"not {self.delimiter!r}"
            )

    def allow_only(self, choices: Collection[str], kind: str) -> None:
        """Refuse a choice that means nothing for a file of this `kind`."""
        for name in (*TABLE_CHOICES, "variable"):
            if getattr(self, name) is not None and name not in choices:
                raise InputError(f"is in the format {kind}, to which {name} does not apply")


def two_ways(line: int, doubt: str, *choices: str) -> InputError:
    """The refusal of a line that has two readings. A choice is a field of Layout, or a format."""
    ways = [_HOW.get(choice, f"format={choice!r} (--format {choice})") for choice in choices]
    return InputError(f"line {line}: {doubt}; settle it with {' or '.join(ways)}")
