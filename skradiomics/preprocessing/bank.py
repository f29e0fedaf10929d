"""Several filters side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from skradiomics._sklearn import validate_parameter_constraints
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.scan.recipe import Branch, Keep, Recipe, Stage
from skradiomics.scan.step import ImageStep
from skradiomics.scan.table import Column


class FilterBank(ImageStep):
    """Fan out over several image steps, beside the unfiltered image.

    One extractor after it computes the features of all variants, and reads each scan once.
    ``describe_features()`` then has a ``filter`` column.

    Parameters
    ----------
    filters : list of image steps
        Each may fan out itself. A ``Pipeline`` of image steps counts as one, which lets a filter
        have its own ``Quantizer``.
    original : bool, default=True
        Keep the unfiltered image, as the first variant.

    Examples
    --------
    >>> import numpy as np
    >>> from skradiomics import GradientMagnitude, IntensityTransform, Scan
    >>> bank = FilterBank([GradientMagnitude(), IntensityTransform(["square", "logarithm"])])
    >>> bank.fit([Scan(np.ones((4, 4, 4)))]).get_feature_names_out().tolist()
    ['x0_original', 'x0_gradient', 'x0_square', 'x0_logarithm']
    """

    _parameter_constraints = {"filters": [list, tuple], "original": ["boolean"]}

    def __init__(self, filters: Sequence[Any] = (), original: bool = True) -> None:
        self.filters = filters
        self.original = original

    def _branches(self, columns: Sequence[Column], tagged: bool = False) -> list[list[Branch]]:
        validate_parameter_constraints(self._parameter_constraints, self.get_params(deep=False), "FilterBank")
        chains = [[step for _, step in item.steps] if isinstance(item, Pipeline) else [item] for item in self.filters]
        if not all(isinstance(step, ImageStep) for chain in chains for step in chain):
            raise ValueError(f"filters must be image steps, such as [WaveletSubbands()]; got {self.filters!r}.")
        return [self._column_branches(chains, column) for column in columns]

    def _column_branches(self, chains: list[list[ImageStep]], column: Column) -> list[Branch]:
        self._check_order(column.recipe)
        branches: list[Branch] = [(Stage(Keep()),)] if self.original else []
        for chain in chains:
            branches += _follow(chain, column)
        variants = [Recipe(branch).variant for branch in branches]
        if not variants or len(set(variants)) < len(variants):
            raise ValueError(
                f"FilterBank needs one or more variants with different names, and got {variants}. To compare "
                "settings of one step, give it a list: WaveletSubbands(['haar', 'coif1']), for example."
            )
        return [
            (replace(first, settings=(("filter", variant), *first.settings)), *rest)
            for (first, *rest), variant in zip(branches, variants, strict=True)
        ]


def _follow(chain: list[ImageStep], column: Column) -> list[Branch]:
    """The variants that a chain of steps makes of a column, each named after all but its quantizer."""
    branches: list[Branch] = [()]
    for step in chain:
        so_far = [Column(column.sources, column.recipe.then(*branch)) for branch in branches]
        additions = step._branches(so_far, tagged=not isinstance(step, Quantizer))
        branches = [branch + more for branch, added in zip(branches, additions, strict=True) for more in added]
    return branches
