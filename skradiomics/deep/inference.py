"""A trained network as a measure of scans."""

from dataclasses import dataclass, field
from typing import Any

import torch

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.deep.architecture import Architecture
from skradiomics.deep.devices import Map, reproducible
from skradiomics.deep.network import Network
from skradiomics.deep.sampling import Sampler
from skradiomics.scan.plan import Measure
from skradiomics.volume import Volume

_PIECE_ON_A_GPU = 64


@dataclass(frozen=True, eq=False)
class MeanOutput(Measure):
    """A network's features or class scores, averaged over a scan's samples."""

    sampler: Sampler
    architecture: Architecture
    n_classes: int
    scores: bool
    device: str
    digest: str
    weights: Array = field(repr=False)

    @lazy
    def network(self) -> Network:
        return self.architecture.build(self.n_classes).load_vector(self.weights).to(self.device).eval()

    def __call__(self, volume: Volume) -> Array:
        with reproducible() as spread, torch.no_grad():
            features = self._mean_features(volume, spread)
            return (self.network.classify(features) if self.scores else features).cpu().numpy().ravel()

    def _mean_features(self, volume: Volume, spread: Map) -> torch.Tensor:
        network = self.network

        @torch.no_grad()
        def total(piece: torch.Tensor) -> torch.Tensor:
            return network.features(piece).sum(dim=0)

        samples = torch.from_numpy(self.sampler(volume)).view(-1, *self.sampler.shape).to(self.device)
        sums = (
            spread(total, samples.split(network.piece_size))
            if samples.is_cpu
            else map(total, samples.split(_PIECE_ON_A_GPU))
        )
        return torch.stack(list(sums)).sum(dim=0, keepdim=True) / len(samples)

    def activation_map(self, volume: Volume, target: int | None, fine: bool) -> Array:
        """The evidence for a class, by default the one that the network favours, on the volume's grid."""

        def heat(samples: Array) -> Array:
            tensor = torch.tensor(samples, device=self.device)
            return self.network.activation_map(tensor, targets.expand(len(tensor)), fine)

        with reproducible() as spread:
            with torch.no_grad():
                favoured = self.network.classify(self._mean_features(volume, spread)).argmax(dim=1)
            targets = favoured if target is None else torch.full_like(favoured, target)
            return self.sampler.paint(volume, heat)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "network"}
