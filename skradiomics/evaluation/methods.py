"""Writes the methods of a study from its fitted model, with every setting and version."""

import platform
from importlib.metadata import version
from numbers import Real
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from skradiomics._typing import Estimator
from skradiomics._version import __version__
from skradiomics.model_selection.walk import parts

_PHRASES = {
    "CNN3DFeaturizer": "features of a 3D convolutional network trained on patches",
    "ClinicalEncoder": "clinical variables, with categories as indicators",
    "ComBatHarmonizer": "ComBat harmonisation",
    "CorrelationSelector": "removal of correlated features",
    "IntensityNormalizer": "intensity normalisation",
    "IsotropicResampler": "resampling to isotropic voxels",
    "LassoClassifier": "a logistic LASSO",
    "LassoCox": "a Cox LASSO",
    "LassoRegressor": "a linear LASSO",
    "MinMaxScaler": "min-max scaling",
    "MultiKernelCox": "a Cox model on a fused kernel",
    "MultiKernelRidge": "ridge regression on a fused kernel",
    "MultiKernelRidgeClassifier": "a ridge classifier on a fused kernel",
    "MultiKernelSVC": "a support vector machine on a fused kernel",
    "OmegaSearchCV": "view weights learned from inner held-out patients",
    "Quantizer": "grey-level quantization",
    "RankNormalizer": "normal scores of ranks",
    "ReliefSelector": "Relief feature selection",
    "ReliefWeighter": "weighting of features by Relief",
    "Resegmenter": "re-segmentation",
    "ResNet18Featurizer": "features of a ResNet-18",
    "RobustnessSelector": "selection by intraclass correlation",
    "SUVConverter": "setting the units of PET",
    "TextureExtractor": "extraction of radiomic features as IBSI defines them",
    "WaveletBandPass": "wavelet band-pass filtering",
}
_NO_EFFECT = {"cache", "copy", "memory", "n_jobs", "pre_dispatch", "verbose"}
"""Parameters that change no result."""
_MOST_ITEMS = 20
_PACKAGES = (
    "scikit-learn",
    "imbalanced-learn",
    "numpy",
    "pandas",
    "scipy",
    "statsmodels",
    "numba",
    "PyWavelets",
    "SimpleITK",
    "torch",
    "skorch",
)


def list_steps(model: Estimator) -> str:
    """One passage that follows the data through a fitted model."""
    if isinstance(model, Pipeline):
        return ", then ".join(list_steps(part.estimator) for part in parts(model))
    if isinstance(model, ColumnTransformer | FeatureUnion):
        return _list_branches(model)
    if not isinstance(model, BaseEstimator):
        return str(model)

    is_search = hasattr(model, "best_estimator_")
    left_out = _NO_EFFECT | {"estimator"} if is_search else _NO_EFFECT
    settings = model.get_params(deep=False)
    listed = ", ".join(f"{key}={_show(value)}" for key, value in settings.items() if key not in left_out)
    name = type(model).__name__
    text = f"{_PHRASES[name]} ({name}: {listed})" if name in _PHRASES else f"{name} ({listed})"
    if is_search:
        return f"{list_steps(model.best_estimator_)}. These settings include the choice made by: {text}"
    return text


def _list_branches(model: ColumnTransformer | FeatureUnion) -> str:
    """One passage for parallel branches, in which those with the same steps are named together."""
    names_by_steps: dict[str, list[str]] = {}
    for part in parts(model):
        source = "" if part.columns is None else f" (from {_show(part.columns)})"
        names_by_steps.setdefault(list_steps(part.estimator), []).append(f"{part.name}{source}")
    branches = "; ".join(f"for {' and '.join(names)}: {steps}" for steps, names in names_by_steps.items())
    return f"side by side, {branches}; all joined"


def _show(value: Any) -> str:
    """A parameter's value on one line."""
    if isinstance(value, BaseEstimator):
        return f"[{list_steps(value)}]"
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1:
        items = [_show(item) for item in value[:_MOST_ITEMS]]
        if len(value) > _MOST_ITEMS:
            items.append(f"... {len(value):,} in all")
        return f"[{', '.join(items)}]"
    if isinstance(value, Real) and not isinstance(value, int):
        return f"{float(value):.6g}"
    return " ".join(str(value).split())


def describe_versions() -> str:
    packages = ", ".join(f"{package} {number}" for package, number in library_versions().items())
    return f"skradiomics {__version__} on Python {platform.python_version()}, with {packages}"


def library_versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}
