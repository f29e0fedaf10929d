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

    def __init__(self, filters: Sequence[ImageStep | Pipeline] = (), original: bool = True) -> None:
        self.filters = filters
        self.original = original

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """With ``deep``, also each filter and its parameters, under the name that ``make_pipeline`` would give it."""
        parameters = super().get_params(deep=False)
        if not deep:
            return parameters
        for name, step in self._named_filters().items():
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

    def _named_filters(self) -> dict[str, ImageStep | Pipeline]:
        """The filters by name; none if they are not estimators, which ``fit`` reports."""
        are_steps = isinstance(self.filters, list | tuple) and all(hasattr(step, "get_params") for step in self.filters)
        return dict(make_pipeline(*self.filters).steps) if are_steps else {}

    def _branches(self, columns: Sequence[Column], tagged: bool = False) -> list[list[Branch]]:
        validate_parameter_constraints(self._parameter_constraints, self.get_params(deep=False), "FilterBank")
        chains = [_as_chain(item) for item in self.filters]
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
        return [_with_filter_setting(branch, variant) for branch, variant in zip(branches, variants, strict=True)]


def _as_chain(item: ImageStep | Pipeline) -> list[ImageStep]:
    if isinstance(item, Pipeline):
        return [step for _, step in item.steps]
    return [item]


def _with_filter_setting(branch: Branch, variant: str) -> Branch:
    """Note the variant's name on its first stage, for the ``filter`` column of ``describe_features``."""
    first, *rest = branch
    settings = (("filter", variant), *first.settings)
    return (replace(first, settings=settings), *rest)


def _follow(chain: list[ImageStep], column: Column) -> list[Branch]:
    """The variants that a chain of steps makes of a column, each named after all but its quantizer."""
    branches: list[Branch] = [()]
    for step in chain:
        so_far = [Column(column.sources, column.recipe.then(*branch)) for branch in branches]
        additions = step._branches(so_far, tagged=not isinstance(step, Quantizer))
        longer = []
        for branch, endings in zip(branches, additions, strict=True):
            longer += [branch + ending for ending in endings]
        branches = longer
    return branches
