"""The base of the models that an evaluation fits and hands over."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, is_classifier
from sklearn.linear_model import Ridge
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import HasMethods, fit_context, take_rows
from skradiomics._targets import read_numbers
from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.model_selection.folds import groups_from_index, split_outcomes
from skradiomics.model_selection.searches import fit_by_patient


class InnerFit(NamedTuple):
    """A copy of a model that was fitted in one inner fold."""

    fitted: Estimator
    train: Array
    test: Array


class FinalModel(MetaEstimatorMixin, BaseEstimator):
    """Wraps a user's estimator, which it fits with patients kept together."""

    __metadata_request__fit = {"groups": True}
    estimator: Estimator
    cv: Splitter | None

    def _template(self) -> Estimator:
        """The estimator that is cloned and fitted."""
        return self.estimator

    def _fit_estimator(
        self, X: TableLike, y: Array, groups: ArrayLike | None, name: Hashable
    ) -> tuple[TableLike, ArrayLike | None]:
        """Fit ``estimator_``. Returns X and the groups, in a form that rows can be taken from."""
        self.__dict__.pop("study_", None)  # What a study said of the earlier fit.
        self.outcome_name_ = None if name is None else str(name)
        X, _, groups = indexable(X, y, groups)
        if groups is None:
            groups = groups_from_index(X)
        self.estimator_ = fit_by_patient(self._template(), X, y, groups)
        return X, groups

    def _inner_fits(self, model: Estimator, X: TableLike, y: Array, groups: ArrayLike | None) -> Iterator[InnerFit]:
        for train, test in split_outcomes(self.cv or 5, X, y, is_classifier(self), groups):
            patients = None if groups is None else np.asarray(groups)[train]
            fitted = fit_by_patient(model, take_rows(X, train), y[train], patients)
            yield InnerFit(fitted, train, test)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def _rows_of(self, X: TableLike) -> TableLike:
        """X as rows to predict. A Series is one patient's row if it holds the model's columns, and else one column."""
        check_is_fitted(self, "estimator_")
        if not isinstance(X, pd.Series):
            return X
        is_row = X.index.isin(getattr(self, "feature_names_in_", ())).any()
        return pd.DataFrame([X] if is_row else X)

    def _marked(self, table: pd.DataFrame, X: TableLike) -> pd.DataFrame:
        """Add, for a study's model, the views in which each patient is unlike those that it was trained on."""
        record = getattr(self, "study_", None)
        if record is None:
            return table
        return table.assign(unusual=record.training_range.unusual(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._template()).input_tags
        tags.input_tags.sparse = inner.sparse
        tags.input_tags.allow_nan = inner.allow_nan
        return tags


def index_of(X: TableLike) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame | pd.Series) else None


class RegressionModel(RegressorMixin, FinalModel):
    """Fit a regressor so that any search in it keeps patients together. :func:`evaluate` returns one.

    Parameters
    ----------
    estimator : regressor, optional
        A pipeline or a search, for example. ``Ridge()`` by default.

    Attributes
    ----------
    estimator_ : regressor
    outcome_name_ : str or None
    """

    _parameter_constraints = {"estimator": [HasMethods(["fit", "predict"]), None]}
    cv = None

    def __init__(self, estimator: Estimator | None = None) -> None:
        self.estimator = estimator

    def _template(self) -> Estimator:
        return Ridge() if self.estimator is None else self.estimator

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: TableLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator. ``groups`` are as in :meth:`CalibratedModel.fit`."""
        self._fit_estimator(X, read_numbers(self, y), groups, name=getattr(y, "name", None))
        return self

    def predict(self, X: TableLike) -> Array:
        """The predicted values. X may be one patient's row."""
        X = self._rows_of(X)
        return np.ravel(self.estimator_.predict(X))

    def predict_table(self, X: TableLike) -> pd.DataFrame:
        """The column ``predicted``, under X's index."""
        X = self._rows_of(X)
        return self._marked(pd.DataFrame({"predicted": self.predict(X)}, index_of(X)), X)
