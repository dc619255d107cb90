"""Figures of face recognition: an Identification's divergences, and an Evaluation's curves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm

from qfr.errors import InputError
from qfr.studies.plots.figures import axes_or_new, short

if TYPE_CHECKING:
    from qfr.faces import Evaluation, Identification

# More would make the labels unreadable.
_MAX_PEOPLE, MAX_PROBES = 12, 24


def plot_divergences(identification: Identification, axes: Axes | None = None) -> Axes:
    """Draw the first probes against the people nearest to them, each one's smallest in bold.

    Args:
        identification: What `FaceRecognizer.identify` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from skimage.data import lfw_subset
        >>> twin = qfr.FaceRecognizer(8, classical=True).fit(lfw_subset()[:2], ["Ann", "Bo"])
        >>> found = twin.identify(lfw_subset()[:1])
        >>> plot_divergences(found).get_xlabel()
        'enrolled person'
    """
    axes, table = axes_or_new(axes), identification.divergences[:MAX_PROBES]
    # The people who rank best for any probe are shown. Rank 0, a probe's nearest, always is.
    ranks = table.argsort(axis=1).argsort(axis=1)
    best_ranks = ranks.min(axis=0)
    count = max(_MAX_PEOPLE, int(np.sum(best_ranks == 0)))
    people = np.sort(np.argsort(best_ranks, kind="stable")[:count])
    table = table[:, people]
    image = axes.imshow(table, cmap="viridis_r", vmin=0, aspect="auto")
    for (row, column), value in np.ndenumerate(table):
        axes.text(
            column,
            row,
            f"{value:.1f}" if value < 100 else f"{value:.0f}",
            ha="center",
            va="center",
            size=np.clip(96 / len(people), 6, 10),  # points: smaller where columns are narrow
            color="black" if value < table.max() / 2 else "white",
            weight="bold" if value == table[row].min() else "normal",
        )
    names = [short(name) for name in identification.classes[people]]
    slant: dict[str, Any] = {}
    if max(map(len, names)) > 4:  # level names would overlap
        slant = {"rotation": 35, "ha": "right"}
    axes.set_xticks(range(len(people)), names, parse_math=False, **slant)
    axes.set_yticks(range(len(table)), map(str, range(1, len(table) + 1)))
    axes.set(xlabel="enrolled person", ylabel="probe")
    axes.figure.colorbar(image, ax=axes, label="divergence")
    return axes


def plot_accuracy(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Draw each method's accuracy. With one split, the standard error is the binomial one.

    Args:
        evaluation: What `qfr.faces.evaluate` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> people, twin = datasets.faces(people=3), qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(people.images, people.labels, twin, train=1, photons=1e5)
        >>> plot_accuracy(measured).get_xlabel()
        'accuracy (%)'
    """
    errors = evaluation.standard_errors()
    rows = [(name, mean, errors[name]) for name, (mean, _) in evaluation.summary().items()]
    return _plot_accuracies(rows, axes_or_new(axes, (6.4, 2.6)), "method")


def plot_people(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Draw the recognizer's accuracy on the people whom it missed most.

    Args:
        evaluation: What `qfr.faces.evaluate` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> people, twin = datasets.faces(people=3), qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(people.images, people.labels, twin, train=1, photons=1e5)
        >>> plot_people(measured).get_xlabel()
        'accuracy (%)'
    """
    from qfr.faces.strangers.rates import binomial_error

    people = sorted(evaluation.people.items(), key=lambda pair: pair[1])[:_MAX_PEOPLE]
    rows = [(name, share, binomial_error(share, evaluation.trials[name])) for name, share in people]
    return _plot_accuracies(rows, axes_or_new(axes), "person")


def plot_roc(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Draw the shares of enrolled people and of strangers that each threshold accepts.

    Args:
        evaluation: What `qfr.faces.evaluate` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> people, twin = datasets.faces(people=3), qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(people.images, people.labels, twin, train=1, photons=1e5)
        >>> plot_roc(measured).get_xlabel()
        'strangers accepted (%)'
    """
    axes, curves = axes_or_new(axes), evaluation.curves
    strangers, enrolled = (100 * part for part in curves.roc())
    equal = 100 * curves.equal_error_rate
    axes.plot(strangers, enrolled, "k")
    axes.plot(equal, 100 - equal, "o", color="#d55e00", label="equal error rate")
    axes.set_xscale("symlog", linthresh=1)
    axes.set_xticks([0, 1, 3, 10, 30, 100], ["0", "1", "3", "10", "30", "100"])
    axes.set(xlabel="strangers accepted (%)", ylabel="enrolled people accepted (%)", xlim=(0, 100))
    # The y axis reaches down to the curve at 0.1% of strangers, and well past the equal error rate.
    axes.set_ylim(min(np.interp(0.1, strangers, enrolled), 100 - 2 * equal, 95) - 2, 100.5)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return axes


def plot_ranks(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Draw how often the right person is among the nearest few.

    Args:
        evaluation: What `qfr.faces.evaluate` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> people, twin = datasets.faces(people=3), qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(people.images, people.labels, twin, train=1, photons=1e5)
        >>> plot_ranks(measured).get_xlabel()
        'nearest people'
    """
    axes, shares = axes_or_new(axes), 100 * evaluation.curves.rank_curve()[:10]
    ranks = range(1, len(shares) + 1)
    axes.plot(ranks, shares, "ko-")
    axes.set(xlabel="nearest people", ylabel="right person among them (%)", xticks=ranks)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.grid(alpha=0.3)
    return axes


def plot_confusion(evaluation: Evaluation, axes: Axes | None = None) -> Axes:
    """Draw whom each person's probes were taken for, as shares of those probes.

    Args:
        evaluation: What `qfr.faces.evaluate` returned.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from qfr.studies import datasets
        >>> people, twin = datasets.faces(people=3), qfr.FaceRecognizer(8, classical=True)
        >>> measured = qfr.faces.evaluate(people.images, people.labels, twin, train=1, photons=1e5)
        >>> plot_confusion(measured).get_xlabel()
        'taken for'
    """
    axes = axes_or_new(axes, (7, 6))
    shown, named, counts = evaluation.curves.confusion()
    # People who were always left out as strangers have an empty row and column.
    used = np.flatnonzero(counts.any(axis=0) | counts.any(axis=1))
    shown, named = [shown[at] for at in used], [named[at] for at in used]
    counts = counts[np.ix_(used, used)]
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    # The power law makes rare mistakes visible.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.4, 0, 100), aspect="auto")
    # At most 50 names fit. Stepping back from the end keeps the last, which is the strangers'.
    step = 1 + len(shown) // 50
    ticks = np.arange(len(shown))[::-step]
    style: dict[str, Any] = {"parse_math": False, "size": 9 if len(ticks) <= 20 else 6}
    axes.set_xticks(ticks, [short(named[at]) for at in ticks], rotation=90, **style)
    axes.set_yticks(ticks, [short(shown[at]) for at in ticks], **style)
    axes.set(xlabel="taken for", ylabel="shown")
    axes.figure.colorbar(image, ax=axes, label="share of probes (%)", ticks=[0, 2, 10, 30, 60, 100])
    return axes


def plot_photons(identification: Identification, probe: int = 0, axes: Axes | None = None) -> Axes:
    """Draw how many of one probe's photons tested each person after the vote, with no camera.

    Args:
        identification: What `FaceRecognizer.identify` returned.
        probe: Which of its probes.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> import qfr
        >>> from skimage.data import lfw_subset
        >>> twin = qfr.FaceRecognizer(8, classical=True).fit(lfw_subset()[:2], ["Ann", "Bo"])
        >>> found = twin.identify(lfw_subset()[:1], photons=10_000, camera=False)
        >>> plot_photons(found).get_ylabel()
        'photons'
    """
    if identification.photons is None:
        raise InputError("photons are shared out only with camera=False")
    axes, spent = axes_or_new(axes, (6.4, 2.8)), identification.photons[probe]
    people = np.sort(np.argsort(-spent, kind="stable")[:_MAX_PEOPLE])
    nearest = people == identification.divergences[probe].argmin()
    axes.bar(range(len(people)), spent[people], color=np.where(nearest, "#d55e00", "#999999"))
    names = map(short, identification.classes[people])
    axes.set_xticks(range(len(people)), names, parse_math=False)
    axes.set(xlabel="enrolled person", ylabel="photons")
    axes.yaxis.set_major_formatter("{x:,.0f}")
    return axes


def _plot_accuracies(rows: list[tuple[Any, float, float]], axes: Axes, kind: str) -> Axes:
    """Each row is a name, an accuracy and its standard error. `kind` says what the names are."""
    names, means, errors = zip(*rows, strict=True)
    places = range(len(rows))
    axes.errorbar(100 * np.array(means), places, xerr=100 * np.array(errors), fmt="ko", capsize=3)
    axes.set_yticks(places, map(short, names), parse_math=False)
    axes.set(xlabel="accuracy (%)", ylabel=kind, ylim=(len(rows) - 0.5, -0.5))
    axes.grid(alpha=0.3)
    return axes
