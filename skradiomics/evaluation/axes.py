"""The look that all plots share."""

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
