"""A trained network as a measure of scans."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from skradiomics._lazy import lazy
from skradiomics._typing import Array
from skradiomics.deep.architecture import Architecture
from skradiomics.deep.devices import repeatable
from skradiomics.deep.network import Network
from skradiomics.deep.sampling import Sampler
from skradiomics.scan.plan import BatchMeasure
from skradiomics.volume import Volume

_BATCH_ON_A_GPU = 128
_LEAST_BATCH_ON_A_CPU = 8


@dataclass(frozen=True, eq=False)
class MeanOutput(BatchMeasure):
    """A network's features or class scores, averaged over a scan's samples."""

    sampler: Sampler
    architecture: Architecture
    n_classes: int
    scores: bool
    device: str
    digest: str
    """Stands for the weights in the ``repr``, which keys the cache."""
    weights: Array = field(repr=False)

    @lazy
    def network(self) -> Network:
        network = self.architecture.build(self.n_classes).load_vector(self.weights)
        return network.placed(self.device).eval()

    def __call__(self, volume: Volume) -> Array:
        return self.sampler(volume)

    @torch.no_grad()
    def finish(self, parts: Sequence[Array]) -> list[Array]:
        with repeatable(self.device):
            means = self._mean_features(parts)
            # Row by row, so that a scan's scores do not depend on how many come with it.
            outputs = [self.network.classify(mean[None])[0] for mean in means] if self.scores else means
            return list(torch.stack(outputs).cpu().numpy())

    def _mean_features(self, parts: Sequence[Array]) -> list[torch.Tensor]:
        """Average the features of each scan's samples.

        Batches run across scans. All have one size, which decides torch's algorithms and so its rounding.
        """
        size = max(_LEAST_BATCH_ON_A_CPU, torch.get_num_threads()) if self.device == "cpu" else _BATCH_ON_A_GPU
        shape = self.sampler.shape
        counts = [len(part) // math.prod(shape) for part in parts]
        n_samples = sum(counts)
        missing_in_last_batch = -n_samples % size
        filling = np.zeros((missing_in_last_batch, *shape), dtype=np.float32)
        samples = torch.from_numpy(np.concatenate([*parts, filling.ravel()])).view(-1, *shape).to(self.device)
        features = torch.cat([self.network.features(batch) for batch in samples.split(size)])
        return [own.mean(dim=0) for own in features[:n_samples].split(counts)]

    def activation_map(self, volume: Volume, target: int | None, fine: bool) -> Array:
        """Map the evidence for a class, by default the one that the network favours, on the volume's grid."""
        with repeatable(self.device):
            chosen = self._favored_class(volume) if target is None else target

            def heat(samples: Array) -> Array:
                tensor = torch.tensor(samples, device=self.device)
                targets = torch.full((len(samples),), chosen, device=self.device)
                return self.network.activation_map(tensor, targets, fine)

            return self.sampler.paint(volume, heat)

    @torch.no_grad()
    def _favored_class(self, volume: Volume) -> int:
        (features,) = self._mean_features([self.sampler(volume)])
        return int(self.network.classify(features[None]).argmax())

    def __getstate__(self) -> dict[str, Any]:
        # Another process builds its own network from the weights.
        return {name: value for name, value in self.__dict__.items() if name != "network"}
