"""The files that make up a row of a cohort table."""

from typing import NamedTuple

from skradiomics.cohort.inventory import Item


class Pair(NamedTuple):
    image: Item
    mask: Item | None


Row = dict[str, Pair]
"""A patient's scans by column."""
