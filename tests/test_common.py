"""Every estimator faces scikit-learn's checks, and every image estimator the same checks on scans."""

import inspect
import pickle
import subprocess
import sys
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.utils import check_array, column_or_1d, estimator_checks, get_tags
from sklearn.utils.validation import check_is_fitted

import skradiomics
from skradiomics import CNN3DFeaturizer, MultiKernelSVC, Quantizer, ReliefSelector, Scan, TextureExtractor
from skradiomics.model_selection.survival_mixin import CoxMixin
from skradiomics.scan.base import ScanTransformer
from tests.helpers import SPACING, random_arrays

NETWORK = {"max_epochs": 1, "random_state": 0}
SMALL = {
    CNN3DFeaturizer: {"patch_size": 4, "patches_per_scan": 3, **NETWORK},
    skradiomics.ResNet18Featurizer: {"weights": None, "image_size": 8, "slices_per_scan": 2, "random_state": 0},
    skradiomics.ResNet18Classifier: {**NETWORK, "max_epochs": 2, "image_size": 8, "slices_per_scan": 2},
    skradiomics.OmegaSearchCV: {"estimator": MultiKernelSVC()},
    skradiomics.SurvivalModel: {"estimator": skradiomics.MultiKernelCox()},
    skradiomics.ComBatHarmonizer: {"site": None},
    skradiomics.RobustnessSelector: {"extractor": TextureExtractor("firstorder"), "threshold": 0.3},
}
CLASSES = [
    cls
    for _, cls in inspect.getmembers(skradiomics, inspect.isclass)
    if issubclass(cls, BaseEstimator) and not inspect.isabstract(cls)
]
FOR_SURVIVAL = [cls for cls in CLASSES if issubclass(cls, CoxMixin)]
FILL_GAPS = ("ClinicalEncoder", "Lasso", "RankNormalizer")


def with_numbers_as_times(cls):
    """scikit-learn's checks know no survival, so their y becomes times, with two in three of them events."""

    def as_survival(y):
        if y is None:
            return None
        times = column_or_1d(check_array(y, ensure_2d=False, dtype=float), warn=True)
        return skradiomics.make_survival(times - times.min(), np.arange(len(times)) % 3 < 2)

    def fit(self, X, y):
        return cls.fit(self, X, as_survival(y))

    def score(self, X, y):
        return cls.score(self, X, as_survival(y))

    name = f"Timed{cls.__name__}"
    globals()[name] = type(name, (cls,), {"fit": fit, "score": score, "__module__": __name__})  # For pickle.
    return globals()[name]


class TwoSiteHarmonizer(skradiomics.ComBatHarmonizer):
    """scikit-learn's checks know no sites, so their last column becomes two, on either side of its training median."""

    def fit(self, X, y=None):
        self._median = np.median(self._last_column(X))
        return super().fit(self._with_sites(X), y)

    def transform(self, X):
        check_is_fitted(self)
        return super().transform(self._with_sites(X))

    def _last_column(self, X):
        """The other columns are left for the harmonizer to check."""
        return check_array(X, dtype=None, ensure_all_finite=False)[:, -1].astype(float)

    def _with_sites(self, X):
        sites = self._last_column(X) > self._median
        if isinstance(X, pd.DataFrame):
            table = X.copy()
            table.isetitem(table.shape[1] - 1, sites)
            return table
        array = np.array(X)
        array[:, -1] = sites
        return array


HARMONIZERS = [TwoSiteHarmonizer(site=-1), TwoSiteHarmonizer(site=-1, reference=0, unseen="adopt")]
TIMED = [with_numbers_as_times(cls)(**SMALL.get(cls, {})) for cls in FOR_SURVIVAL]
ESTIMATORS = [
    *(cls(**SMALL.get(cls, {})) for cls in CLASSES if cls not in FOR_SURVIVAL),
    skradiomics.OmegaSearchCV(skradiomics.MultiKernelRidge()),
    skradiomics.IsotropicResampler([0.7, 2]),
    Quantizer(["equal", "lloyd"], 4),
    skradiomics.FilterBank([skradiomics.WaveletBandPass([0.5, 2]), skradiomics.GradientMagnitude()]),
    skradiomics.WaveletSubbands("db2", "LLH", level=2, convention="ibsi", rotations="mean", padding="mirror"),
    skradiomics.IntensityNormalizer("nyul"),
    skradiomics.Resegmenter(n_sigma=2),
    ReliefSelector(k=1, n_neighbors=3, power=1),
    MultiKernelSVC("chi2", probability=True),
    skradiomics.CalibratedModel(MultiKernelSVC()),
]
TRANSFORMERS = [estimator for estimator in ESTIMATORS if hasattr(estimator, "transform")]
ON_SCANS = [
    estimator for estimator in TRANSFORMERS if isinstance(estimator, ScanTransformer | skradiomics.RobustnessSelector)
]
ON_NUMBERS = [estimator for estimator in ESTIMATORS if estimator not in ON_SCANS]
numbers_as_signals = pytest.mark.filterwarnings(
    "ignore:.*got a table of numbers", "ignore:ComBatHarmonizer has one site"
)


@numbers_as_signals
@estimator_checks.parametrize_with_checks(ESTIMATORS + TIMED + HARMONIZERS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("harmonizer", HARMONIZERS, ids=repr)
def test_the_checked_harmonizers_have_two_sites_and_change_their_input(harmonizer, rng):
    X = rng.normal(size=(40, 4))
    is_second_site = X[:, -1] > np.median(X[:, -1])
    X[is_second_site, :-1] += 5
    fitted = clone(harmonizer).fit(X)
    output = fitted.transform(X)
    assert fitted.sites_.tolist() == [0, 1]
    assert (output[is_second_site] < X[is_second_site, :-1] - 1).all()
    assert_allclose(output[is_second_site].mean(axis=0), output[~is_second_site].mean(axis=0), atol=0.5)


@pytest.mark.parametrize("estimator", ESTIMATORS + HARMONIZERS, ids=repr)
def test_no_tag_opts_out_of_checks(estimator):
    tags = get_tags(estimator)
    assert tags.input_tags.two_d_array
    assert tags.requires_fit
    assert not any([tags.no_validation, tags.non_deterministic, tags._skip_test])
    assert tags.input_tags.allow_nan == type(estimator).__name__.startswith(FILL_GAPS)
    assert not getattr(tags.classifier_tags or tags.regressor_tags, "poor_score", False)


@numbers_as_signals
@pytest.mark.parametrize("estimator", ON_NUMBERS + HARMONIZERS, ids=repr)
def test_column_names_are_checked(estimator):
    """These further checks pass numbers in named columns, so image steps get them on scans, in ``TestOnScans``."""
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@numbers_as_signals
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", TRANSFORMERS + HARMONIZERS, ids=repr)
def test_feature_names_and_set_output(estimator):
    on_arrays = [
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_set_output_transform,
    ]
    on_named_numbers = [
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ]
    checks = on_arrays if estimator in ON_SCANS else on_arrays + on_named_numbers
    for check in checks:
        check(type(estimator).__name__, estimator)


def numbers(output):
    """A transformer's output, one flat array per patient."""
    if output.dtype != object:
        return list(output)
    return [np.concatenate([voxels(scan.load()) for scan in row]) for row in output]


def voxels(volume):
    arrays = [volume.image, volume.mask]
    if volume.levels is not None:
        arrays.append(volume.levels)
    return np.concatenate(arrays, axis=None)


def assert_same(first, second):
    for a, b in zip(numbers(first), numbers(second), strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize("estimator", ON_SCANS, ids=repr)
class TestOnScans:
    y = np.array([0, 1, 1, 0, 1])

    @pytest.fixture
    def X(self, rng):
        scans = {name: [Scan(*random_arrays(rng), spacing=SPACING) for _ in self.y] for name in ("t1", "pet")}
        return pd.DataFrame(scans, index=list("abcde"))

    def uncached(self, estimator, **parameters):
        wanted = {"cache": False, **parameters}
        known = {name: value for name, value in wanted.items() if name in estimator.get_params()}
        return clone(estimator).set_params(**known)

    def test_clone_and_pickle(self, estimator, X):
        fitted = self.uncached(estimator).fit(X, self.y)
        expected = fitted.transform(X)
        assert_same(clone(fitted).fit_transform(X, self.y), expected)
        assert_same(pickle.loads(pickle.dumps(fitted)).transform(pickle.loads(pickle.dumps(X))), expected)

    def test_subset_and_order(self, estimator, X):
        fitted = self.uncached(estimator).fit(X, self.y)
        expected = fitted.transform(X)
        for rows in ([3], [4, 0, 2], [1, 1]):
            assert_same(fitted.transform(X.iloc[rows]), expected[rows])

    def test_n_jobs_and_cache(self, estimator, X, tmp_path):
        expected = self.uncached(estimator).fit_transform(X, self.y)
        for cache in (False, True, True, tmp_path, tmp_path):
            assert_same(self.uncached(estimator, n_jobs=2, cache=cache).fit_transform(X, self.y), expected)

    def test_inputs_untouched(self, estimator, X):
        before = joblib.hash(X)
        numbers(clone(estimator).fit_transform(X, self.y))
        assert joblib.hash(X) == before

    def test_containers(self, estimator, X):
        expected = self.uncached(estimator).fit_transform(X[["t1"]], self.y)
        for same in (X["t1"], X["t1"].tolist(), X["t1"].to_numpy(), X[["t1"]].to_numpy().tolist()):
            assert_same(self.uncached(estimator).fit_transform(same, self.y), expected)

    def test_pandas_output(self, estimator, X):
        fitted = clone(estimator).set_output(transform="pandas")
        output = fitted.fit_transform(X, self.y)
        assert output.index.equals(X.index)
        assert output.columns.is_unique
        assert output.columns.tolist() == fitted.get_feature_names_out().tolist()
        assert output.columns[0].startswith("t1")
        assert output.columns[-1].startswith("pet")
        with config_context(transform_output="pandas"):
            assert clone(estimator).fit_transform(X, self.y).columns.equals(output.columns)
        for other in (X[["pet", "t1"]], X[["t1"]], X.rename(columns=str.upper)):
            with pytest.raises(ValueError, match="feature names"):
                fitted.transform(other)
        with pytest.raises(ValueError, match="input_features is not equal to feature_names_in_"):
            fitted.get_feature_names_out(["pet", "t1"])

    def test_a_stack_of_images_becomes_scans(self, estimator, rng):
        stack = rng.normal(size=(5, 4, 6, 5))
        expected = self.uncached(estimator).fit_transform([Scan(image) for image in stack], self.y)
        assert_same(self.uncached(estimator).fit_transform(stack, self.y), expected)

    def test_a_column_of_data_is_refused(self, estimator):
        data = pd.DataFrame({"age": [61.0, 70, 55, 48, 66], "weight": [70.0, 82, 64, 90, 77]})
        for mistake, words in [
            (data, "'age', 'weight'"),
            (data.age, "'age'"),
            (data[["age"]].to_numpy(), "one column"),
        ]:
            with pytest.raises(ValueError, match=f"takes scans.*{words}.*ColumnTransformer"):
                clone(estimator).fit(mistake, self.y)

    def test_a_table_of_numbers_warns(self, estimator, rng):
        with pytest.warns(UserWarning, match=r"one-dimensional signals.*Scan\(image, mask"):
            clone(estimator).fit(rng.normal(size=(5, 6)), self.y)


@pytest.mark.parametrize("dimension", ["2d", "3d"])
def test_the_classifier_on_scans(cohort, dimension):
    X, y = cohort
    before = joblib.hash(X)
    model = skradiomics.ResNet18Classifier(dimension, cache=False, **SMALL[skradiomics.ResNet18Classifier])
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(clone(model).set_params(n_jobs=2).fit(X, y).predict_proba(X), expected)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X.iloc[[4, 0, 2]]), expected[[4, 0, 2]])
    assert_array_equal(model.predict(X), expected.argmax(axis=1))
    assert joblib.hash(X) == before


@numbers_as_signals
@pytest.mark.parametrize("estimator", ESTIMATORS + [cls(**SMALL.get(cls, {})) for cls in FOR_SURVIVAL], ids=repr)
def test_every_estimator_survives_the_model_file_as_plain_data(estimator, rng, tmp_path):
    is_on_scans = estimator in ON_SCANS
    X = [Scan(*random_arrays(rng), spacing=SPACING) for _ in range(12)] if is_on_scans else rng.random((12, 6))
    y = skradiomics.make_survival(rng.random(12), np.ones(12)) if isinstance(estimator, CoxMixin) else np.arange(12) % 2
    fitted = clone(estimator).fit(X, y)
    loaded = skradiomics.load_model(skradiomics.save_model(fitted, tmp_path / "model.skr"))
    assert repr(loaded) == repr(fitted)
    if hasattr(fitted, "transform"):
        assert_same(loaded.transform(X), fitted.transform(X))
    else:
        method = next(name for name in ("predict_proba", "decision_function", "predict") if hasattr(fitted, name))
        assert_allclose(getattr(loaded, method)(X), getattr(fitted, method)(X), atol=1e-12)
    with zipfile.ZipFile(tmp_path / "model.skr") as archive:
        assert [name for name in archive.namelist() if name.endswith("skops") and not is_default(name)] == []


def is_default(file):
    """What CalibratedModel and RegressionModel wrap if they are given nothing."""
    return file.endswith(("_LogisticRegression.skops", "_Ridge.skops"))


def test_the_suites_cover_the_public_estimators():
    assert {TextureExtractor, CNN3DFeaturizer, MultiKernelSVC, Quantizer} < set(CLASSES)


def test_import_is_light():
    names = ", ".join(name for name in skradiomics.__all__ if name != "plotting")
    code = f"import sys; from skradiomics import {names}; sys.exit(bool({{'torch', 'matplotlib'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
