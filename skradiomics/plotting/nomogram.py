"""A nomogram: a linear model as rulers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from skradiomics._typing import Array
from skradiomics.plotting.axes import BLUE, prepare, wrapped

_WIDTH_OF_A_LETTER = 1.35
"""In points of the ruler of 100, at the size of the report's figure."""
_ABOVE = -1
_BELOW = 1
"""The sides of a ruler, on an axis that points down."""


class Ruler(NamedTuple):
    """One line of a nomogram."""

    name: str
    marks: list[str]
    values: Array
    """For each mark: what it adds to the model's sum, or on the ruler of a result, the sum that gives it."""


def round_marks(low: float, high: float, most: int = 8) -> Array:
    """Round numbers that cover a range."""
    return np.asarray(MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high))


def plot_nomogram(
    intercept: float, terms: Sequence[Ruler], results: Sequence[Ruler], *, ax: Axes | None = None
) -> Axes:
    """Each term's mark is read off the top ruler as points, and their total leads down to the results."""
    # The widest term spans 100 points, and each term's lowest mark is at 0.
    per_point = max(np.ptp(term.values) for term in terms) / 100
    lowest = intercept + sum(term.values.min() for term in terms)
    totals = round_marks(0, sum(np.ptp(term.values) for term in terms) / per_point, most=10)
    to_width = 100 / totals[-1]

    points = np.arange(0, 101, 10)
    rulers = [Ruler("Points", [f"{point}" for point in points], points)]
    rulers += [term._replace(values=(term.values - term.values.min()) / per_point) for term in terms]
    rulers.append(Ruler("Total points", [f"{total:g}" for total in totals], totals * to_width))
    for result in results:
        places = (result.values - lowest) / per_point * to_width
        within = np.flatnonzero((places >= 0) & (places <= 100))
        rulers.append(Ruler(result.name, [result.marks[mark] for mark in within], places[within]))

    ax = prepare(ax, xlim=(-6, 106), ylim=(len(rulers) - 0.4, -0.6), xticks=[])
    ax.set_yticks(range(len(rulers)), [wrapped(ruler.name, width=37, most_lines=3) for ruler in rulers])
    ax.tick_params(length=0, labelsize="small")
    ax.spines[:].set_visible(False)
    for row, ruler in enumerate(rulers):
        is_result = row >= len(rulers) - len(results)
        _draw_ruler(ax, row, ruler, BLUE if is_result else "black")
    return ax


def _draw_ruler(ax: Axes, row: int, ruler: Ruler, color: str) -> None:
    """Draw a line with its marks, whose text goes above it, or below if there is no room, or else is left out."""
    if not len(ruler.values):
        return
    ax.plot([ruler.values.min(), ruler.values.max()], [row, row], color=color, linewidth=1)
    free_from = {_ABOVE: -np.inf, _BELOW: -np.inf}
    for mark in np.argsort(ruler.values):
        place = ruler.values[mark]
        text = wrapped(ruler.marks[mark], width=24, most_lines=1)
        reach = _WIDTH_OF_A_LETTER * (len(text) + 1) / 2
        free_sides = [side for side, start in free_from.items() if place - reach >= start]
        side = free_sides[0] if free_sides else _ABOVE
        ax.plot([place, place], [row, row + 0.08 * side], color=color, linewidth=1)
        if free_sides:
            anchor = "bottom" if side == _ABOVE else "top"
            ax.text(place, row + 0.11 * side, text, ha="center", va=anchor, size=8, color=color)
            free_from[side] = place + reach
