"""From scans and tumour masks to a validated classifier, with scikit-learn estimators."""

import importlib
from types import ModuleType

from skradiomics import datasets, metrics
from skradiomics._version import __version__
from skradiomics.checks import check_cohort
from skradiomics.cohort import load_cohort
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.deep.resnet_classifier import ResNet18Classifier
from skradiomics.deep.resnet_featurizer import ResNet18Featurizer
from skradiomics.errors import FailedScansWarning, ScanError
from skradiomics.evaluation.calibrated import CalibratedModel
from skradiomics.evaluation.kernels import compare_kernels
from skradiomics.evaluation.result import Evaluation
from skradiomics.evaluation.study import evaluate
from skradiomics.features.extractor import TextureExtractor
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.harmonization import ComBatHarmonizer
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
from skradiomics.robustness import RobustnessSelector
from skradiomics.scan.scan import Scan
from skradiomics.selection.correlation import CorrelationSelector
from skradiomics.selection.relief import ReliefSelector
from skradiomics.volume import Volume


def __getattr__(name: str) -> ModuleType:
    # On first use, since it loads matplotlib.
    if name == "plotting":
        return importlib.import_module("skradiomics.plotting")
    raise AttributeError(f"module 'skradiomics' has no attribute {name!r}")


__all__ = [
    "CNN3DFeaturizer",
    "CalibratedModel",
    "ComBatHarmonizer",
    "CorrelationSelector",
    "Evaluation",
    "FailedScansWarning",
    "FilterBank",
    "GradientMagnitude",
    "IntensityNormalizer",
    "IntensityTransform",
    "IsotropicResampler",
    "LaplacianOfGaussian",
    "MultiKernelSVC",
    "OmegaSearchCV",
    "Quantizer",
    "RegionMargin",
    "ReliefSelector",
    "ResNet18Classifier",
    "ResNet18Featurizer",
    "Resegmenter",
    "RobustnessSelector",
    "Scan",
    "ScanError",
    "TextureExtractor",
    "Volume",
    "WaveletBandPass",
    "WaveletSubbands",
    "__version__",
    "check_cohort",
    "compare_kernels",
    "datasets",
    "evaluate",
    "from_pyradiomics",
    "load_cohort",
    "make_fusion_model",
    "metrics",
]
