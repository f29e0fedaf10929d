"""ComBat harmonisation of features from several sites."""

import copy
import warnings
from collections.abc import Hashable, Sequence
from numbers import Integral
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from skradiomics._sklearn import StrOptions, check_feature_names_in, fit_context
from skradiomics._typing import Array, ArrayLike, TableLike

_MOST_CLASSES = 10
"""A column with more values is a measurement, which is most unlikely to sort the classes apart by chance."""
FEWEST_TO_ADOPT = 5
"""The rows of a new site that its effects are estimated from."""
_MOST_ITERATIONS = 1000


class _Rows(NamedTuple):
    """X, taken apart."""

    features: Array
    sites: Array
    covariates: Array
    """As numbers, with a column of 0 and 1 for each category but the first."""


def shrink_site_effects(scores: Array) -> tuple[Array, Array]:
    """One site's shift and variance in each standardised feature, drawn toward those of all features.

    These are the parametric empirical Bayes estimates of Johnson et al. (2007): a normal prior on
    shifts and an inverse gamma prior on variances, both matched by moments.
    """
    n = len(scores)
    observed_shift = scores.mean(axis=0)
    observed_variance = scores.var(axis=0, ddof=1)
    if scores.shape[1] < 2 or observed_variance.var() < 1e-20:  # Nothing to estimate a prior from.
        return observed_shift, np.where(observed_variance > 0, observed_variance, 1)
    prior_shift = observed_shift.mean()
    prior_spread = observed_shift.var(ddof=1)
    prior_shape = 2 + observed_variance.mean() ** 2 / observed_variance.var(ddof=1)
    prior_scale = observed_variance.mean() * (prior_shape - 1)

    # The posterior mean of each depends on the other, so they are updated in turn.
    variance = np.maximum(observed_variance, 1e-12)
    for _ in range(_MOST_ITERATIONS):
        shift = (n * prior_spread * observed_shift + variance * prior_shift) / (n * prior_spread + variance)
        squares = (n - 1) * observed_variance + n * (observed_shift - shift) ** 2
        previous = variance
        variance = (prior_scale + squares / 2) / (n / 2 + prior_shape - 1)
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
        self,
        site: str | int | None = "site",
        covariates: str | int | Sequence[str | int] | Array | None = None,
        reference: Hashable | None = None,
        *,
        unseen: str = "error",
    ) -> None:
        self.site = site
        self.covariates = covariates
        self.reference = reference
        self.unseen = unseen

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Estimate each site's effects.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_samples, n_columns)
        y : array-like of shape (n_samples,), optional
            Only used to refuse a covariate that is the outcome.
        """
        rows = self._read(X, reset=True)
        covariate_columns = self._extras[1:]
        if y is not None and covariate_columns:
            _refuse_outcome(pd.DataFrame(X).iloc[:, covariate_columns].infer_objects(), y)
        self.sites_, counts = np.unique(rows.sites, return_counts=True)
        known = self.sites_.tolist()
        if self.reference is not None and self.reference not in known:
            raise ValueError(f"The reference site {self.reference!r} is not among the training rows' sites: {known}.")

        # These change nothing, and stay for a reference site and for a single one.
        n_features = rows.features.shape[1]
        self.shifts_ = np.zeros((len(known), n_features))
        self.scales_ = np.ones_like(self.shifts_)
        self._mean = np.zeros(n_features)
        self._slopes = np.zeros((rows.covariates.shape[1], n_features))
        if len(known) == 1 and self.unseen == "error":
            warnings.warn("ComBatHarmonizer has one site, so it changes nothing. Give site= a column.", stacklevel=3)
            return self
        if len(rows.sites) == 1:
            raise ValueError("X has 1 sample, and ComBat needs two or more of each site.")
        if counts.min() < 2:
            raise ValueError(
                f"The site {known[counts.argmin()]!r} has 1 training row in this fit. Merge it or drop it."
            )

        is_member = rows.sites[:, None] == self.sites_
        self._fit_common_model(rows, is_member)
        residuals = self._residuals(rows)
        for index, site in enumerate(known):
            if site != self.reference and len(known) > 1:
                self.shifts_[index], self.scales_[index] = self._effects(residuals[is_member[:, index]])
        return self

    def _fit_common_model(self, rows: _Rows, is_member: Array) -> None:
        """Regress each feature on the sites and the covariates, for the mean and the spread that all are brought to."""
        design = np.column_stack([is_member, rows.covariates])
        coefficients, _, rank, _ = np.linalg.lstsq(design, rows.features)
        if rank < design.shape[1]:
            raise ValueError("The covariates cannot be told apart from the sites or from each other. Leave one out.")
        n_sites = len(self.sites_)
        site_means = coefficients[:n_sites]
        self._slopes = coefficients[n_sites:]

        # The anchor is the reference site's rows, or else all rows.
        is_anchor = np.ones(len(design), dtype=bool) if self.reference is None else rows.sites == self.reference
        self._mean = is_member[is_anchor].mean(axis=0) @ site_means
        errors = rows.features - design @ coefficients
        spread = np.sqrt(np.mean(errors[is_anchor] ** 2, axis=0))
        exceeds_rounding = spread > 1e-10 * np.abs(rows.features).max(axis=0)
        self._spread = spread * exceeds_rounding
        self._is_constant = np.ptp(rows.features, axis=0) == 0

    def _residuals(self, rows: _Rows) -> Array:
        """The features less the common mean and the covariates' effects. The sites' effects are still in them."""
        return rows.features - self._mean - rows.covariates @ self._slopes

    def _effects(self, residuals: Array) -> tuple[Array, Array]:
        """One site's shift and scale."""
        # A feature without spread cannot be standardised, so it is only shifted.
        shifts = residuals.mean(axis=0) * ~self._is_constant
        scales = np.ones(len(shifts))
        varies = self._spread > 0
        spread = self._spread[varies]
        shift, variance = shrink_site_effects(residuals[:, varies] / spread)
        shifts[varies] = shift * spread
        scales[varies] = np.sqrt(variance)
        return shifts, scales

    def _site_positions(self, sites: Array) -> Array:
        """Where each row's site is in ``sites_``; −1 for a new one."""
        # Not by get_indexer, which takes True and 1 for different sites.
        positions = {site: position for position, site in enumerate(pd.Index(self.sites_))}
        return np.array([positions.get(site, -1) for site in pd.Index(sites)])

    def adopt(self, X: TableLike) -> Self:
        """Learn the effects of X's new sites from their own features, and change nothing for the known sites.

        No outcome is needed. A new site's patients must be a mix like the training patients', and at least
        five: if it has more of one outcome, that difference is taken for the site's and removed.
        """
        check_is_fitted(self)
        rows = self._read(X, reset=False)
        if not hasattr(self, "_spread"):
            raise ValueError('To match a new site to its training rows, fit this harmonizer with unseen="adopt".')
        is_new = self._site_positions(rows.sites) < 0
        sizes = pd.Series(rows.sites[is_new]).value_counts(sort=False)
        if (sizes < FEWEST_TO_ADOPT).any():
            smallest = sizes.index.tolist()[sizes.argmin()]
            raise ValueError(
                f"The new site {smallest!r} has {sizes.min()} rows, and adopting it needs "
                f"{FEWEST_TO_ADOPT}. Call adopt once with more of its patients."
            )
        residuals = self._residuals(rows)
        for site in sizes.index:
            shifts, scales = self._effects(residuals[rows.sites == site])
            self.sites_ = np.append(self.sites_.astype(object), site)
            self.shifts_ = np.vstack([self.shifts_, shifts])
            self.scales_ = np.vstack([self.scales_, scales])
        return self

    def transform(self, X: TableLike) -> Array:
        """Harmonise the features."""
        check_is_fitted(self)
        rows = self._read(X, reset=False)
        is_new = self._site_positions(rows.sites) < 0
        if is_new.any() and self.unseen == "error":
            raise ValueError(
                f"The site {rows.sites[is_new].tolist()[0]!r} was not among the training rows' sites, "
                f'{self.sites_.tolist()}, so its effects are unknown. Call adopt on its rows, or set unseen="adopt".'
            )
        known = copy.copy(self).adopt(X) if is_new.any() else self
        positions = known._site_positions(rows.sites)
        residuals = self._residuals(rows)
        adjusted = (residuals - known.shifts_[positions]) / known.scales_[positions]
        # Adding the change, and not the mean back, leaves the reference site's values exactly as they were.
        return rows.features + (adjusted - residuals)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The input's names, without the site and the covariates."""
        check_is_fitted(self)
        return np.delete(check_feature_names_in(self, input_features), self._extras)

    def _read(self, X: TableLike, reset: bool) -> _Rows:
        if self.site is None:
            self._extras: list[int] = []  # The positions of the site's column, and then of the covariates'.
            features = validate_data(self, X, reset=reset, dtype=np.float64)
            return _Rows(features, sites=np.zeros(len(features)), covariates=np.empty((len(features), 0)))

        if isinstance(X, pd.DataFrame):
            table = X
        else:
            table = pd.DataFrame(check_array(X, dtype=object, ensure_all_finite=False))
        validate_data(self, table, reset=reset, skip_check_array=True)
        if reset:
            self._extras = [_position(table, column) for column in [self.site, *self._covariate_columns()]]
        extras = table.iloc[:, self._extras].infer_objects()
        is_missing = extras.isna()
        if is_missing.any(axis=None):
            column = is_missing.any().idxmax()
            patient = is_missing.any(axis=1).idxmax()
            raise ValueError(f"The column {column!r} is empty for patient {patient}.")

        covariates = self._encode_covariates(extras.iloc[:, 1:], reset)
        feature_columns = np.delete(np.arange(table.shape[1]), self._extras)
        if not len(feature_columns):
            raise ValueError(
                f"X has only the site and the covariates (n_features={table.shape[1]}). Add the features to harmonise."
            )
        features = check_array(table.iloc[:, feature_columns], dtype=np.float64)
        return _Rows(features, sites=extras.iloc[:, 0].to_numpy(), covariates=covariates)

    def _covariate_columns(self) -> list[object]:
        if self.covariates is None:
            return []
        if isinstance(self.covariates, str | int | Integral):
            return [self.covariates]
        return list(self.covariates)

    def _encode_covariates(self, covariates: pd.DataFrame, reset: bool) -> Array:
        numbers = covariates.select_dtypes(["number", "bool"])
        categories = covariates.drop(columns=numbers.columns).to_numpy(dtype=object)
        if reset:
            # The sites' columns add up to a constant, so a column for every category would be one too many.
            encoder = OneHotEncoder(drop="first", sparse_output=False).set_output(transform="default")
            self._encoder = encoder.fit(categories) if categories.size else None
        blocks = [numbers.to_numpy(dtype=float)]
        if self._encoder is not None:
            blocks.append(self._encoder.transform(categories))
        return np.column_stack(blocks)


def _refuse_outcome(covariates: pd.DataFrame, y: ArrayLike) -> None:
    outcomes = pd.DataFrame(np.asarray(y)).infer_objects()  # Survival has two fields.
    for _, outcome in outcomes.items():
        for name, covariate in covariates.items():
            if is_recoding(covariate.reset_index(drop=True), outcome):
                raise ValueError(
                    f"The covariate {name!r} is the outcome, or a recoding of it. ComBat would write it into the "
                    "features of held-out patients, so that even noise predicts it. Leave it out of covariates."
                )


def is_recoding(first: pd.Series, second: pd.Series) -> bool:
    """Whether one is the other renamed, merged into fewer classes, cut at thresholds or rescaled."""
    coarse, fine = sorted([first, second], key=pd.Series.nunique)
    n_coarse, n_fine = coarse.nunique(), fine.nunique()
    if n_coarse < 2 or coarse.groupby(fine).nunique().max() > 1:
        return False

    # So the finer one determines the coarser. Any column of measurements does, as its values hardly repeat.
    if n_fine <= _MOST_CLASSES:  # Renamed or merged, unless the classes are so small that chance would do it.
        rows_per_class = 2 if n_fine == n_coarse else 4
        return bool(len(fine) >= rows_per_class * n_fine)
    if not is_numeric_dtype(fine):
        return False
    in_order = coarse.groupby(fine).first()
    if n_coarse > _MOST_CLASSES:  # Rescaled.
        return bool(in_order.is_monotonic_increasing or in_order.is_monotonic_decreasing)
    # Cut at thresholds: each class is one stretch of the measurement's values.
    n_stretches = np.count_nonzero(in_order != in_order.shift())
    return bool(n_stretches == n_coarse and in_order.value_counts().min() > 2)


def _position(table: pd.DataFrame, column: object) -> int:
    n_columns = table.shape[1]
    if isinstance(column, Integral) and -n_columns <= int(column) < n_columns:
        return int(column)
    if isinstance(column, str) and column in table:
        return table.columns.get_loc(column)
    # A ColumnTransformer puts its step's name before the column's.
    if similar := [name for name in table if str(name).endswith(f"__{column}")]:
        advice = f"Did you mean {similar[0]!r}?"
    else:
        advice = 'Pass it along with the features, under set_output(transform="pandas").'
    raise ValueError(f"X has no column {column!r}. {advice}")
