import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from skradiomics import CNN3DFeaturizer, ResNet18Classifier, ResNet18Featurizer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
NETWORKS = {
    "patches": CNN3DFeaturizer(),
    "patches, other options": CNN3DFeaturizer(13, 20, 3, 1, "leaky_relu", "max", validation_fraction=0.3),
    "slice features": ResNet18Featurizer(weights=None, image_size=64),
    "slices": ResNet18Classifier(image_size=64),
    "volumes": ResNet18Classifier("3d", image_size=32),
    "table": ResNet18Classifier(),
}
WITHOUT_A_GPU = """
import pickle, sys
model, method, X = pickle.load(sys.stdin.buffer)
pickle.dump(getattr(model, method)(X), sys.stdout.buffer)
"""


@pytest.mark.parametrize("name", NETWORKS)
def test_a_model_fitted_on_a_gpu_repeats_and_runs_without_one(cohort, rng, name):
    X, y = cohort
    X = rng.normal(size=(len(y), 40)) if name == "table" else X[["t1ce"]]
    model = clone(NETWORKS[name]).set_params(max_epochs=2, random_state=0, cache=False)
    method = "transform" if hasattr(model, "transform") else "decision_function"
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.max_memory_allocated()
    found = getattr(model.fit(X, y), method)(X)
    assert torch.cuda.max_memory_allocated() > before
    assert_array_equal(getattr(clone(model).fit(X, y), method)(X), found)
    if name != "table":
        assert np.abs(model.class_activation_map(X.iloc[0, 0])).max() > 0

    elsewhere = subprocess.run(
        [sys.executable, "-c", WITHOUT_A_GPU],
        input=pickle.dumps((model, method, X)),
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        check=True,
    )
    assert_allclose(pickle.loads(elsewhere.stdout), found, atol=1e-4 * np.abs(found).max())
