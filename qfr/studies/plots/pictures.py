"""A figure of grey pictures in rows, with captions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from qfr.errors import InputError
from qfr.studies.plots.figures import axes_or_new, short

# Six leave each caption legible across a page.
PICTURES_ACROSS = 6
# Each picture fits a square of side 1. These steps leave a gap, and room below for a caption.
_STEP_ACROSS, _STEP_DOWN = 1.08, 1.3


def plot_pictures(
    pictures: Sequence[np.ndarray], captions: Sequence[Any] = (), axes: Axes | None = None
) -> Axes:
    """Draw pictures six to a row, each from its own darkest to its own brightest.

    Args:
        pictures: Grey pictures of any sizes.
        captions: A text for each.
        axes: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> len(plot_pictures([[[0, 1], [1, 0]]] * 2, ["before", "after"]).images)
        2
    """
    if len(pictures) == 0:
        raise InputError("there are no pictures to draw")
    columns, rows = min(len(pictures), PICTURES_ACROSS), math.ceil(len(pictures) / PICTURES_ACROSS)
    side = min(2.4, 9 / columns)  # inches
    axes = axes_or_new(axes, (side * columns, 1.2 * side * rows))
    for index, picture in enumerate(pictures):
        row, column = divmod(index, PICTURES_ACROSS)
        left, top = column * _STEP_ACROSS, row * _STEP_DOWN
        height, width = np.divide(np.shape(picture), max(np.shape(picture)))
        # It is centred in its square, and stands on the square's lower edge.
        box = left + (1 - width) / 2, left + (1 + width) / 2, top + 1, top + 1 - height
        axes.imshow(picture, cmap="gray", extent=box)
        if index < len(captions):
            text = short(captions[index], 20 if columns > 4 else 30)
            axes.text(left + 0.5, top + 1.04, text, ha="center", va="top", size=9, parse_math=False)
    axes.set(xlim=(0, (columns - 1) * _STEP_ACROSS + 1), ylim=(rows * _STEP_DOWN - 0.1, 0))
    axes.set_axis_off()
    return axes
