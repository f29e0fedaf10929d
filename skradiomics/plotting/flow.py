"""The diagram of who was analysed."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.text import Text

from skradiomics.plotting.axes import BLUE, GRAY, prepare, wrapped

Point = tuple[float, float]

# Places, as shares of the axes' width and height.
_STEM = 0.36
_LISTED = 0.9
_EXCLUDED = 0.6
_FORK = 0.33
_ANALYZED = 0.1


def plot_flow(listed: str, excluded: Sequence[str], analyzed: Sequence[str], *, ax: Axes | None = None) -> Axes:
    """Draw the way from those who were listed, past the reasons for which some left, to each analysed cohort."""
    ax = prepare(ax, xlim=(0, 1), ylim=(0, 1))
    ax.set_axis_off()
    _box(ax, listed, (_STEM, _LISTED))
    if excluded:
        reasons = "\n".join(wrapped(line, width=48, most_lines=1) for line in excluded)
        _box(ax, reasons, (_STEM + 0.1, _EXCLUDED), color=GRAY, align="left", size="small")
        _arrow(ax, (_STEM, _EXCLUDED), (_STEM + 0.088, _EXCLUDED))
    ax.plot([_STEM, _STEM], [_LISTED, _FORK], color=GRAY, linewidth=1, zorder=0)
    for number, text in enumerate(analyzed):
        across = _STEM + 0.4 * (number - (len(analyzed) - 1) / 2)
        cohort = _box(ax, wrapped(text, width=28), (across, _ANALYZED))
        ax.plot([_STEM, across], [_FORK, _FORK], color=GRAY, linewidth=1, zorder=0)
        _arrow(ax, (across, _FORK), (across, _ANALYZED), stop_at=cohort)
    return ax


def _box(ax: Axes, text: str, place: Point, color: str = BLUE, align: str = "center", size: str = "medium") -> Text:
    frame = {"boxstyle": "round,pad=0.5", "facecolor": "white", "edgecolor": color}
    return ax.text(*place, text, bbox=frame, ha=align, va="center", size=size)


def _arrow(ax: Axes, start: Point, end: Point, stop_at: Text | None = None) -> None:
    style = {"arrowstyle": "->", "color": GRAY, "shrinkA": 0}
    if stop_at is not None:
        style["patchB"] = stop_at.get_bbox_patch()
    ax.annotate("", xy=end, xytext=start, arrowprops=style, zorder=0)
