"""ComBat harmonisation of features from several sites."""

import copy
import warnings
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from skradiomics._sklearn import StrOptions, check_feature_names_in, fit_context
from skradiomics._typing import Array

_MOST_CLASSES = 10
"""A column with more values is a measurement, which is most unlikely to sort the classes apart by chance."""
FEWEST_TO_ADOPT = 5


def shrink_site_effects(scores: Array) -> tuple[Array, Array]:
    """One site's shift and variance in each standardised feature, drawn toward those of all features.

    These are the parametric empirical Bayes estimates of Johnson et al. (2007): a normal prior on
    shifts and an inverse gamma prior on variances, both matched by moments.
    """
    n, observed_shift, observed_variance = len(scores), scores.mean(axis=0), scores.var(axis=0, ddof=1)
    if scores.shape[1] < 2 or observed_variance.var() < 1e-20:  # Nothing to estimate a prior from.
        return observed_shift, np.where(observed_variance > 0, observed_variance, 1)
    prior_shift, prior_spread = observed_shift.mean(), observed_shift.var(ddof=1)
    prior_shape = 2 + observed_variance.mean() ** 2 / observed_variance.var(ddof=1)
    prior_scale = observed_variance.mean() * (prior_shape - 1)

    variance = np.maximum(observed_variance, 1e-12)
    for _ in range(1000):
        shift = (n * prior_spread * observed_shift + variance * prior_shift) / (n * prior_spread + variance)
        squares = (n - 1) * observed_variance + n * (observed_shift - shift) ** 2
        previous, variance = variance, (prior_scale + squares / 2) / (n / 2 + prior_shape - 1)
        if np.allclose(variance, previous, rtol=1e-12, atol=0):
            break
    return shift, variance


class ComBatHarmonizer(TransformerMixin, BaseEstimator):
    """Remove each site's shift and scale from every feature, with parametric ComBat.

    The site is a column of X, so it follows its rows through every fold. Effects are learned from
    the training rows alone, never from ``y``. The output has the harmonised features only, without
    the site and the covariates. Constant columns pass through.

    Parameters
    ----------
    site : str, int or None, default="site"
        The column's name or position. ``None`` is one site, which changes nothing, with a warning.
    covariates : str, int or list of those, optional
        Columns whose effect is to be kept, such as age. Text is taken as categories. The outcome,
        or a recoding of it, is refused: it would be written into the features of held-out patients.
    reference : optional
        A site that stays as it is, and to which the others are matched. By default all move to their pooled mean.
    unseen : {"error", "adopt"}, default="error"
        What ``transform`` does with a site that it does not know. ``"adopt"`` estimates its effects as
        :meth:`adopt` does, from its rows in that call, and forgets them. Use it to evaluate on held-out sites.

    Attributes
    ----------
    sites_ : ndarray of shape (n_sites,)
    shifts_, scales_ : ndarray of shape (n_sites, n_features)
        What is subtracted from each site's residuals, and what they are then divided by.

    Examples
    --------
    >>> X = pd.DataFrame({"site": ["a", "a", "b", "b"], "energy": [1.0, 3, 11, 13]})
    >>> ComBatHarmonizer().fit_transform(X).round(1).ravel().tolist()
    [6.3, 7.7, 6.3, 7.7]
    """

    _parameter_constraints = {
        "site": [str, Integral, None],
        "covariates": [str, Integral, "array-like", None],
        "reference": "no_validation",
        "unseen": [StrOptions({"error", "adopt"})],
    }

    def __init__(
        self, site: str | int | None = "site", covariates: Any = None, reference: Any = None, *, unseen: str = "error"
    ) -> None:
        self.site = site
        self.covariates = covariates
        self.reference = reference
        self.unseen = unseen

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate each site's effects.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
        y : array-like of shape (n_samples,), optional
            Only used to refuse a covariate that is the outcome.
        """
        features, sites, covariates = self._read(X, reset=True)
        if y is not None and len(self._extras) > 1:
            _refuse_outcome(pd.DataFrame(X).iloc[:, self._extras[1:]].infer_objects(), y)
        self.sites_, counts = np.unique(sites, return_counts=True)
        known = self.sites_.tolist()
        if self.reference is not None and self.reference not in known:
            raise ValueError(f"The reference site {self.reference!r} is not among the training rows' sites: {known}.")
        self.shifts_ = np.zeros((len(known), features.shape[1]))
        self.scales_ = np.ones_like(self.shifts_)
        self._mean, self._slopes = np.zeros(features.shape[1]), np.zeros((covariates.shape[1], features.shape[1]))
        if len(known) == 1 and self.unseen == "error":
            warnings.warn("ComBatHarmonizer has one site, so it changes nothing. Give site= a column.", stacklevel=3)
            return self
        if counts.min() < 2:
            raise ValueError(
                f"The site {known[counts.argmin()]!r} has 1 training row in this fit. Merge it or drop it."
            )

        members = sites[:, None] == self.sites_
        design = np.column_stack([members, covariates])
        coefficients, _, rank, _ = np.linalg.lstsq(design, features)
        if rank < design.shape[1]:
            raise ValueError("The covariates cannot be told apart from the sites or from each other. Leave one out.")
        # The anchor's rows give the mean and the variance to which all are brought.
        anchor = np.ones(len(sites), dtype=bool) if self.reference is None else sites == self.reference
        self._slopes, self._mean = coefficients[len(known) :], members[anchor].mean(axis=0) @ coefficients[: len(known)]
        spread = np.sqrt(np.mean((features - design @ coefficients)[anchor] ** 2, axis=0))
        self._spread = spread * (spread > 1e-10 * np.abs(features).max(axis=0))
        self._is_constant = np.ptp(features, axis=0) == 0
        residuals = features - self._mean - covariates @ self._slopes
        for index, site in enumerate(known):
            if site != self.reference and len(known) > 1:
                self.shifts_[index], self.scales_[index] = self._effects(residuals[members[:, index]])
        return self

    def _effects(self, residuals: Array) -> tuple[Array, Array]:
        """One site's shift and scale."""
        varies = self._spread > 0
        shifts, scales = residuals.mean(axis=0) * ~self._is_constant, np.ones(len(varies))
        shift, variance = shrink_site_effects(residuals[:, varies] / self._spread[varies])
        shifts[varies], scales[varies] = shift * self._spread[varies], np.sqrt(variance)
        return shifts, scales

    def adopt(self, X: Any) -> Self:
        """Learn the effects of X's new sites from their own features, and change nothing for the known sites.

        No outcome is needed. A new site's patients must be a mix like the training patients', and at least
        five: if it has more of one outcome, that difference is taken for the site's and removed.
        """
        check_is_fitted(self)
        features, sites, covariates = self._read(X, reset=False)
        residuals = features - self._mean - covariates @ self._slopes
        new = pd.Series(sites[pd.Index(self.sites_).get_indexer(sites) < 0]).value_counts(sort=False)
        if not hasattr(self, "_spread"):
            raise ValueError('To match a new site to its training rows, fit this harmonizer with unseen="adopt".')
        if (new < FEWEST_TO_ADOPT).any():
            raise ValueError(
                f"The new site {new.index.tolist()[new.argmin()]!r} has {new.min()} rows, and adopting it needs "
                f"{FEWEST_TO_ADOPT}. Call adopt once with more of its patients."
            )
        for site in new.index:
            shifts, scales = self._effects(residuals[sites == site])
            self.sites_ = np.append(self.sites_.astype(object), site)
            self.shifts_, self.scales_ = np.vstack([self.shifts_, shifts]), np.vstack([self.scales_, scales])
        return self

    def transform(self, X: Any) -> Array:
        """Harmonise the features."""
        check_is_fitted(self)
        features, sites, covariates = self._read(X, reset=False)
        is_new = pd.Index(self.sites_).get_indexer(sites) < 0
        if is_new.any() and self.unseen == "error":
            raise ValueError(
                f"The site {sites[is_new].tolist()[0]!r} was not among the training rows' sites, "
                f'{self.sites_.tolist()}, so its effects are unknown. Call adopt on its rows, or set unseen="adopt".'
            )
        known = copy.copy(self).adopt(X) if is_new.any() else self
        index = pd.Index(known.sites_).get_indexer(sites)
        residuals = features - self._mean - covariates @ self._slopes
        return features + ((residuals - known.shifts_[index]) / known.scales_[index] - residuals)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The input's names, without the site and the covariates."""
        check_is_fitted(self)
        return np.delete(check_feature_names_in(self, input_features), self._extras)

    def _read(self, X: Any, reset: bool) -> tuple[Array, Array, Array]:
        """The features, the sites, and the covariates as numbers."""
        if self.site is None:
            self._extras: list[int] = []
            features = validate_data(self, X, reset=reset, dtype=np.float64)
            return features, np.zeros(len(features)), features[:, :0]
        table = (
            X if isinstance(X, pd.DataFrame) else pd.DataFrame(check_array(X, dtype=object, ensure_all_finite=False))
        )
        validate_data(self, table, reset=reset, skip_check_array=True)
        if reset:
            covariates = [self.covariates] if isinstance(self.covariates, str | Integral) else self.covariates
            self._extras = [
                _position(table, column) for column in [self.site, *(() if covariates is None else covariates)]
            ]
        extras = table.iloc[:, self._extras].infer_objects()
        if (missing := extras.isna()).any(axis=None):
            raise ValueError(
                f"The column {missing.any().idxmax()!r} is empty for patient {missing.any(axis=1).idxmax()}."
            )

        numbers = extras.iloc[:, 1:].select_dtypes(["number", "bool"])
        categories = extras.iloc[:, 1:].drop(columns=numbers.columns).to_numpy(dtype=object)
        if reset:
            encoder = OneHotEncoder(drop="first", sparse_output=False).set_output(transform="default")
            self._encoder = encoder.fit(categories) if categories.size else None
        encoded = [self._encoder.transform(categories)] if self._encoder else []
        features = check_array(table.iloc[:, np.delete(np.arange(table.shape[1]), self._extras)], dtype=np.float64)
        return features, extras.iloc[:, 0].to_numpy(), np.column_stack([numbers.to_numpy(dtype=float), *encoded])


def _refuse_outcome(covariates: pd.DataFrame, y: Any) -> None:
    for _, outcome in pd.DataFrame(np.asarray(y)).infer_objects().items():  # Survival has two fields.
        for name, covariate in covariates.items():
            if is_recoding(covariate.reset_index(drop=True), outcome):
                raise ValueError(
                    f"The covariate {name!r} is the outcome, or a recoding of it. ComBat would write it into the "
                    "features of held-out patients, so that even noise predicts it. Leave it out of covariates."
                )


def is_recoding(first: pd.Series, second: pd.Series) -> bool:
    """Whether one is the other renamed, merged into fewer classes, cut at thresholds or rescaled."""
    coarse, fine = sorted([first, second], key=pd.Series.nunique)
    n_coarse, n_fine, n_rows = coarse.nunique(), fine.nunique(), len(fine)
    if n_coarse < 2 or coarse.groupby(fine).nunique().max() > 1:
        return False
    # So the finer one determines the coarser. Any column of measurements does, as its values hardly repeat.
    if n_fine <= min(_MOST_CLASSES, n_rows / 2 if n_fine == n_coarse else n_rows / 4):
        return True
    if n_fine <= _MOST_CLASSES or not is_numeric_dtype(fine):
        return False
    in_order = coarse.groupby(fine).first()
    if n_coarse > _MOST_CLASSES:
        return bool(in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing)
    n_stretches = np.count_nonzero(in_order != in_order.shift())
    return bool(n_stretches == n_coarse and in_order.value_counts().min() > 2)


def _position(table: pd.DataFrame, column: Any) -> int:
    if isinstance(column, Integral) and -table.shape[1] <= column < table.shape[1]:
        return int(column)
    if isinstance(column, str) and column in table:
        return table.columns.get_loc(column)
    similar = [name for name in table if str(name).endswith(f"__{column}")]
    advice = (
        f"Did you mean {similar[0]!r}?"
        if similar
        else 'Pass it along with the features, under set_output(transform="pandas").'
    )
    raise ValueError(f"X has no column {column!r}. {advice}")
