"""A forest plot of models or of sites."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from skradiomics.metrics.design import Estimate
from skradiomics.plotting.axes import BLUE, GRAY, prepare, wrapped


def plot_intervals(
    names: Sequence[str], estimates: Sequence[Estimate], measure: str, chance: float, *, ax: Axes | None = None
) -> Axes:
    """Draw each name's estimate and its interval in a row. The first stands out."""
    ax = prepare(ax, xlabel=measure, ylim=(len(names) - 0.5, -0.5))
    ax.set_yticks(range(len(names)), [wrapped(name, width=44) for name in names])
    ax.axvline(chance, linestyle=":", color=GRAY, linewidth=1)
    for row, estimate in enumerate(estimates):
        color = BLUE if row == 0 else GRAY
        ax.plot([estimate.low, estimate.high], [row, row], color=color, linewidth=2)
        ax.plot(estimate.value, row, "o", color=color)
    ax.grid(axis="x", alpha=0.25)
    return ax
