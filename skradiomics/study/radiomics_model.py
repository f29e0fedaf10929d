"""The model that we recommend, as an ordinary pipeline."""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline

from skradiomics._typing import Estimator, Seed
from skradiomics.cohort.pattern import ColumnPattern
from skradiomics.cohort.views import MODALITIES, check_length, scan_views, spell_modality
from skradiomics.features.distinct_shape import DistinctShape
from skradiomics.fusion.cox import MultiKernelCox
from skradiomics.fusion.ridge import MultiKernelRidge, MultiKernelRidgeClassifier
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.selection.harmonized_ranks import HarmonizedRanks
from skradiomics.selection.lasso import LassoClassifier, LassoCox, LassoRegressor
from skradiomics.selection.ranks import RankNormalizer
from skradiomics.selection.relief_weights import ReliefWeighter
from skradiomics.study.networks import network_steps

Columns: TypeAlias = str | Iterable[Hashable]
_KERNEL_MODELS = {"classes": MultiKernelRidgeClassifier, "continuous": MultiKernelRidge, "survival": MultiKernelCox}
_LASSOS = {"classes": LassoClassifier, "continuous": LassoRegressor, "survival": LassoCox}


class _View(NamedTuple):
    name: str
    transformer: Estimator | str
    columns: list[Hashable] | ColumnPattern


def make_radiomics_model(
    scans: Mapping[Any, str | Estimator | None] | Columns | None = None,
    *,
    features: Mapping[str, Columns] | Columns | None = None,
    clinical: Columns = (),
    model: str = "kernel",
    outcome: str = "classes",
    spacing: float | Mapping[Any, float] | None = None,
    ring: float | None = None,
    deep: bool | str = False,
    harmonize: str | None = None,
    n_jobs: int | None = -1,
    random_state: Seed = 0,
) -> Pipeline:
    """Build the recommended model for scans, ready features and clinical columns, in any mix.

    Each column of scans gives the views ``<column>_firstorder``, ``<column>_texture`` and
    ``<column>_filtered``, the texture of eight wavelet bands and two Laplacians. It also gives
    ``<column>_shape``, unless an earlier column has the same masks. Other columns of X are ignored.

    Parameters
    ----------
    scans : mapping, or list of str, optional
        From each column of scans to its modality, which sets normalisation and levels: ``"CT"``, ``"PET"``
        in SUV, ``"MR"``, ``"map"`` such as ADC, or ``None``, as in a list, for intensities as they are.
        A pipeline of your own that ends in an extractor becomes one view instead.
    features : mapping, optional
        From each view's name to its columns of ready features: a list, or a pattern such as ``"FLAIR_*"``.
        A pattern leaves out IDs, scans and clinical columns. A bare list or pattern is the view ``features``.
    clinical : list of str
        Columns of numbers or categories, which may have gaps. Together they are the view ``clinical``.
    model : {"kernel", "lasso"}, default="kernel"
        ``"kernel"`` ranks the features, weighs them by Relief if the outcome is classes, and fuses the views
        with equal weights. ``"lasso"`` is a sparse linear signature of them all.
    outcome : {"classes", "continuous", "survival"}, default="classes"
    spacing : float or mapping, optional
        The voxel size in mm, for all scans or by column. By default 4 for PET and otherwise 2.
    ring : float, optional
        Adds the view ``<column>_ring``: first order and texture within so many mm around the region.
    deep : bool or "resnet18", default=False
        Adds the view ``<column>_deep``: of a :class:`CNN3DFeaturizer`, which needs classes, or of a frozen ResNet-18.
    harmonize : str, optional
        A column of sites. Features are then ranked and harmonised by ComBat, also for the LASSO. Clinical columns
        and sites of fewer than five rows stay as they are. A new site is matched by its own rows in each call.
    n_jobs : int, default=-1
        Scans to process at once.
    random_state : int, RandomState instance or None, default=0
        Seeds the networks.

    Returns
    -------
    Pipeline
        With the steps ``views``, for a kernel ``ranks`` and perhaps ``relief``, and ``model``.

    Examples
    --------
    >>> model = make_radiomics_model({"ct": "CT"}, clinical=["age"], outcome="survival")
    >>> [name for name, _, _ in model["views"].transformers]
    ['ct_shape', 'ct_firstorder', 'ct_texture', 'ct_filtered', 'clinical']
    """
    if model not in ("kernel", "lasso") or outcome not in _LASSOS:
        raise ValueError(
            f'model must be "kernel" or "lasso", and outcome one of {list(_LASSOS)}; got {model!r} and {outcome!r}.'
        )
    network = network_steps(deep, n_jobs, random_state)
    if deep is True and outcome != "classes":
        raise ValueError('deep=True trains a network on classes. For other outcomes, give deep="resnet18".')
    scans = dict(scans) if isinstance(scans, Mapping) else dict.fromkeys(_listed(scans))
    if not scans and (ring is not None or network or spacing is not None):
        raise ValueError("spacing, ring and deep are for scans, and there are none.")
    clinical = _listed(clinical)
    sites = _listed(harmonize)

    views = _scan_views(scans, spacing, ring, network, n_jobs)
    views += _feature_views(features, taken=(*scans, *clinical, *sites))
    if clinical:
        views.append(_View("clinical", ClinicalEncoder(), clinical))
    if not views:
        raise ValueError('Give scans, features or clinical columns, as in make_radiomics_model({"ct": "CT"}).')
    if sites:  # It travels with the features as far as the ranks, which harmonise by it.
        views.append(_View("site", "passthrough", sites))

    steps: list[tuple[str, Estimator]] = [("views", _side_by_side(views))]
    if sites:
        steps.append(("ranks", HarmonizedRanks(f"site__{harmonize}", kept="clinical__")))
    elif model == "kernel":
        steps.append(("ranks", RankNormalizer()))
    if model == "lasso":
        steps.append(("model", _LASSOS[outcome]()))
    else:
        if outcome == "classes":
            steps.append(("relief", ReliefWeighter(views="prefix")))
        steps.append(("model", _KERNEL_MODELS[outcome](views="prefix")))
    return Pipeline(steps).set_output(transform="pandas")


def view_name(name: str) -> str:
    """Make a name fit for a view. Two underscores part a view's name from its features', so it can hold none."""
    return re.sub("_+", "_", name).rstrip("_")


def _listed(columns: Columns | None) -> list[Hashable]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, str) else list(columns)


def _side_by_side(views: list[_View]) -> ColumnTransformer:
    names = [view_name(view.name) for view in views]
    if len(set(names)) < len(names):
        raise ValueError(f"The views need different names; got {names}.")
    return ColumnTransformer([(name, view.transformer, view.columns) for name, view in zip(names, views, strict=True)])


def _scan_views(
    scans: Mapping[Any, str | Estimator | None],
    spacing: float | Mapping[Any, float] | None,
    ring: float | None,
    network: list[Estimator],
    n_jobs: int | None,
) -> list[_View]:
    spacings = spacing if isinstance(spacing, Mapping) else dict.fromkeys(scans, spacing)
    if unknown := [column for column in spacings if column not in scans]:
        raise ValueError(f"spacing names {unknown[0]!r}, which is not among the scans: {list(scans)}.")
    views = []
    with_shape = []
    for column, given in scans.items():
        if hasattr(given, "transform"):
            views.append(_View(str(column), clone(given), [column]))
        else:
            modality = MODALITIES[spell_modality(column, given)]
            size = spacings.get(column)
            if size is None:
                size = modality.spacing
            check_length("spacing", size)
            pipelines = scan_views(modality, size, ring, n_jobs)
            # The view of shape also gets the earlier columns, to see whether one has the same masks.
            with_shape.append(column)
            views.append(_View(f"{column}_shape", DistinctShape(pipelines.pop("shape")), with_shape.copy()))
            views += [_View(f"{column}_{kind}", pipeline, [column]) for kind, pipeline in pipelines.items()]
        if network:
            views.append(_View(f"{column}_deep", clone(make_pipeline(*network)), [column]))
    return views


def _feature_views(features: Mapping[str, Columns] | Columns | None, taken: tuple[Hashable, ...]) -> list[_View]:
    if features is None:
        return []
    by_view = features if isinstance(features, Mapping) else {"features": features}
    return [
        _View(str(name), "passthrough", ColumnPattern(columns, taken) if isinstance(columns, str) else list(columns))
        for name, columns in by_view.items()
    ]
