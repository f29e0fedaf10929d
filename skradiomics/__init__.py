"""From scans and tumour masks to a validated classifier, with scikit-learn estimators."""

from skradiomics import datasets
from skradiomics._version import __version__
from skradiomics.cohort import load_cohort
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.errors import ScanError
from skradiomics.features.extractor import TextureExtractor
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.preprocessing.bandpass import WaveletBandPass
from skradiomics.preprocessing.quantization import Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler
from skradiomics.recipes import make_fusion_model
from skradiomics.scan.scan import Scan
from skradiomics.selection.relief import ReliefSelector
from skradiomics.volume import Volume

__all__ = [
    "CNN3DFeaturizer",
    "IsotropicResampler",
    "MultiKernelSVC",
    "Quantizer",
    "ReliefSelector",
    "Scan",
    "ScanError",
    "TextureExtractor",
    "Volume",
    "WaveletBandPass",
    "__version__",
    "datasets",
    "load_cohort",
    "make_fusion_model",
]
