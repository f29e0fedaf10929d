"""The names under which our types are stored. A name never changes, wherever its class moves."""

from skradiomics._cox import BaselineHazard
from skradiomics.cohort.pattern import ColumnPattern
from skradiomics.deep.architecture import PatchArchitecture, ResNetArchitecture
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.deep.resnet_classifier import ResNet18Classifier, SliceScores, VolumeScores
from skradiomics.deep.resnet_featurizer import ResNet18Featurizer
from skradiomics.deep.sampling import Patches, Resized
from skradiomics.deep.tabular import TableNetwork
from skradiomics.features.distinct_shape import DistinctShape
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.region import Settings
from skradiomics.features.robustness import RobustnessSelector
from skradiomics.fusion.cox import MultiKernelCox
from skradiomics.fusion.formulas import Centering, Kernel
from skradiomics.fusion.fused_kernel import FusedKernel
from skradiomics.fusion.ridge import MultiKernelRidge, MultiKernelRidgeClassifier
from skradiomics.fusion.search import OmegaSearchCV
from skradiomics.fusion.svc import MultiKernelSVC
from skradiomics.fusion.svm import SupportVectorMachine
from skradiomics.harmonization import ComBatHarmonizer
from skradiomics.model_selection.calibrated import CalibratedModel
from skradiomics.model_selection.calibration import Calibration
from skradiomics.model_selection.final import RegressionModel
from skradiomics.model_selection.survival_model import SurvivalModel
from skradiomics.persistence.record import StudyRecord
from skradiomics.preprocessing.bandpass import BandPass, WaveletBandPass
from skradiomics.preprocessing.bank import FilterBank
from skradiomics.preprocessing.gabor import Gabor, GaborFilter
from skradiomics.preprocessing.gradient import GradientMagnitude
from skradiomics.preprocessing.laplacian import Laplacian, LaplacianOfGaussian
from skradiomics.preprocessing.laws import Laws, LawsFilter
from skradiomics.preprocessing.margin import Margin, RegionMargin
from skradiomics.preprocessing.mean import MeanFilter
from skradiomics.preprocessing.normalization import IntensityNormalizer, Normalize
from skradiomics.preprocessing.quantization import Quantize, Quantizer
from skradiomics.preprocessing.resampling import IsotropicResampler, Resample
from skradiomics.preprocessing.resegmentation import Resegment, Resegmenter
from skradiomics.preprocessing.reslicing import Reslice, Reslicer
from skradiomics.preprocessing.rules import RegionRules, RequireSize
from skradiomics.preprocessing.simoncelli import Simoncelli, SimoncelliWavelet
from skradiomics.preprocessing.subbands import DilatedSubband, Subband, WaveletSubbands
from skradiomics.preprocessing.suv import SUVConverter
from skradiomics.preprocessing.transforms import IntensityTransform, Transform
from skradiomics.scan.image_filter import ApplyFilter
from skradiomics.scan.recipe import Keep, Recipe, Stage
from skradiomics.scan.suv import ToSUV
from skradiomics.selection.clinical import ClinicalEncoder
from skradiomics.selection.correlation import CorrelationSelector
from skradiomics.selection.harmonized_ranks import HarmonizedRanks
from skradiomics.selection.lasso import LassoClassifier, LassoCox, LassoRegressor
from skradiomics.selection.ranks import RankNormalizer
from skradiomics.selection.relief import ReliefSelector
from skradiomics.selection.relief_weights import ReliefWeighter
from skradiomics.selection.training_range import Deciles, TrainingRange

OUR_TYPES: dict[str, type] = {
    "CalibratedModel": CalibratedModel,
    "ClinicalEncoder": ClinicalEncoder,
    "CNN3DFeaturizer": CNN3DFeaturizer,
    "ComBatHarmonizer": ComBatHarmonizer,
    "CorrelationSelector": CorrelationSelector,
    "FilterBank": FilterBank,
    "FusedKernel": FusedKernel,
    "GaborFilter": GaborFilter,
    "GradientMagnitude": GradientMagnitude,
    "IntensityNormalizer": IntensityNormalizer,
    "IntensityTransform": IntensityTransform,
    "IsotropicResampler": IsotropicResampler,
    "LaplacianOfGaussian": LaplacianOfGaussian,
    "LassoClassifier": LassoClassifier,
    "LassoCox": LassoCox,
    "LassoRegressor": LassoRegressor,
    "LawsFilter": LawsFilter,
    "MeanFilter": MeanFilter,
    "MultiKernelCox": MultiKernelCox,
    "MultiKernelRidge": MultiKernelRidge,
    "MultiKernelRidgeClassifier": MultiKernelRidgeClassifier,
    "MultiKernelSVC": MultiKernelSVC,
    "OmegaSearchCV": OmegaSearchCV,
    "Quantizer": Quantizer,
    "RankNormalizer": RankNormalizer,
    "RegionMargin": RegionMargin,
    "RegionRules": RegionRules,
    "RegressionModel": RegressionModel,
    "ReliefSelector": ReliefSelector,
    "ReliefWeighter": ReliefWeighter,
    "Resegmenter": Resegmenter,
    "Reslicer": Reslicer,
    "ResNet18Classifier": ResNet18Classifier,
    "ResNet18Featurizer": ResNet18Featurizer,
    "RobustnessSelector": RobustnessSelector,
    "SimoncelliWavelet": SimoncelliWavelet,
    "SurvivalModel": SurvivalModel,
    "SUVConverter": SUVConverter,
    "TextureExtractor": TextureExtractor,
    "WaveletBandPass": WaveletBandPass,
    "WaveletSubbands": WaveletSubbands,
    # What fitted estimators hold.
    "ApplyFilter": ApplyFilter,
    "BandPass": BandPass,
    "BaselineHazard": BaselineHazard,
    "Calibration": Calibration,
    "Centering": Centering,
    "ColumnPattern": ColumnPattern,
    "DistinctShape": DistinctShape,
    "Deciles": Deciles,
    "DilatedSubband": DilatedSubband,
    "Gabor": Gabor,
    "HarmonizedRanks": HarmonizedRanks,
    "Keep": Keep,
    "Kernel": Kernel,
    "Laplacian": Laplacian,
    "Laws": Laws,
    "Margin": Margin,
    "Normalize": Normalize,
    "PatchArchitecture": PatchArchitecture,
    "Patches": Patches,
    "Quantize": Quantize,
    "Recipe": Recipe,
    "RequireSize": RequireSize,
    "Resample": Resample,
    "Resegment": Resegment,
    "Resized": Resized,
    "Reslice": Reslice,
    "ResNetArchitecture": ResNetArchitecture,
    "Settings": Settings,
    "Simoncelli": Simoncelli,
    "SliceScores": SliceScores,
    "Stage": Stage,
    "StudyRecord": StudyRecord,
    "Subband": Subband,
    "SupportVectorMachine": SupportVectorMachine,
    "TableNetwork": TableNetwork,
    "ToSUV": ToSUV,
    "TrainingRange": TrainingRange,
    "Transform": Transform,
    "VolumeScores": VolumeScores,
}
