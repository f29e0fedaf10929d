from . import datasets, metrics, plotting
from ._survival import make_survival
from ._version import __version__
from .acquisition import Acquisition
from .cohort.checks import check_cohort
from .cohort.extracting import extract_cohort
from .cohort.finding import find_cohort
from .cohort.loading import load_cohort
from .deep.featurizer import CNN3DFeaturizer
from .deep.resnet_classifier import ResNet18Classifier
from .deep.resnet_featurizer import ResNet18Featurizer
from .errors import FailedScansWarning, ScanError
from .evaluation.evaluate import evaluate
from .evaluation.kernel_comparison import compare_kernels
from .evaluation.result import Evaluation
from .features.extractor import TextureExtractor
from .features.maps import feature_maps
from .features.pyradiomics import from_pyradiomics
from .features.robustness import RobustnessSelector
from .fusion.cox import MultiKernelCox
from .fusion.fused_kernel import FusedKernel
from .fusion.ridge import MultiKernelRidge, MultiKernelRidgeClassifier
from .fusion.search import OmegaSearchCV
from .fusion.svc import MultiKernelSVC
from .harmonization import ComBatHarmonizer
from .model_selection.calibrated import CalibratedModel
from .model_selection.final import RegressionModel
from .model_selection.survival_model import SurvivalModel
from .persistence.model_file import load_model, save_model
from .preprocessing.bandpass import WaveletBandPass
from .preprocessing.bank import FilterBank
from .preprocessing.gabor import GaborFilter
from .preprocessing.gradient import GradientMagnitude
from .preprocessing.laplacian import LaplacianOfGaussian
from .preprocessing.laws import LawsFilter
from .preprocessing.margin import RegionMargin
from .preprocessing.mean import MeanFilter
from .preprocessing.normalization import IntensityNormalizer
from .preprocessing.quantization import Quantizer
from .preprocessing.resampling import IsotropicResampler
from .preprocessing.resegmentation import Resegmenter
from .preprocessing.simoncelli import SimoncelliWavelet
from .preprocessing.subbands import WaveletSubbands
from .preprocessing.suv import SUVConverter
from .preprocessing.transforms import IntensityTransform
from .scan.image_filter import ImageFilter
from .scan.scan import Scan
from .selection.clinical import ClinicalEncoder
from .selection.correlation import CorrelationSelector
from .selection.equation import lasso_equation
from .selection.lasso import LassoClassifier, LassoCox, LassoRegressor
from .selection.ranks import RankNormalizer
from .selection.relief import ReliefSelector
from .selection.relief_weights import ReliefWeighter
from .study.describing import describe_model
from .study.mapping import map_cohort
from .study.models import make_fusion_model
from .study.predicting import predict_cohort
from .study.radiomics_model import make_radiomics_model
from .study.running import run_study
from .study.settings import StudySettings
from .study.settings_file import load_settings
from .volume import Volume

__all__ = [
    "Acquisition",
    "CNN3DFeaturizer",
    "CalibratedModel",
    "ClinicalEncoder",
    "ComBatHarmonizer",
    "CorrelationSelector",
    "Evaluation",
    "FailedScansWarning",
    "FilterBank",
    "FusedKernel",
    "GaborFilter",
    "GradientMagnitude",
    "ImageFilter",
    "IntensityNormalizer",
    "IntensityTransform",
    "IsotropicResampler",
    "LaplacianOfGaussian",
    "LassoClassifier",
    "LassoCox",
    "LassoRegressor",
    "LawsFilter",
    "MeanFilter",
    "MultiKernelCox",
    "MultiKernelRidge",
    "MultiKernelRidgeClassifier",
    "MultiKernelSVC",
    "OmegaSearchCV",
    "Quantizer",
    "RankNormalizer",
    "RegionMargin",
    "RegressionModel",
    "ReliefSelector",
    "ReliefWeighter",
    "ResNet18Classifier",
    "ResNet18Featurizer",
    "Resegmenter",
    "RobustnessSelector",
    "SUVConverter",
    "Scan",
    "ScanError",
    "SimoncelliWavelet",
    "StudySettings",
    "SurvivalModel",
    "TextureExtractor",
    "Volume",
    "WaveletBandPass",
    "WaveletSubbands",
    "__version__",
    "check_cohort",
    "compare_kernels",
    "datasets",
    "describe_model",
    "evaluate",
    "extract_cohort",
    "feature_maps",
    "find_cohort",
    "from_pyradiomics",
    "lasso_equation",
    "load_cohort",
    "load_model",
    "load_settings",
    "make_fusion_model",
    "make_radiomics_model",
    "make_survival",
    "map_cohort",
    "metrics",
    "plotting",
    "predict_cohort",
    "run_study",
    "save_model",
]
