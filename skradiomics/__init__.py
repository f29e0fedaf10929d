"""From scans and tumour masks to a validated classifier, with scikit-learn estimators."""

import importlib
from types import ModuleType

from skradiomics import datasets
from skradiomics._version import __version__
from skradiomics.checks import check_cohort
from skradiomics.cohort import load_cohort
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.features.extractor import TextureExtractor
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.preprocessing.bandpass import WaveletBandPass
from skradiomics.preprocessing.bank import FilterBank
from skradiomics.preprocessing.gradient import GradientMagnitude
from skradiomics.preprocessing.laplacian import LaplacianOfGaussian
from skradiomics.preprocessing.margin import RegionMargin
from skradiomics.preprocessing.normalization import IntensityNormalizer
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler
from skradiomics.preprocessing.resegmentation import Resegmenter
from skradiomics.preprocessing.subbands import WaveletSubbands
from skradiomics.preprocessing.transforms import IntensityTransform
from skradiomics.pyradiomics import from_pyradiomics
from skradiomics.recipes import make_fusion_model
from skradiomics.scan.scan import Scan
from skradiomics.selection.relief import ReliefSelector
from skradiomics.volume import Volume


def __getattr__(name: str) -> ModuleType:
    # On first use, since it loads matplotlib.
    if name == "plotting":
        return importlib.import_module("skradiomics.plotting")
    raise AttributeError(f"module 'skradiomics' has no attribute {name!r}")


__all__ = [
    "CNN3DFeaturizer",
    "FailedScansWarning",
    "FilterBank",
    "GradientMagnitude",
    "IntensityNormalizer",
    "IntensityTransform",
    "IsotropicResampler",
    "LaplacianOfGaussian",
    "MultiKernelSVC",
    "Quantizer",
    "RegionMargin",
    "ReliefSelector",
    "Resegmenter",
    "Scan",
    "ScanError",
    "TextureExtractor",
    "Volume",
    "WaveletBandPass",
    "WaveletSubbands",
    "__version__",
    "check_cohort",
    "datasets",
    "from_pyradiomics",
    "load_cohort",
    "make_fusion_model",
]
