"""What the readers made of each file, so that a command can say it in one line."""

from collections.abc import Iterator
from contextlib import contextmanager

# Of a longer list, only this many are shown: the first ones and the last.
_MAX_NOTES = 3
# One dictionary for each listener. As keys, the notes of a file that is read twice count once.
_listeners: list[dict[str, None]] = []


@contextmanager
def noting() -> Iterator[None]:
    """Keep the notes that are made inside, for `take_notes`."""
    _listeners.append({})
    try:
        yield
    finally:
        _listeners.pop()


def note(subject: object, *findings: str) -> None:
    """Record what `subject`, usually a file, was taken to hold."""
    if _listeners:
        _listeners[-1][f"{subject}: {', '.join(findings)}" if findings else str(subject)] = None


def take_notes() -> str:
    """The notes since the last call, as one line; empty if there are none."""
    if not _listeners:
        return ""
    notes = list(_listeners[-1])
    _listeners[-1].clear()
    if len(notes) > _MAX_NOTES + 1:
        notes = [*notes[: _MAX_NOTES - 1], f"{len(notes) - _MAX_NOTES} more files", notes[-1]]
    return "; ".join(notes)


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def sized(shape: tuple[int, ...]) -> str:
    return "x".join(map(str, shape)) or "1"
