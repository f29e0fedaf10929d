"""A forest plot of models or of sites."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skradiomics.plotting.axes import BLUE, GREY, prepare, wrapped


def plot_intervals(names: Sequence[str], estimates: Any, measure: str, chance: float, *, ax: Any = None) -> Any:
    """A row for each name, whose estimate is a value with the ends of its interval. The first stands out."""
    ax = prepare(ax, xlabel=measure, ylim=(len(names) - 0.5, -0.5))
    ax.set_yticks(range(len(names)), [wrapped(name, 44) for name in names])
    ax.axvline(chance, linestyle=":", color=GREY, linewidth=1)
    for row, (value, low, high) in enumerate(np.asarray(estimates, dtype=float)):
        color = GREY if row else BLUE
        ax.plot([low, high], [row, row], color=color, linewidth=2)
        ax.plot(value, row, "o", color=color)
    ax.grid(axis="x", alpha=0.25)
    return ax
