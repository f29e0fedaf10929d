"""A trained patch network as a measure of scans."""

import hashlib
from dataclasses import dataclass

import torch

from skradiomics._compute import lazy
from skradiomics.deep.architecture import Architecture
from skradiomics.deep.cnn3d import PatchNetwork
from skradiomics.deep.devices import reproducible
from skradiomics.deep.patches import CutPatches
from skradiomics.scan.plan import Measure
from skradiomics.volume import Array, Volume

_BATCH = 8


@dataclass(frozen=True, eq=False, repr=False)
class MeanActivations(Measure):
    """The last convolution's activations, averaged over a scan's patches."""

    patches: CutPatches
    architecture: Architecture
    n_classes: int
    device: str
    weights: Array

    @lazy
    def network(self) -> PatchNetwork:
        network = PatchNetwork(self.architecture, self.n_classes)
        torch.nn.utils.vector_to_parameters(torch.tensor(self.weights), network.parameters())
        return network.to(self.device)

    def __call__(self, volume: Volume) -> Array:
        patches = torch.from_numpy(self.patches(volume)).view(-1, *[self.patches.size] * 3).to(self.device)
        with reproducible(), torch.no_grad():
            total = torch.stack([self.network.activations(part).sum(dim=0) for part in patches.split(_BATCH)])
            return (total.sum(dim=0) / len(patches)).cpu().numpy().ravel()

    def __repr__(self) -> str:
        weights = hashlib.sha256(self.weights.tobytes()).hexdigest()
        return f"MeanActivations({self.patches}, {self.architecture}, {self.device}, {weights})"
