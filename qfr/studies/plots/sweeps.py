"""The figure of a study: its measurements against one setting, in one or more lines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from qfr.errors import InputError
from qfr.io.tidy import TidyTable, shown
from qfr.studies.plots.figures import axes_or_new, label, line_style, short

# Past these, ticks, names along the axis and markers would overlap.
_MAX_TICKS, _MAX_NAMES, _MAX_MARKERS = 10, 40, 200
# An axis is logarithmic if its largest value is this many times its smallest.
_LOG_X_RATIO, _LOG_Y_RATIO = 8, 30
Names = str | Sequence[str]


def plot_sweep(
    study: Any, x: str, y: Names, by: Names = (), axes: Axes | None = None, *, over: Names = "seed"
) -> Axes:
    """Draw the columns `y` of a Study or its table against `x`.

    Each combination of the other settings gets its own line. A point is the mean over the seeds,
    with its standard error. A note counts the points that lack a value from some cell. An axis is
    logarithmic if its values span a wide range.

    Args:
        study: What `qfr.study` returned, or its table.
        x: A setting.
        y: One measurement, or several.
        by: Columns that tell the lines apart. The study's other varied settings are added.
        axes: Where to draw. By default, a new figure.
        over: The settings to average over.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> done = qfr.study({"task": "resources", "size": [4, 16]}, "results", workers=1)
        >>> plot_sweep(done, "size", "qubits").get_ylabel()
        'qubits'
    """
    table: TidyTable = getattr(study, "table", study)
    measures, keys = _listed(y), _line_keys(table, x, _listed(by), _listed(over))
    values = list(dict.fromkeys(table[x]))
    numeric = all(type(value) in (int, float) and math.isfinite(value) for value in values)
    if numeric:
        values.sort()
    places = np.array(values if numeric else range(len(values)), float)
    lines = [(name, *group) for name in measures for group in table.groups(keys).items()]
    axes = axes_or_new(axes)
    handles, legend, heights = [], [], []
    for number, (name, group, rows) in enumerate(lines):
        means, errors = _means_along(rows, x, values, name)
        if np.isnan(means).all():
            continue
        style, shift = line_style(number), 0.0
        if not numeric:  # categories have no order to join, and their points stand side by side
            style["ls"], shift = "", 0.3 * ((number + 0.5) / len(lines) - 0.5)
        handles.append(_draw_line(axes, places + shift, means, errors, style))
        parts = [f"{label(k)}: {_text(v)}" for k, v in zip(keys, group, strict=True)]
        if len(measures) > 1:
            parts.insert(0, label(name))
        legend.append(", ".join(parts))
        heights += means[~np.isnan(means)].tolist()
    if _spans(heights, _LOG_Y_RATIO):
        axes.set_yscale("log")
    _mark_x_axis(axes, values, places, numeric)
    axes.set_xlabel(label(x), parse_math=False)
    axes.set_ylabel(",\n".join(map(label, measures)), parse_math=False)
    axes.grid(alpha=0.3)
    points = table.groups([x, *keys]).values()
    if incomplete := sum(_is_incomplete(point, name) for point in points for name in measures):
        note = f"Points with missing or non-finite values: {incomplete}"
        axes.set_title(note, loc="right", fontsize=8)
    if len(lines) > 1 and handles:
        for text in axes.legend(handles, legend, fontsize=9, handlelength=3).get_texts():
            text.set_parse_math(False)
    return axes


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _line_keys(table: TidyTable, x: str, by: list[str], over: list[str]) -> list[str]:
    """The columns that tell the lines apart: `by`, and every other setting that varies."""
    unnamed = [name for name in table.settings if name not in (x, *by, *over)]
    keys = by + [name for name in unnamed if len(set(table[name])) > 1]
    # A table that was built by hand does not say which columns are settings. But if two rows of
    # one point have the same seed, some other setting must differ between them.
    averaged = [name for name in over if name in table.columns]
    if not table.settings and averaged and len(table.groups([x, *keys, *averaged])) < len(table):
        raise InputError(
            f"some rows have the same {', '.join([x, *keys, *averaged])}, so a point would mix "
            "different experiments; name what tells them apart in `by`, or in `over` to average"
        )
    return keys


def _means_along(rows: TidyTable, x: str, values: list[Any], name: str) -> np.ndarray:
    """A measurement's means at these values of x, and their standard errors. NaN marks a gap."""
    found = {at: point.mean(name) for (at,), point in rows.groups([x]).items()}
    pairs = np.array([found.get(at, (None, None)) for at in values], float).T
    return np.where(np.isfinite(pairs), pairs, np.nan)


def _is_incomplete(point: TidyTable, name: str) -> bool:
    """Whether some cell of this point lacks a finite value of the measurement."""
    mean = point.mean(name)[0]
    if mean is None:  # unless a cell failed, the measurement just does not apply to this point
        return any(row.get("failure") for row in point)
    return point.count(name) < len(point) or not math.isfinite(mean)


def _draw_line(
    axes: Axes, places: np.ndarray, means: np.ndarray, errors: np.ndarray, style: dict[str, Any]
) -> Any:
    """Markers with error bars or, for very many points, a band. Returns the legend's handle."""
    if len(places) <= _MAX_MARKERS:
        return axes.errorbar(places, means, errors, capsize=3, mfc="none", **style)
    color, band = style["color"], (means - errors, means + errors)
    axes.fill_between(places, *band, color=color, alpha=0.2, lw=0, rasterized=True)
    return axes.plot(places, means, color=color, ls=style["ls"] or "-", rasterized=True)[0]


def _mark_x_axis(axes: Axes, values: list[Any], places: np.ndarray, numeric: bool) -> None:
    """Choose the scale, and put a tick at each value if they are names or few."""
    if numeric and _spans(values, _LOG_X_RATIO):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif numeric and values[0] == 0 and _spans(values[1:], _LOG_X_RATIO):
        axes.set_xscale("symlog", linthresh=values[1])
    if not numeric or len(values) <= _MAX_TICKS:
        step = math.ceil(len(values) / _MAX_NAMES)
        axes.set_xticks(places[::step], list(map(_text, values[::step])), parse_math=False)


def _text(value: Any) -> str:
    return short(shown(value) or "none")


def _spans(values: Sequence[float], ratio: float) -> bool:
    """Whether the values are positive, and the largest is at least `ratio` times the smallest."""
    return bool(values) and min(values) > 0 and max(values) >= ratio * min(values)
