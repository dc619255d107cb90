"""Turning users' arguments into checked arrays and numbers."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral, Real
from typing import Any

import numpy as np

from qfr._util.limits import require_memory
from qfr.errors import InputError

#: The most entries of an array: a GiB of float64.
MAX_ENTRIES = 2**27
#: The memory for an entry: a float64 copy, and one more for working on it.
BYTES_PER_ENTRY = 16
# Where `as_seed` draws fresh seeds from inside `seeds_from`. None is the system's randomness.
_SEEDS: ContextVar[np.random.Generator | None] = ContextVar("seeds", default=None)
#: What should be zero, like an imaginary part, is rounding below this share of the largest entry.
NEGLIGIBLE = 1e-11


def as_array(value: Any, name: str, *, real: bool = False) -> np.ndarray:
    """A finite, non-empty float64 or complex128 copy of an array-like or a sparse matrix."""
    if (entries := math.prod(getattr(value, "shape", ()))) > MAX_ENTRIES:
        raise InputError(f"{name} has shape {value.shape}, past the limit of {MAX_ENTRIES} entries")
    require_memory(BYTES_PER_ENTRY * entries, name)
    require_unmasked(value, name)
    try:
        given = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
        if given.dtype.kind not in "biufcO":  # any kind of number, or Python objects
            raise TypeError(given.dtype)
        array = given.astype(complex if given.dtype.kind in "cO" else float)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} is not a rectangular array of numbers") from error
    if array.size == 0:
        raise InputError(f"{name} is empty")
    if not np.isfinite(array).all():
        raise InputError(f"{name} contains {'NaN' if np.isnan(array).any() else 'infinity'}")
    if not np.iscomplexobj(array) or (array.imag.any() and not real):
        return array
    # Products of Pauli operators or of complex matrices leave rounding in the imaginary part.
    if np.abs(array.imag).max() > NEGLIGIBLE * np.abs(array.real).max():
        raise InputError(f"{name} must be real, not complex")
    return array.real.copy()


def as_square(value: Any, name: str, limit: int) -> np.ndarray:
    """A square matrix of at most `limit` rows. Size is checked before anything is copied."""
    matrix = value if hasattr(value, "shape") else as_array(value, name)
    require_dense(square_side(matrix.shape, name), name, limit)
    return as_array(matrix, name)


def square_side(shape: tuple[int, ...], name: str) -> int:
    """The number of rows of a square shape."""
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"{name} must be a square matrix, not of shape {tuple(shape)}")
    return int(shape[0])


def require_dense(side: int, name: str, limit: int) -> None:
    """Refuse to hold every entry of a matrix of more than `limit` rows."""
    if side > limit:
        raise InputError(
            f"{name} is {side}x{side}: {qubits_for(side)} system qubits, and "
            f"{16 * side**2 / 2**30:.1f} GiB of memory for each dense copy. "
            f"The limit is {limit}x{limit}; use a smaller matrix"
        )


def require_unmasked(value: Any, name: str) -> None:
    """Refuse a masked array, or a list of masked rows, whose mask NumPy would silently drop."""
    rows = value if isinstance(value, list | tuple) else [value]
    if any(isinstance(row, np.ma.MaskedArray) and np.ma.is_masked(row) for row in rows):
        raise InputError(f"{name} has masked entries; fill them first")


def as_real_square(value: Any, name: str, limit: int) -> np.ndarray:
    """A real square matrix of at most `limit` rows, which may have none."""
    shape = value.shape if hasattr(value, "shape") else as_array(value, name).shape
    if shape == (0, 0):
        return np.zeros(shape)
    if square_side(shape, name) > limit:
        raise InputError(f"{name} has {shape[0]} rows, past the limit of {limit}")
    return as_array(value, name, real=True)


def as_count(value: Any, name: str, low: int = 1, high: float = math.inf) -> int:
    """A whole number in [low, high]. Floats such as 1e5 count."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def as_number(
    value: Any, name: str, low: float = 0, high: float = math.inf, *, above: bool = False
) -> float:
    """A finite number in [low, high], or in (low, high] with `above`."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (math.isfinite(number) and low <= number <= high) or (above and number == low):
        span = f"{'above' if above else 'of at least'} {low:g}"
        span += "" if high == math.inf else f" and at most {high:g}"
        raise InputError(f"{name} must be a number {span}, not {value!r}")
    return number


def as_choice(value: Any, name: str, choices: Collection[Any]) -> Any:
    """One of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def as_seed(seed: Any) -> int:
    """The given seed, or a fresh one that the caller can record."""
    if seed is None:
        return int(np.random.default_rng(_SEEDS.get()).integers(2**31))
    return as_count(seed, "seed", 0)


@contextmanager
def seeds_from(seed: int) -> Iterator[None]:
    """Make the fresh seeds that are drawn inside follow from `seed`, so that a run can replay."""
    token = _SEEDS.set(np.random.default_rng(seed))
    try:
        yield
    finally:
        _SEEDS.reset(token)


def qubits_for(size: int) -> int:
    """The qubits that index `size` entries; at least one."""
    return max(1, (size - 1).bit_length())
