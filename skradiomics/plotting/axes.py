"""The look that all plots share."""

import base64
import io
from collections.abc import Callable
from typing import Any

BLUE = "#1b5e9b"
GREY = "#7a828a"


def prepare(ax: Any, **settings: Any) -> Any:
    """The given axes or new ones, with their labels and limits."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(4.8, 4.2), layout="constrained")
    ax.set(**settings)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(name: Any) -> str:
    """A user's name for something, which matplotlib must not take for a formula."""
    return str(name).replace("$", r"\$")


def as_data_url(
    plot: Callable[..., Any], *arguments: Any, size: tuple[float, float] = (4.8, 4), panels: int = 1, **options: Any
) -> str:
    """A plot as a PNG that a page can hold, drawn without pyplot and so without a window."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    plot(*arguments, ax=figure.subplots(1, panels), **options)
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130)
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
