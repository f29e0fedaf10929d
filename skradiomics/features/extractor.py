"""The estimator that turns scans into a table of features."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from skradiomics._sklearn import Interval, StrOptions
from skradiomics._typing import ArrayLike, TableLike
from skradiomics.features.catalogue import resolve
from skradiomics.features.layout import Layout, lay_out
from skradiomics.features.region import Settings
from skradiomics.features.shape2d import CountSlices
from skradiomics.scan.cache import CacheOption, open_store
from skradiomics.scan.extractor import Block, Extractor
from skradiomics.scan.plan import Request
from skradiomics.scan.recipe import Effect
from skradiomics.scan.runner import RUNNER_CONSTRAINTS, Plan, Task, run
from skradiomics.scan.scan import Scan, make_scan
from skradiomics.scan.table import Table

MAX_DISTANCE = 10


class FeatureInput(NamedTuple):
    """What one output of an extractor is computed from."""

    scans: list[Scan]
    """One per patient."""
    key: str
    """The feature's name in the catalogue."""


class TextureExtractor(Extractor):
    """Compute radiomic features of each scan's region.

    Features follow IBSI's definitions, under PyRadiomics' names. Each patient's features depend on
    that patient's scans alone. A scan that has not been quantized gets ``Quantizer()``. Of several
    variants of a scan, a feature is computed once per distinct input that it depends on.

    Parameters
    ----------
    features : str or list of str, default="texture"
        A set, a family, a feature such as ``"glcm_Contrast"``, or a list of those. The sets are
        ``"texture"`` (PyRadiomics' 93), ``"pyradiomics"`` (those and its 14 shape features),
        ``"pyradiomics2D"`` (also its 9 of ``"shape2D"``, if each region in ``fit`` is one slice),
        ``"ibsi"`` (169) and ``"vallieres"`` (43). The families are ``"shape"``, ``"shape2D"``,
        ``"peak"``, ``"firstorder"``, ``"histogram"``, ``"ivh"``, ``"glcm"``, ``"gldm"``,
        ``"glrlm"``, ``"glszm"``, ``"gldzm"`` and ``"ngtdm"``.
    dimension : {"3d", "2.5d", "2d"}, default="3d"
        For the texture matrices. In ``"3d"`` a voxel has 26 neighbours, and otherwise the 8 in its
        slice. ``"2.5d"`` adds up the slices' matrices, as PyRadiomics' ``force2D`` does; ``"2d"``
        averages the slices' features.
    aggregation : {"average", "merge"}, default="average"
        For GLCM and GLRLM: average the features of each direction's matrix, or add the matrices up first.
    n_jobs : int, optional
        Scans to process at once, on threads. ``None`` is 1 and -1 is all cores.
    cache : bool or path, default=True
        Keep each scan's features, keyed on its content, its recipe, the features and the
        library's version: in this process's memory, or in a folder.
    on_error : {"raise", "nan"}, default="raise"
        With ``"nan"``, a scan that fails gets NaN, and one warning lists the patients and reasons.
    ivh_bin_width, ivh_n_bins : optional
        Bins for the intensity-volume histogram: a width for calibrated units such as SUV, or a
        number (IBSI suggests 1,000) for MRI and filtered images. By default intensities are not binned.
    energy_shift : float, default=0
        Added to the intensities for energy, total energy and root mean square: PyRadiomics'
        ``voxelArrayShift``.
    distances : int or list of int, default=1
        How many voxels apart the neighbours of the GLCM, the GLDM and the NGTDM lie, up to 10. As in
        PyRadiomics, ``[1, 2]`` takes the directions of both together.
    dependence_tolerance : int, default=0
        By how many levels a neighbour may differ and still count in the GLDM: PyRadiomics' ``gldm_a``.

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
        "dimension": [StrOptions({"2d", "2.5d", "3d"})],
        "aggregation": [StrOptions({"average", "merge"})],
        "ivh_bin_width": [Interval(Real, 0, None, closed="neither"), None],
        "ivh_n_bins": [Interval(Integral, 2, 10**6, closed="both"), None],
        "energy_shift": [Interval(Real, None, None, closed="neither")],
        "distances": [Integral, "array-like"],
        "dependence_tolerance": [Interval(Integral, 0, None, closed="left")],
        **RUNNER_CONSTRAINTS,
    }

    def __init__(
        self,
        features: str | Sequence[str] = "texture",
        dimension: str = "3d",
        aggregation: str = "average",
        n_jobs: int | None = None,
        cache: CacheOption = True,
        on_error: str = "raise",
        *,
        ivh_bin_width: float | None = None,
        ivh_n_bins: int | None = None,
        energy_shift: float = 0,
        distances: int | Sequence[int] = 1,
        dependence_tolerance: int = 0,
    ) -> None:
        self.features = features
        self.dimension = dimension
        self.aggregation = aggregation
        self.n_jobs = n_jobs
        self.cache = cache
        self.on_error = on_error
        self.ivh_bin_width = ivh_bin_width
        self.ivh_n_bins = ivh_n_bins
        self.energy_shift = energy_shift
        self.distances = distances
        self.dependence_tolerance = dependence_tolerance

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Check the parameters and lay out the features.

        Parameters
        ----------
        X : DataFrame, Series, list or array of Scan, of shape (n_patients, n_columns)
        y : ignored
        """
        self._keys = resolve(self.features)
        self._settings = self.settings()
        table = self._read_for_fit(X)
        wants_outlines = isinstance(self.features, str) and self.features == "pyradiomics2D"
        if wants_outlines and self._spans_slices(table):  # Only a region within one slice has an outline.
            self._keys = resolve("pyradiomics")
        return self

    def settings(self) -> Settings:
        """Check and return the parameters that change values.

        :meta private:
        """
        self._validate_params()
        if self.ivh_bin_width and self.ivh_n_bins:
            raise ValueError("Give ivh_bin_width or ivh_n_bins, not both.")
        distances = np.unique(self.distances).tolist()
        if not distances or not set(distances) <= set(range(1, MAX_DISTANCE + 1)):
            raise ValueError(f"distances must be whole numbers from 1 to {MAX_DISTANCE}; got {self.distances!r}.")
        return Settings(
            dimension=self.dimension,
            aggregation=self.aggregation,
            energy_shift=self.energy_shift,
            ivh_bin_width=self.ivh_bin_width,
            ivh_n_bins=self.ivh_n_bins,
            distances=tuple(map(int, distances)),
            dependence_tolerance=int(self.dependence_tolerance),
        )

    def inputs_by_feature(self, X: TableLike) -> dict[str, FeatureInput]:
        """Say, for each output of the fitted extractor, what it is computed from.

        :meta private:
        """
        table = self._read_for_transform(X)
        inputs = []
        for group, layout in zip(self._groups, self._layouts(), strict=True):
            sources = table.columns[group[0]].sources
            recipes = {output.recipe for output in layout.outputs}
            scans = {recipe: [make_scan(source, recipe) for source in sources] for recipe in recipes}
            inputs += [FeatureInput(scans[output.recipe], output.feature.key) for output in layout.outputs]
        return dict(zip(self.get_feature_names_out(), inputs, strict=True))

    def _spans_slices(self, table: Table) -> bool:
        """Whether any region has several slices. One scan at a time, since most often the first settles it."""
        store = open_store(self.cache)
        for group in self._groups:
            column = table.columns[group[0]]
            plan = Plan([Request(column.recipe.only({Effect.GEOMETRY}), CountSlices())])
            for source in column.sources:
                found = run([Task(source, plan)], n_jobs=1, store=store, on_error="skip", description="Slices")
                if any(n_slices > 1 for _, (n_slices,) in found):
                    return True
        return False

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
        rows = []
        for column, layout in zip(self._source_names(), layouts, strict=True):
            for recipe, feature in layout.outputs:
                row = {"column": column, "family": feature.family, "feature": feature.name, "ibsi_id": feature.ibsi_id}
                rows.append(row | recipe.settings)
        table = pd.DataFrame(rows, index=pd.Index(names, name="name"))
        return table if len(layouts) > 1 else table.drop(columns="column")

    def _layouts(self) -> list[Layout]:
        return [
            lay_out(tuple(self._recipes[index] for index in group), self._keys, self._settings)
            for group in self._groups
        ]

    def _blocks(self) -> list[Block]:
        return [layout.block for layout in self._layouts()]
