"""The estimator that turns scans into a table of features."""

from typing import Any, Self

import pandas as pd

from skradiomics._sklearn import StrOptions, fit_context
from skradiomics.features.catalogue import resolve
from skradiomics.features.layout import Layout, lay_out
from skradiomics.features.region import Settings
from skradiomics.scan.cache import CacheOption
from skradiomics.scan.extractor import Block, Extractor
from skradiomics.scan.runner import RUNNER_CONSTRAINTS


class TextureExtractor(Extractor):
    """Compute radiomic features of each scan's region.

    Features follow IBSI's definitions, under PyRadiomics' names. Each patient's features depend on
    that patient's scans alone. A scan that has not been quantized gets ``Quantizer()``. Of several
    variants of a scan, a feature is computed once per distinct input that it depends on.

    Parameters
    ----------
    features : str or list of str, default="texture"
        A set, a family, a feature such as ``"glcm_Contrast"``, or a list of those. The sets are
        ``"texture"`` (PyRadiomics' 93) and ``"vallieres"`` (43). The families are ``"firstorder"``,
        ``"glcm"``, ``"gldm"``, ``"glrlm"``, ``"glszm"`` and ``"ngtdm"``.
    dimension : {"3d"}, default="3d"
        Neighbours are the 26 voxels around, in 13 directions.
    aggregation : {"average", "merge"}, default="average"
        For GLCM and GLRLM: average the features of each direction's matrix, or add the matrices up first.
    n_jobs : int, optional
        Scans to process at once, on threads. ``None`` is 1 and -1 is all cores.
    cache : bool or path, default=True
        Keep each scan's features, keyed on its content, its recipe, the features and the
        library's version: in this process's memory, or in a folder.
    on_error : {"raise", "nan"}, default="raise"
        With ``"nan"``, a scan that fails gets NaN, and one warning lists the patients and reasons.

    Examples
    --------
    >>> from skradiomics.datasets import make_glioma_cohort
    >>> X, y = make_glioma_cohort(4, random_state=0)
    >>> extractor = TextureExtractor(["glcm_Contrast", "firstorder_Mean"]).set_output(transform="pandas")
    >>> extractor.fit_transform(X["flair"]).columns.tolist()
    ['original_glcm_Contrast', 'original_firstorder_Mean']
    """

    _parameter_constraints = {
        "features": [str, "array-like"],
        "dimension": [StrOptions({"3d"})],
        "aggregation": [StrOptions({"average", "merge"})],
        **RUNNER_CONSTRAINTS,
    }

    def __init__(
        self,
        features: Any = "texture",
        dimension: str = "3d",
        aggregation: str = "average",
        n_jobs: int | None = None,
        cache: CacheOption = True,
        on_error: str = "raise",
    ) -> None:
        self.features = features
        self.dimension = dimension
        self.aggregation = aggregation
        self.n_jobs = n_jobs
        self.cache = cache
        self.on_error = on_error

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the parameters and lay out the features. No scan is read.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : ignored
        """
        self._keys = resolve(self.features)
        self._settings = Settings(self.aggregation)
        self._read_for_fit(X)
        return self

    def describe_features(self) -> pd.DataFrame:
        """Say what each output is, so that nobody has to parse names.

        Returns
        -------
        DataFrame
            Indexed by output name, with ``family``, ``feature``, ``ibsi_id`` and one column per
            fanned-out parameter, missing where the feature does not depend on it. If X has several
            scans per patient, ``column`` comes first.
        """
        names = self.get_feature_names_out()
        layouts = self._layouts()
        rows = [
            {"column": column, "family": f.family, "feature": f.name, "ibsi_id": f.ibsi_id, **recipe.settings}
            for column, layout in zip(self._source_names(), layouts, strict=True)
            for recipe, f in layout.outputs
        ]
        table = pd.DataFrame(rows, index=pd.Index(names, name="name"))
        return table if len(layouts) > 1 else table.drop(columns="column")

    def _layouts(self) -> list[Layout]:
        return [
            lay_out(tuple(self._recipes[index] for index in group), self._keys, self._settings)
            for group in self._groups
        ]

    def _blocks(self) -> list[Block]:
        return [layout.block for layout in self._layouts()]
