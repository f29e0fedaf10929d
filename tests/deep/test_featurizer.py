import pickle
import pickletools

import numpy as np
import pytest
import skorch
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from skradiomics import CNN3DFeaturizer, FailedScansWarning, IsotropicResampler, MultiKernelSVC, ReliefSelector, Scan
from skradiomics.datasets import make_glioma_cohort
from skradiomics.deep import training
from skradiomics.deep.sampling import Patches
from skradiomics.scan import runner
from tests.helpers import random_arrays


def small(**parameters):
    defaults = {"patch_size": 8, "patches_per_scan": 6, "max_epochs": 2, "random_state": 0, "cache": False}
    return CNN3DFeaturizer(**defaults | parameters)


def test_patches_are_centred_in_the_region_normalised_and_padded(rng):
    image, mask = random_arrays(rng)
    image += rng.random(image.shape)
    z = np.where(mask, (image - image[mask].mean()) / image[mask].std(), 0)
    patches = Patches(size=24, count=46)(Scan(image, mask).load()).reshape(46, 24, 24, 24)
    centres = [np.unravel_index(np.abs(z - patch[12, 12, 12]).argmin(), z.shape) for patch in patches]
    assert len(set(centres)) == 46
    assert {centre[0] for centre in centres} == set(mask.nonzero()[0])
    for patch, centre in zip(patches, centres, strict=True):
        assert mask[centre]
        assert_allclose(patch, np.pad(z, 12)[tuple(slice(c, c + 24) for c in centre)], atol=1e-6)


def test_a_tiny_flat_region_gives_a_patch_per_voxel():
    assert_array_equal(Patches(size=4, count=46)(Scan(np.full((1, 1, 3), 0.1)).load()), np.zeros(3 * 4**3))


def test_the_seed_decides_the_features_whichever_scans_share_a_batch(cohort, monkeypatch):
    X, y = cohort
    states = torch.get_rng_state(), np.random.get_state()[1]  # noqa: NPY002
    features = [small().fit_transform(X, y)]
    monkeypatch.setattr(runner, "_SCANS_AT_ONCE", 3)
    assert_array_equal(small(n_jobs=2).fit(X, y).transform(X[:0:-1]), features[0][:0:-1])
    assert not np.allclose(small(random_state=1).fit_transform(X, y), features[0])
    assert torch.equal(torch.get_rng_state(), states[0])
    assert_array_equal(np.random.get_state()[1], states[1])  # noqa: NPY002


def test_many_regions_of_few_images_are_not_all_held_at_once(cohort, monkeypatch):
    X, y = cohort[0][["flair"]], cohort[1]
    model = small().fit(X, y)
    sizes = []
    finish = runner._finish_together
    monkeypatch.setattr(runner, "_SCANS_AT_ONCE", 6)
    monkeypatch.setattr(runner, "_finish_together", lambda *job: (sizes.append(len(job[0])), finish(*job)))
    model.transform(X.iloc[list(range(4)) * 6])
    assert sizes == [6] * 4


def test_a_pickle_holds_nothing_of_torch(cohort):
    pickled = pickle.dumps(small().fit(*cohort))
    assert not any("torch" in argument for _, argument, _ in pickletools.genops(pickled) if isinstance(argument, str))


def test_every_option_of_the_paper_works_in_a_grid_search(cohort):
    X, y = cohort
    options = {"kernel_size": [3, 4, 5], "stride": [2], "activation": ["leaky_relu", "sigmoid"], "pooling": ["max"]}
    grid = [{f"cnn3dfeaturizer__{name}": values} for name, values in options.items()]
    model = make_pipeline(small(patch_size=24, patches_per_scan=2, max_epochs=1), MultiKernelSVC())
    search = GridSearchCV(model, grid, cv=2, error_score="raise").fit(X[["flair"]], y)
    assert np.isfinite(search.cv_results_["mean_test_score"]).tolist() == [True] * 7


def test_the_loss_weighs_classes_and_their_patients_equally():
    patients = np.repeat([0, 1, 2, 3], [5, 1, 3, 2])
    weights = training.balanced_weights(patients, classes=np.array([0, 0, 0, 1]))
    assert_allclose(np.bincount(patients, weights), np.array([1, 1, 1, 3]) * 11 / 6)


def test_on_identical_scans_the_loss_stays_that_of_even_odds(rng):
    X = [Scan(*random_arrays(rng))] * 10
    losses = small(max_epochs=15, batch_size=60).fit(X, [0] * 9 + [1]).history_[0].train_loss
    assert_allclose(losses, np.log(2), atol=0.01)  # Unweighted, it would fall toward 0.33.


def test_validation_holds_out_whole_patients_and_stops_early(cohort, monkeypatch):
    seen = []
    original = training._Samples
    monkeypatch.setattr(training, "_Samples", lambda e, rows: seen.append(e.patients[rows]) or original(e, rows))
    X, _ = cohort
    y = np.arange(8) % 2
    history = small(validation_fraction=0.25, max_epochs=50, learning_rate=0.02).fit(X["flair"], y).history_[0]
    trained, validated = map(set, seen)
    assert not trained & validated
    assert sorted(y[list(validated)]) == [0, 1]
    assert len(history) == history.valid_loss.argmin() + 4 < 50


def test_ctrl_c_stops_training_and_caches_no_network(cohort, monkeypatch):
    def interrupt(*arguments, **keywords):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(skorch.NeuralNet, "train_step", interrupt)
        with pytest.raises(KeyboardInterrupt):
            small(cache=True).fit(*cohort)
    assert len(small(cache=True).fit(*cohort).history_[0]) == 2


def test_the_networks_cache_tells_labels_rows_and_parameters_apart(cohort):
    X, y = cohort
    cases = [(X, y, {}), (X, 1 - y, {}), (X[:6], y[:6], {}), (X, y, {"max_epochs": 1}), (X, y, {"random_state": 1})]
    cases += [(X, y, {"random_state": None})] * 2
    weights = {small(cache=True, **p).fit(X["flair"], y).weights_[0].tobytes() for X, y, p in cases}
    assert len(weights) == len(cases)


def test_a_failed_scan_is_left_out_of_training(cohort):
    X, y = cohort
    scans = [Scan("absent.nii"), *X["flair"]]
    with pytest.warns(UserWarning, match="1 of 9 scans failed"):
        features = small(on_error="nan").fit_transform(scans, [0, *y])
    assert np.isnan(features[0]).all()
    assert_array_equal(features[1:], small().fit_transform(X["flair"], y))


def test_training_beats_the_untrained_network_on_held_out_patients():
    X, y = make_glioma_cohort(120, random_state=1, separation=1.3)
    auc = {}
    for name, parameters in {"trained": {}, "untrained": {"max_epochs": 0}}.items():
        featurizer = CNN3DFeaturizer(random_state=0, **parameters)
        steps = [IsotropicResampler(1), featurizer, MinMaxScaler(clip=True), ReliefSelector(n_neighbors=10)]
        model = make_pipeline(*steps, MultiKernelSVC("chi2")).fit(X[["t1ce"]][:40], y[:40])
        assert model[-2].n_features_in_ == 13_824
        auc[name] = roc_auc_score(y[40:], model.decision_function(X[["t1ce"]][40:]))
    assert auc["trained"] >= 0.8
    assert auc["trained"] > auc["untrained"]


def test_a_network_that_missed_a_scan_is_not_cached(cohort):
    X, y = cohort
    scans = [Scan(np.ones((3, 3, 3)), np.zeros((3, 3, 3))), *X["flair"][1:]]
    for _ in range(2):
        with pytest.warns(FailedScansWarning):
            small(on_error="nan").fit(scans, y)
