"""Figures of recognition."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from qfr.studies.plots.figures import axes_or_new, short

if TYPE_CHECKING:
    from qfr.faces import Evaluation, Identification

_MOST_PEOPLE, _MOST_PROBES = 12, 24


def plot_divergences(identification: "Identification", axes: Axes | None = None) -> Axes:
    """Draw the first probes against the people nearest to them, each one's smallest in bold."""
    axes, table = axes_or_new(axes), identification.divergences[:_MOST_PROBES]
    ranks = table.argsort(axis=1).argsort(axis=1).min(axis=0)
    count = max(_MOST_PEOPLE, int(np.sum(ranks == 0)))
    people = np.sort(np.argsort(ranks, kind="stable")[:count])
    table = table[:, people]
    image = axes.imshow(table, cmap="viridis_r", vmin=0, aspect="auto")
    for (row, column), value in np.ndenumerate(table):
        axes.text(
            column,
            row,
            f"{value:.1f}",
            ha="center",
            va="center",
            size=10 if len(people) <= 8 else 8 if len(people) <= _MOST_PEOPLE else 6,
            color="black" if value < table.max() / 2 else "white",
            weight="bold" if value == table[row].min() else "normal",
        )
    names = [short(name) for name in identification.classes[people]]
    slant: dict[str, Any] = {"rotation": 35, "ha": "right"} if max(map(len, names)) > 4 else {}
    axes.set_xticks(range(len(people)), names, parse_math=False, **slant)
    axes.set_yticks(range(len(table)), map(str, range(1, len(table) + 1)))
    axes.set(xlabel="enrolled person", ylabel="probe")
    axes.figure.colorbar(image, ax=axes, label="divergence")
    return axes


def plot_accuracy(evaluation: "Evaluation", axes: Axes | None = None) -> Axes:
    """Draw each method's accuracy. With one split, the standard error is the binomial one."""
    rows = [
        (name, mean, _binomial(mean, evaluation.probes) if stderr is None else stderr)
        for name, (mean, stderr) in evaluation.summary().items()
    ]
    return _accuracies(rows, axes_or_new(axes, (6.4, 2.6)), "method")


def plot_people(evaluation: "Evaluation", axes: Axes | None = None) -> Axes:
    """Draw the recognizer's accuracy on the people whom it missed most."""
    people = sorted(evaluation.people.items(), key=lambda pair: pair[1])[:_MOST_PEOPLE]
    rows = [(name, share, _binomial(share, evaluation.trials[name])) for name, share in people]
    return _accuracies(rows, axes_or_new(axes), "person")


def _accuracies(rows: list[tuple[Any, float, float]], axes: Axes, kind: str) -> Axes:
    names, means, errors = zip(*rows, strict=True)
    places = range(len(rows))
    axes.errorbar(100 * np.array(means), places, xerr=100 * np.array(errors), fmt="ko", capsize=3)
    axes.set_yticks(places, map(short, names), parse_math=False)
    axes.set(xlabel="accuracy (%)", ylabel=kind, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    return axes


def _binomial(share: float, trials: int) -> float:
    return float(np.sqrt(share * (1 - share) / trials))
