"""The steps of a deep view."""

from skradiomics._typing import Estimator, Seed
from skradiomics.deep.featurizer import CNN3DFeaturizer
from skradiomics.deep.resnet_featurizer import ResNet18Featurizer
from skradiomics.preprocessing.resampling import IsotropicResampler


def network_steps(deep: bool | str, n_jobs: int | None, random_state: Seed) -> list[Estimator]:
    """List the steps that the option ``deep`` asks for, which are none for False."""
    if deep not in (True, False, "resnet18"):
        raise ValueError(f'deep must be True, False or "resnet18"; got {deep!r}.')
    if deep == "resnet18":
        return [ResNet18Featurizer(n_jobs=n_jobs)]
    if deep:
        return [IsotropicResampler(spacing=1), CNN3DFeaturizer(random_state=random_state, n_jobs=n_jobs)]
    return []
