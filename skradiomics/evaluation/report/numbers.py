"""Numbers as a paper prints them."""

import numpy as np
import pandas as pd

from skradiomics._typing import Array

NOTHING = "–"


def score(value: float) -> str:
    return NOTHING if pd.isna(value) else f"{value:z.2f}".replace("-", "−")


def measurement(value: float) -> str:
    """Three significant digits, or all of a larger number's whole ones."""
    text = f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:z.3g}"
    return text.replace("-", "−")


def percent(share: float) -> str:
    return NOTHING if pd.isna(share) else f"{100 * share:.0f}%"


def interval(value: float, low: float, high: float) -> str:
    return score(value) if pd.isna(low) else f"{score(value)} ({score(low)} to {score(high)})"


def estimate(row: pd.Series, value: str = "value") -> str:
    """The interval in a row that has ``low``, ``high`` and the named value."""
    return interval(row[value], row["low"], row["high"])


def pvalue(value: float) -> str:
    if pd.isna(value):
        return NOTHING
    return "< 0.001" if value < 1e-3 else f"{value:.3f}"


def quartiles(values: Array) -> str:
    if not len(values):
        return NOTHING
    median, low, high = map(measurement, np.percentile(values, [50, 25, 75]))
    return f"{median} ({low} to {high})"


def share_of(n: int, total: int) -> str:
    return f"{n:,} ({percent(n / total)})" if total else NOTHING
