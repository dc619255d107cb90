"""The "read ..." line, in which a command says what the readers made of each file.

A reader calls `note`. The command line collects the notes inside `noting`, and elsewhere they are
dropped.
"""

from collections.abc import Iterator
from contextlib import contextmanager

# A long list is cut down to this many notes, the first ones and the last, and a count of the rest.
_MAX_NOTES = 3
# The notes of each open `noting` block. They are keys, so that a file read twice is noted once.
_collections: list[dict[str, None]] = []


@contextmanager
def noting() -> Iterator[None]:
    """Keep the notes that are made inside, for `take_notes`."""
    _collections.append({})
    try:
        yield
    finally:
        _collections.pop()


def note(subject: object, *findings: str) -> None:
    """Record what `subject`, usually a file, was taken to hold."""
    if _collections:
        _collections[-1][f"{subject}: {', '.join(findings)}" if findings else str(subject)] = None


def take_notes() -> str:
    """The notes since the last call, as one line; empty if there are none."""
    if not _collections:
        return ""
    notes = list(_collections[-1])
    _collections[-1].clear()
    if len(notes) > _MAX_NOTES + 1:
        notes = [*notes[: _MAX_NOTES - 1], f"{len(notes) - _MAX_NOTES} more files", notes[-1]]
    return "; ".join(notes)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 edge" or "1,200 edges"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def shape_text(shape: tuple[int, ...]) -> str:
    """Such as "3x4". A single number has the shape "1"."""
    return "x".join(map(str, shape)) or "1"
