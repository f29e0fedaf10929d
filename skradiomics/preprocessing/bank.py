"""Several filters side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from sklearn.pipeline import Pipeline, make_pipeline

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
        have its own ``Quantizer``. A grid search reaches a filter's parameters through the name that
        ``make_pipeline`` would give it, as in ``"filterbank__laplacianofgaussian__sigma"``.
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, also each filter and its parameters, under the name that ``make_pipeline`` would give it."""
        parameters = super().get_params(deep=False)
        for name, step in self._named_filters().items() if deep else ():
            parameters[name] = step
            parameters |= {f"{name}__{key}": value for key, value in step.get_params().items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set the bank's parameters or its filters', or replace a filter by its name."""
        self.filters = parameters.pop("filters", self.filters)
        named = self._named_filters()
        if named.keys() & parameters.keys():
            named = {name: parameters.pop(name, step) for name, step in named.items()}
            self.filters = list(named.values())
        for key in list(parameters):  # By the names that they had, since replacing one filter may rename another.
            name, _, own = key.partition("__")
            if name in named:
                named[name].set_params(**{own: parameters.pop(key)})
        return super().set_params(**parameters)

    def _named_filters(self) -> dict[str, Any]:
        """Empty if they are not estimators, which ``fit`` reports."""
        are_steps = isinstance(self.filters, list | tuple) and all(hasattr(step, "get_params") for step in self.filters)
        return dict(make_pipeline(*self.filters).steps) if are_steps else {}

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
