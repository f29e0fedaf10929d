"""Ranks that are harmonised across sites, for cohorts with gaps and with small sites."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from skradiomics._spelling import word_key
from skradiomics._typing import Array, ArrayLike
from skradiomics.harmonization import FEWEST_TO_ADOPT, ComBatHarmonizer
from skradiomics.selection.ranks import RankNormalizer


def site_keys(sites: Iterable[object]) -> Array:
    """One spelling of each site, which one table may hold as a number and another as text."""
    texts = (str(word_key(str(site))).removesuffix(".0") for site in sites)
    return np.array([str(int(text)) if text.isdecimal() else text for text in texts], dtype=object)


class HarmonizedRanks(TransformerMixin, BaseEstimator):
    """:class:`RankNormalizer`, and then ComBat on the normal scores, which have no gaps and no outliers.

    A site of fewer than five rows stays as it is, since its effects would be mostly chance. A larger one that
    training has not seen is matched to the others by its own rows in that call.

    Parameters
    ----------
    site : str
        The column of sites, which is consumed.
    kept : str
        Columns whose names start with this are ranked only.
    """

    def __init__(self, site: str, kept: str) -> None:
        self.site = site
        self.kept = kept

    def fit(self, X: pd.DataFrame, y: ArrayLike | None = None) -> Self:
        """Learn the ranks from all rows, and the sites' effects from those of the large sites."""
        validate_data(self, X, skip_check_array=True)
        self.ranks_ = RankNormalizer().set_output(transform="default").fit(X.drop(columns=self.site))
        self.is_harmonized_ = ~np.array([name.startswith(self.kept) for name in self.ranks_.feature_names_in_])
        scores, sites = self._read(X)
        self.sites_ = np.unique(sites)
        self.combat_ = None
        rows = _in_large_site(sites)
        if rows.any():
            combat = ComBatHarmonizer(site=0, unseen="adopt").set_output(transform="default")
            self.combat_ = combat.fit(self._with_sites(scores, sites, rows))
        return self

    def transform(self, X: pd.DataFrame) -> Array:
        """The normal scores, harmonised where their site allows it."""
        check_is_fitted(self)
        scores, sites = self._read(X)
        if self.combat_ is not None:
            is_new = ~np.isin(sites, self.sites_)
            rows = np.isin(sites, self.combat_.sites_) | (is_new & _in_large_site(sites))
            if rows.any():
                harmonized = self.combat_.transform(self._with_sites(scores, sites, rows))
                scores[np.ix_(rows, self.is_harmonized_)] = harmonized
        return scores

    def is_too_rare(self, sites: Iterable[object]) -> Array:
        """Which rows are of a site that is new, and too small to be matched to the others."""
        keys = site_keys(sites)
        return ~np.isin(keys, self.sites_) & ~_in_large_site(keys)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Array:
        """The input's names, without the site."""
        return self.ranks_.get_feature_names_out()

    def _read(self, X: pd.DataFrame) -> tuple[Array, Array]:
        """Each row's normal scores and its site."""
        without_site = X.index[X[self.site].isna()]
        if len(without_site):
            raise ValueError(f"Patient {without_site[0]} has no site, which harmonisation needs. Fill it in.")
        return self.ranks_.transform(X.drop(columns=self.site)), site_keys(X[self.site])

    def _with_sites(self, scores: Array, sites: Array, rows: Array) -> pd.DataFrame:
        """These rows as ComBat takes them: the site, and then the scores that are to be harmonised."""
        features = pd.DataFrame(scores[np.ix_(rows, self.is_harmonized_)])
        return pd.concat([pd.Series(sites[rows], dtype=object), features], axis=1, ignore_index=True)


def _in_large_site(sites: Array) -> Array:
    _, codes, sizes = np.unique(sites, return_inverse=True, return_counts=True)
    return sizes[codes] >= FEWEST_TO_ADOPT
