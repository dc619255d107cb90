"""Figures of studies."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter

from qfr.io.tidy import TidyTable, shown
from qfr.studies.plots.figures import STYLES, axes_or_new, label, short

_MOST_TICKS, _MOST_NAMES, _MOST_MARKERS = 10, 40, 200


def plot_sweep(
    study: Any,
    x: str,
    y: str | Sequence[str],
    by: str | Sequence[str] = (),
    axes: Axes | None = None,
) -> Axes:
    """Draw the columns `y` of a Study or its table against `x`, a line for each value of `by`.

    A point is the mean of its rows, usually over seeds, with its standard error. An axis is
    logarithmic if its values span a wide range.

    Args:
        study: What `qfr.study` returned, or its table.
        x: A setting.
        y: One measurement, or several.
        by: The settings that tell the lines apart.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> done = qfr.study({"task": "resources", "size": [4, 16]}, "results", workers=1)
        >>> plot_sweep(done, "size", "qubits").get_ylabel()
        'qubits'
    """
    table: TidyTable = getattr(study, "table", study)
    ys, keys = ([names] if isinstance(names, str) else list(names) for names in (y, by))
    axes, values = axes_or_new(axes), list(dict.fromkeys(table[x]))
    numeric = all(type(value) in (int, float) for value in values)
    values = sorted(values) if numeric else values
    places = np.array(values if numeric else range(len(values)), float)
    lines = [(name, *group) for name in ys for group in table.groups(keys).items()]
    handles: list[Any] = []
    names, drawn = [], []
    for (name, group, rows), (color, marker, dashes) in zip(lines, cycle(STYLES), strict=False):
        points = {at: part.mean(name) for (at,), part in rows.groups([x]).items()}
        means, errors = np.array([points.get(at, (None, None)) for at in values], float).T
        if np.isnan(means).all():
            continue
        look: dict[str, Any] = {"color": color, "marker": marker, "ls": dashes if numeric else ""}
        aside = 0 if numeric else 0.3 * (len(handles) / len(lines) - 0.5 + 0.5 / len(lines))
        if len(values) > _MOST_MARKERS:
            handles += axes.plot(places, means, color=color, ls=dashes, rasterized=True)
            band = means - errors, means + errors
            axes.fill_between(places, *band, color=color, alpha=0.2, lw=0, rasterized=True)
        else:
            handles.append(
                axes.errorbar(places + aside, means, errors, capsize=3, mfc="none", **look)
            )
        parts = [_legend(*pair) for pair in zip(keys, group, strict=True)]
        names.append(", ".join([label(name)] * (len(ys) > 1) + parts))
        drawn += means[~np.isnan(means)].tolist()
    if _wide(drawn, 30):
        axes.set_yscale("log")
    if numeric and _wide(values, 8):
        axes.set_xscale("log")
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif numeric and min(values) == 0 and _wide(values[1:], 8):
        axes.set_xscale("symlog", linthresh=values[1])
    if not numeric or len(values) <= _MOST_TICKS:
        step = -(-len(values) // _MOST_NAMES)
        ticks = [short(shown(v) or "none") for v in values[::step]]
        axes.set_xticks(places[::step], ticks, parse_math=False)
    axes.set_xlabel(label(x), parse_math=False)
    axes.set_ylabel(label(ys[0]), parse_math=False)
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        for text in axes.legend(handles, names, fontsize=9, handlelength=3).get_texts():
            text.set_parse_math(False)
    return axes


def _legend(key: str, value: Any) -> str:
    return f"{label(key)}: {short(shown(value) or 'none')}"


def _wide(values: Sequence[float], ratio: float) -> bool:
    return bool(values) and min(values) > 0 and max(values) >= ratio * min(values)
