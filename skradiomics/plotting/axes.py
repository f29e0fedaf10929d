"""The look that all plots share."""

import textwrap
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


def wrapped(name: Any, width: int, most_lines: int = 2) -> str:
    """A name on a few lines. Of a longer one the middle is left out, since names mostly differ at their ends."""
    text, room = str(name), width * most_lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    lines = textwrap.wrap(text, width)
    if len(lines) > most_lines:
        lines = [text[start : start + width] for start in range(0, len(text), width)]
    return plain("\n".join(lines))
