import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.helpers import AFFINE, random_arrays

ROTATIONS = {"axial": [0, 0, 0], "coronal": [90, 0, 0], "sagittal": [0, 90, 0], "oblique": [20, -35, 10]}


@pytest.fixture(params=ROTATIONS)
def affine(request):
    rotation = np.eye(4)
    rotation[:3, :3] = Rotation.from_euler("xyz", ROTATIONS[request.param], degrees=True).as_matrix()
    return rotation @ AFFINE


@pytest.fixture
def image(rng):
    return random_arrays(rng)[0] - 200
