"""The callback through which a long computation reports its progress."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")
#: Called with a stage's name, the items done and the items in all.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def batches(total: int, size: int, stage: str, progress: Progress) -> Iterator[slice]:
    """Cut range(total) into slices, reporting each when the caller has finished it."""
    progress(stage, 0, total)
    for start in range(0, total, size):
        stop = min(start + size, total)
        yield slice(start, stop)
        progress(stage, stop, total)


def tracked(items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    """Each item, reported when the caller has finished it."""
    for part in batches(len(items), 1, stage, progress):
        yield items[part.start]
