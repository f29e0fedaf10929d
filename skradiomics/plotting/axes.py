"""The look that all plots share."""

import textwrap

from matplotlib.axes import Axes

BLUE = "#1b5e9b"
GRAY = "#7a828a"


def prepare(ax: Axes | None, **settings: object) -> Axes:
    """The given axes or new ones, with their labels and limits."""
    if ax is None:
        import matplotlib.pyplot as plt

        _, ax = plt.subplots(figsize=(4.8, 4.2), layout="constrained")
    ax.set(**settings)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain(name: object) -> str:
    """A user's name for something, which matplotlib must not take for a formula."""
    return str(name).replace("$", r"\$")


def wrapped(name: object, width: int, most_lines: int = 2) -> str:
    """A name on a few lines. Of a longer one the middle is left out, since names mostly differ at their ends."""
    text = str(name)
    room = width * most_lines
    if len(text) > room:
        n_first = room // 2
        n_last = room - n_first - 1
        text = f"{text[:n_first]}…{text[len(text) - n_last :]}"
    lines = textwrap.wrap(text, width)
    if len(lines) > most_lines:  # Breaking between words wastes too much room.
        lines = [text[start : start + width] for start in range(0, len(text), width)]
    return plain("\n".join(lines))
