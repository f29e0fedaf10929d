import os

import numpy as np
import pandas as pd
import pytest
import skimage.data
import torch
from numpy.testing import assert_allclose
from safetensors.torch import load_file

from skradiomics import CNN3DFeaturizer, ResNet18Classifier, ResNet18Featurizer, Scan, make_fusion_model, plotting
from skradiomics.deep.devices import repeatable
from skradiomics.deep.pretrained import locate_weights
from skradiomics.deep.resnet import ResNet18, pool_volumes_by_planes
from skradiomics.deep.sampling import Resized

REVISION = "491b427b45c94c7fb0e78b5474cc919aff584bbf"


@pytest.fixture(scope="module")
def imagenet():
    try:
        return locate_weights("imagenet")
    except OSError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


def test_the_imagenet_network_has_the_papers_shapes_and_names_a_cat(imagenet):
    network = ResNet18(n_axes=2, n_classes=1000).eval()
    missing, unused = network.load_state_dict(load_file(imagenet), strict=False)
    assert (missing, unused) == ([], [])
    assert sum(parameter.numel() for parameter in network.parameters()) == 11_689_512

    photograph = skimage.transform.resize(skimage.data.chelsea()[:, 75:375], (224, 224))
    x = torch.tensor((photograph - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).float().permute(2, 0, 1)[None]
    shapes = [network.conv1(x).shape[1:]]
    with torch.no_grad():
        for stage in network.stages()[1:]:
            shapes.append((x := stage(x)).shape[1:])
        scores = network.classify(x)
    assert shapes == [(64, 112, 112), (64, 56, 56), (64, 56, 56), (128, 28, 28), (256, 14, 14), (512, 7, 7), (512,)]
    assert scores.shape == (1, 1000)
    assert scores.argmax() in (281, 282, 285)  # ImageNet's tabby, tiger cat and Egyptian cat.


def test_frozen_features_need_no_labels_and_equal_a_local_files(imagenet, cohort, tmp_path):
    X, y = cohort
    (tmp_path / "w.safetensors").write_bytes(imagenet.read_bytes())
    features = ResNet18Featurizer(image_size=64).fit_transform(X["t1ce"])
    assert features.shape == (8, 512)
    assert len(np.unique(features, axis=0)) == 8
    local = ResNet18Featurizer(tmp_path / "w.safetensors", image_size=64, cache=False)
    assert_allclose(local.fit(X["t1ce"][:2], y[:2]).transform(X["t1ce"]), features)
    model = make_fusion_model("t1ce", deep="resnet18")
    model.set_params(columntransformer__t1ce_texture="drop", multikernelsvc__views=["t1ce_deep"])
    model.set_params(columntransformer__t1ce_deep__resnet18featurizer__image_size=64)
    assert model.fit(X, y)[-1].feature_names_in_[0].startswith("t1ce_deep__original_resnet18_")


def test_without_a_network_it_says_where_to_put_the_file(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(
        OSError, match=r"save https://huggingface\.co/timm/resnet18\.a1_in1k/resolve/491b427.*pass weights="
    ):
        ResNet18Featurizer().fit([Scan(np.ones((3, 3)))])


def test_the_weights_are_those_of_one_revision(imagenet):
    assert imagenet.parent.name == REVISION


@pytest.mark.parametrize("precision", ["ieee", "tf32"])
def test_a_users_precision_setting_is_kept(request, precision):
    convolutions = torch.backends.cudnn.conv
    before, convolutions.fp32_precision = convolutions.fp32_precision, precision
    request.addfinalizer(lambda: setattr(convolutions, "fp32_precision", before))
    with repeatable("cuda"):  # It only sets flags, so it needs no GPU.
        assert (convolutions.fp32_precision, torch.backends.cudnn.deterministic) == ("ieee", True)
    assert torch.backends.cudnn.conv.fp32_precision == precision


def test_samples_keep_the_regions_proportions(rng):
    volume = Scan(rng.normal(size=(3, 20, 10)), spacing=(5, 0.5, 2)).load()
    slices = Resized(32, count=8)(volume).reshape(3, 32, 32) != 0
    assert (slices.any(axis=2).sum(axis=1).tolist(), slices.all(axis=2).sum()) == ([16] * 3, 3 * 16)
    assert np.ptp(np.argwhere(Resized(32, count=None)(volume).reshape(32, 32, 32)), axis=0).tolist() == [23, 15, 31]


@pytest.mark.parametrize(("n_rows", "batch_size"), [(2, 32), (33, 32), (5, 2), (3, 1)])
def test_any_number_of_rows_trains(rng, n_rows, batch_size):
    X, y = rng.normal(size=(n_rows, 5)), np.arange(n_rows) % 2
    model = ResNet18Classifier(max_epochs=1, batch_size=batch_size, random_state=0).fit(X, y)
    assert np.isfinite(model.predict_proba(X)).all()


def test_the_fine_map_peaks_at_planted_columns_and_the_coarse_has_three_cells(rng):
    y = np.arange(300) % 2
    X = pd.DataFrame(rng.normal(size=(300, 86))).add_prefix("f")
    X[["f17", "f61"]] += 2.5 * y[:, None]
    model = ResNet18Classifier(random_state=0).fit(X[:100], y[:100])
    assert set(np.argsort(model.feature_importances_)[-2:]) == {17, 61}
    assert model.score(X[100:], y[100:]) > 0.75
    assert {label.get_text() for label in plotting.plot_feature_importances(model, top=2).get_yticklabels()} == {
        "f17",
        "f61",
    }
    assert_allclose(plotting.plot_training_curves(model).lines[0].get_ydata(), model.history_[0].train_loss)

    coarse = model.set_params(cam="coarse", max_epochs=1).fit(X[:100], y[:100]).feature_importances_
    centres = (np.arange(3) + 0.5) * 86 / 3 - 0.5
    basis = np.transpose([np.interp(np.arange(86), centres, cell) for cell in np.eye(3)])
    assert_allclose(basis @ np.linalg.lstsq(basis, coarse)[0], coarse, atol=1e-12)
    assert np.ptp(coarse) > 1e-6


def spotted_cohort(n, seed, thickness=2):
    """Every second scan has a bright ball of radius 4 mm. Also returns each voxel's distance from it."""
    rng = np.random.default_rng(seed)
    positions = np.moveaxis(np.indices((24 // thickness, 32, 28)), 0, -1) * [thickness, 1, 1]
    distances = [
        np.linalg.norm(positions - rng.integers([3, 6, 6], [9, 26, 22]) * [2, 1, 1], axis=-1) for _ in range(n)
    ]
    images = [rng.normal(size=d.shape) + 4 * (k % 2) * (d < 4) for k, d in enumerate(distances)]
    return (
        [Scan(image, spacing=(thickness, 1, 1)) for image in images],
        np.array(["plain", "spot"] * (n // 2)),
        distances,
    )


@pytest.mark.parametrize(
    "model",
    [
        CNN3DFeaturizer(patch_size=16, max_epochs=8),
        ResNet18Classifier(image_size=64, slices_per_scan=4, max_epochs=6),
        ResNet18Classifier("3d", image_size=32, max_epochs=6, batch_size=8),
        ResNet18Featurizer(image_size=64, slices_per_scan=4, max_epochs=8),
    ],
    ids=["cnn3d", "slices", "volume", "fine-tuned"],
)
def test_the_default_map_peaks_in_a_planted_spot(model, request):
    if isinstance(model, ResNet18Featurizer):
        request.getfixturevalue("imagenet")
    thickness = 1 if isinstance(model, CNN3DFeaturizer) else 2  # Patches are meant for isotropic voxels.
    model.set_params(random_state=0).fit(*spotted_cohort(24, 2, thickness)[:2])
    scans, _, distances = spotted_cohort(10, 3, thickness)
    maps = [model.class_activation_map(scan, "spot") for scan in scans[1::2]]
    assert np.median([d.flat[heat.argmax()] for d, heat in zip(distances[1::2], maps, strict=True)]) <= 4
    assert_allclose(model.class_activation_map(scans[1], "plain"), -maps[0], atol=1e-6)
    assert plotting.plot_scan(scans[1], maps[0])[0].images[1].get_array().max() == maps[0].max()


@pytest.mark.parametrize("shape", [(1, 1, 1), (4, 7, 2), (9, 6, 5)])
def test_pooling_a_volume_equals_torchs_own(rng, shape):
    x = torch.tensor(rng.normal(size=(2, 3, *shape)), requires_grad=True)
    found, expected = pool_volumes_by_planes(x), torch.nn.functional.max_pool3d(x, 3, 2, 1)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), x) for y in (found, expected)))
