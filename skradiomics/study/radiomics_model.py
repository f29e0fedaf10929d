"""The model that we recommend, as an ordinary pipeline."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline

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

View = tuple[str, Any, Any]
"""A name, a transformer and its columns."""
_KERNEL_MODELS = {"classes": MultiKernelRidgeClassifier, "continuous": MultiKernelRidge, "survival": MultiKernelCox}
_LASSOS = {"classes": LassoClassifier, "continuous": LassoRegressor, "survival": LassoCox}


def make_radiomics_model(
    scans: Any = None,
    *,
    features: Any = None,
    clinical: str | Iterable[Any] = (),
    model: str = "kernel",
    outcome: str = "classes",
    spacing: float | Mapping[Any, float] | None = None,
    ring: float | None = None,
    deep: bool | str = False,
    harmonize: str | None = None,
    n_jobs: int | None = -1,
    random_state: Any = 0,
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
    clinical, sites = _listed(clinical), _listed(harmonize)

    views = _scan_views(scans, spacing, ring, network, n_jobs) + _feature_views(features, (*scans, *clinical, *sites))
    views += [("clinical", ClinicalEncoder(), clinical)] if clinical else []
    if not views:
        raise ValueError('Give scans, features or clinical columns, as in make_radiomics_model({"ct": "CT"}).')
    views += [("site", "passthrough", sites)] if sites else []
    views = [(view_name(name), step, columns) for name, step, columns in views]
    if len({name for name, _, _ in views}) < len(views):
        raise ValueError(f"The views need different names; got {[name for name, _, _ in views]}.")

    steps: list[tuple[str, Any]] = [("views", ColumnTransformer(views))]
    if sites:
        steps += [("ranks", HarmonizedRanks(f"site__{harmonize}", kept="clinical__"))]
    elif model == "kernel":
        steps += [("ranks", RankNormalizer())]
    if model == "lasso":
        steps += [("model", _LASSOS[outcome]())]
    else:
        steps += [("relief", ReliefWeighter(views="prefix"))] if outcome == "classes" else []
        steps += [("model", _KERNEL_MODELS[outcome](views="prefix"))]
    return Pipeline(steps).set_output(transform="pandas")


def view_name(name: str) -> str:
    """Two underscores part a view's name from its features', so it can hold none."""
    return re.sub("_+", "_", name).rstrip("_")


def _listed(columns: Any) -> list[Any]:
    return [] if columns is None else [columns] if isinstance(columns, str) else list(columns)


def _scan_views(
    scans: dict[Any, Any], spacing: Any, ring: float | None, network: list[Any], n_jobs: int | None
) -> list[View]:
    spacings = dict(spacing) if isinstance(spacing, Mapping) else dict.fromkeys(scans, spacing)
    if unknown := [column for column in spacings if column not in scans]:
        raise ValueError(f"spacing names {unknown[0]!r}, which is not among the scans: {list(scans)}.")
    views: list[View] = []
    with_shape = []
    for column, given in scans.items():
        if hasattr(given, "transform"):
            views.append((str(column), clone(given), [column]))
        else:
            modality = MODALITIES[spell_modality(column, given)]
            size = modality.spacing if spacings.get(column) is None else spacings[column]
            check_length("spacing", size)
            pipelines = scan_views(modality, size, ring, n_jobs)
            with_shape.append(column)
            views.append((f"{column}_shape", DistinctShape(pipelines.pop("shape")), with_shape.copy()))
            views += [(f"{column}_{kind}", pipeline, [column]) for kind, pipeline in pipelines.items()]
        views += [(f"{column}_deep", clone(make_pipeline(*network)), [column])] if network else []
    return views


def _feature_views(features: Any, taken: tuple[Any, ...]) -> list[View]:
    by_view = features if isinstance(features, Mapping) else {} if features is None else {"features": features}
    return [
        (str(name), "passthrough", ColumnPattern(columns, taken) if isinstance(columns, str) else list(columns))
        for name, columns in by_view.items()
    ]
