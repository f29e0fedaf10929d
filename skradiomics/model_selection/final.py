"""The base of the models that an evaluation fits and hands over."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin, is_classifier
from sklearn.linear_model import Ridge
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted

from skradiomics._sklearn import HasMethods, fit_context, take_rows
from skradiomics._targets import read_numbers
from skradiomics._typing import Array
from skradiomics.model_selection.folds import groups_from_index, split_outcomes
from skradiomics.model_selection.searches import fit_by_patient


class FinalModel(MetaEstimatorMixin, BaseEstimator):
    """Wraps a user's estimator, which it fits with patients kept together."""

    __metadata_request__fit = {"groups": True}
    estimator: Any
    cv: Any

    def _template(self) -> Any:
        return self.estimator

    def _fit_estimator(self, X: Any, y: Array, groups: Any, name: Any) -> tuple[Any, Any]:
        """Returns X and the groups, in a form that rows can be taken from."""
        self.__dict__.pop("study_", None)  # What a study said of the earlier fit.
        self.outcome_name_ = None if name is None else str(name)
        X, _, groups = indexable(X, y, groups)
        groups = groups_from_index(X) if groups is None else groups
        self.estimator_ = fit_by_patient(self._template(), X, y, groups)
        return X, groups

    def _inner_fits(self, model: Any, X: Any, y: Array, groups: Any) -> Iterator[tuple[Any, Array, Array]]:
        """In each inner fold: a fitted copy, its training rows and its held-out rows."""
        for train, test in split_outcomes(self.cv or 5, X, y, is_classifier(self), groups):
            patients = None if groups is None else np.asarray(groups)[train]
            yield fit_by_patient(model, take_rows(X, train), y[train], patients), train, test

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> Array:
        return self.estimator_.feature_names_in_

    def _rows_of(self, X: Any) -> Any:
        """A Series is one patient's row if it holds the model's columns, and else one column."""
        check_is_fitted(self, "estimator_")
        if not isinstance(X, pd.Series):
            return X
        is_row = X.index.isin(getattr(self, "feature_names_in_", ())).any()
        return pd.DataFrame([X] if is_row else X)

    def _marked(self, table: pd.DataFrame, X: Any) -> pd.DataFrame:
        """A study's model also says in which views a patient is unlike those that it was trained on."""
        record = getattr(self, "study_", None)
        return table.assign(unusual=record.training_range.unusual(X)) if record else table

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inner = get_tags(self._template()).input_tags
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


def index_of(X: Any) -> pd.Index | None:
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

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    def _template(self) -> Any:
        return Ridge() if self.estimator is None else self.estimator

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, groups: Any = None) -> "RegressionModel":
        """Fit the estimator. ``groups`` are as in :meth:`CalibratedModel.fit`."""
        self._fit_estimator(X, read_numbers(self, y), groups, getattr(y, "name", None))
        return self

    def predict(self, X: Any) -> Array:
        """The predicted values. X may be one patient's row."""
        X = self._rows_of(X)
        return np.ravel(self.estimator_.predict(X))

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The column ``predicted``, under X's index."""
        X = self._rows_of(X)
        return self._marked(pd.DataFrame({"predicted": self.predict(X)}, index_of(X)), X)
