"""Figures of a Result: its check, its counts, and what HHL applies."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from qfr._util.validation import as_count, as_number
from qfr.circuits import Bounds, inverse_table
from qfr.circuits.estimation.clock import MAX_CLOCK_BITS
from qfr.errors import InputError
from qfr.result import Result
from qfr.studies.plots.figures import STYLES, axes_or_new

# More would make the outcomes' labels overlap.
_MAX_BARS = 32


def plot_check(result: Result, axes: Axes | None = None) -> Axes:
    """Draw each entry of the value, with two standard errors, beside the classical reference.

    Of eigenpairs, the eigenvalues are drawn, and of complex entries, the real parts.

    Args:
        result: A Result whose value is numbers.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> plot_check(qfr.eigh([[2, 1], [1, 3]])).get_xlabel()
        'eigenvalue number'
    """
    axes, value = axes_or_new(axes), _real_entries(result.value)
    if result.reference is not None:
        reference = _real_entries(result.reference)
        axes.plot(reference, "s", color="0.5", mfc="none", ms=10, label="classical reference")
    name, bars = "from circuits", None
    if result.stderr is not None:
        name, bars = "from counts, \u00b12 standard errors", 2 * _real_entries(result.stderr)
    axes.errorbar(range(len(value)), value, bars, fmt="k.", capsize=3, label=name)
    kind = "eigenvalue" if isinstance(result.value, tuple) else "entry"
    axes.set(xlabel=f"{kind} number", ylabel="value")
    axes.set_title(f"{result.name}, {result.verdict}".replace("; ", "\n"), wrap=True)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend()
    return axes


def _real_entries(value: Any) -> np.ndarray:
    """A tuple is eigenvalues and eigenvectors, of which only the eigenvalues are taken."""
    return np.ravel(value[0] if isinstance(value, tuple) else value).real


def plot_counts(result: Result, axes: Axes | None = None, *, circuit: int = 0) -> Axes:
    """Draw the commonest outcomes of one circuit, with binomial standard errors.

    Args:
        result: A Result from a run with shots.
        axes: Where to draw. By default, a new figure.
        circuit: Which of its circuits.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> plot_counts(qfr.encode([3, 4], shots=5000, seed=0)).get_ylabel()
        'share of 5,000 shots'
    """
    counts = result.raw[circuit]
    if not isinstance(counts, Mapping) or result.provenance.readout != "counts":
        raise InputError("this result has no counts; run it with shots")
    axes, shots = axes_or_new(axes), sum(counts.values())
    commonest = sorted(counts, key=counts.__getitem__)[-_MAX_BARS:]
    outcomes = sorted(commonest)
    shares = np.array([counts[outcome] for outcome in outcomes]) / shots
    axes.bar(outcomes, shares, yerr=np.sqrt(shares * (1 - shares) / shots), color="0.65", capsize=2)
    axes.tick_params("x", labelrotation=90, labelsize=8)
    axes.set(
        xlabel=f"outcome (the {_MAX_BARS} commonest)" if len(counts) > _MAX_BARS else "outcome",
        ylabel=f"share of {shots:,} shots",
        title=f"{result.circuits[circuit].name} on {result.provenance.backend}",
    )
    return axes


def plot_filter(condition: float | Result = 10, bits: Any = 6, axes: Axes | None = None) -> Axes:
    """Draw how far HHL's filter is from 1/x over the spectrum, with either clock.

    Args:
        condition: The largest eigenvalue over the smallest. Or a Result of HHL, to draw the best
            filters for its condition bound and its number of clock qubits.
        bits: The clock's qubits.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> plot_filter(condition=4, bits=4).get_title()
        '4 clock qubits'
    """
    if isinstance(bits, Axes):  # plot_filter(result, axes), as the other plots are called
        bits, axes = 6, bits
    definite = True
    if isinstance(condition, Result):
        details = condition.details
        if not {"condition", "clock_bits"} <= details.keys():
            raise InputError(
                f"this result of {condition.name} records no filter of HHL; give one of solve or "
                "inv with that solver, or a condition number and the clock's bits"
            )
        condition, bits, definite = details["condition"], details["clock_bits"], details["definite"]
    bounds = Bounds(1 / as_number(condition, "condition", 1), 1, sign=1 if definite else 0)
    bits = as_count(bits, "bits", 2, MAX_CLOCK_BITS)
    axes, eigenvalues = axes_or_new(axes), np.geomspace(bounds.lower, 1, 1500)[1:-1]
    for flat, (color, _, line) in zip((True, False), STYLES, strict=False):
        table = inverse_table(bounds, bits=bits, flat=flat)
        # What HHL multiplies each eigenvector by: its rotations, averaged over the clock.
        applied = table.clock.distributions(eigenvalues) @ table.values / table.scale
        name = "flat clock, rotations C/k" if flat else "tapered clock, fitted rotations"
        axes.semilogy(eigenvalues, np.abs(applied * eigenvalues - 1), line, color=color, label=name)
    axes.set_xlabel("eigenvalue x, as a share of the largest")
    axes.set(ylabel="relative error in 1/x", title=f"{bits} clock qubits")
    axes.legend()
    return axes
