"""The diagram of who was analysed."""

from collections.abc import Sequence
from typing import Any

from skradiomics.plotting.axes import BLUE, GREY, prepare, wrapped


def plot_flow(listed: str, excluded: Sequence[str], analyzed: Sequence[str], *, ax: Any = None) -> Any:
    """From those who were listed, past the reasons for which some left, to each cohort that was analysed."""
    ax = prepare(ax, xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()

    def box(text: str, place: tuple[float, float], color: str = BLUE, **style: Any) -> Any:
        frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": color}
        return ax.text(*place, text, bbox=frame, **{"ha": "center", "va": "center", **style})

    def arrow(start: Any, end: Any, **style: Any) -> None:
        ax.annotate("", end, start, arrowprops={"arrowstyle": "->", "color": GREY, "shrinkA": 0, **style}, zorder=0)

    stem = 0.36
    box(listed, (stem, 0.9))
    if excluded:
        box("\n".join(wrapped(line, 48, 1) for line in excluded), (stem + 0.1, 0.6), GREY, ha="left", size="small")
        arrow((stem, 0.6), (stem + 0.088, 0.6))
    ax.plot([stem, stem], [0.9, 0.33], color=GREY, linewidth=1, zorder=0)
    for number, text in enumerate(analyzed):
        across = stem + 0.4 * (number - (len(analyzed) - 1) / 2)
        cohort = box(wrapped(text, 28), (across, 0.1))
        ax.plot([stem, across], [0.33, 0.33], color=GREY, linewidth=1, zorder=0)
        arrow((across, 0.33), (across, 0.1), patchB=cohort.get_bbox_patch())
    return ax
