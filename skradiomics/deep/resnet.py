"""ResNet-18 (He et al., 2016) over one, two or three axes, with timm's names for its weights."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skradiomics._typing import Array
from skradiomics.deep.network import Network


class _Norm(nn.Module):
    """Batch normalisation that leaves its running statistics alone while threads train it.

    :meth:`ResNet18.settle` measures those afterwards, which is also more exact for short training.
    """

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, n_channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(n_channels))
        self.bias = nn.Parameter(torch.zeros(n_channels))
        self.register_buffer("running_mean", torch.zeros(n_channels))
        self.register_buffer("running_var", torch.ones(n_channels))
        self.frozen = False
        self.momentum = 0.0

    def forward(self, x: Tensor) -> Tensor:
        from_batch = self.training and not self.frozen and x[:, 0].numel() > 1
        mean, variance = (None, None) if from_batch and not self.momentum else (self.running_mean, self.running_var)
        return functional.batch_norm(x, mean, variance, self.weight, self.bias, from_batch, self.momentum)


class _Convolution(nn.Module):
    def __init__(self, n_axes: int, n_in: int, n_out: int, size: int, stride: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(n_out, n_in, *[size] * n_axes))
        self.stride = stride

    def forward(self, x: Tensor) -> Tensor:
        convolve = getattr(functional, f"conv{x.ndim - 2}d")
        return convolve(x, self.weight, None, self.stride, self.weight.shape[-1] // 2)


class _Block(nn.Module):
    def __init__(self, n_axes: int, n_in: int, n_out: int) -> None:
        super().__init__()
        stride = n_out // n_in
        self.conv1, self.bn1 = _Convolution(n_axes, n_in, n_out, 3, stride), _Norm(n_out)
        self.conv2, self.bn2 = _Convolution(n_axes, n_out, n_out, 3, 1), _Norm(n_out)
        shortcut = [_Convolution(n_axes, n_in, n_out, 1, stride), _Norm(n_out)] if stride > 1 else []
        self.downsample = nn.Sequential(*shortcut)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class _Linear(nn.Linear):
    def reset_parameters(self) -> None:
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)


def max_pool(x: Tensor) -> Tensor:
    """Over 3 cells at a stride of 2. Volumes take two 2D poolings, as 3D pooling's gradient varies on a GPU."""
    if x.ndim < 5:
        return getattr(functional, f"max_pool{x.ndim - 2}d")(x, 3, 2, 1)
    planes = max_pool(x.flatten(1, 2)).unflatten(1, x.shape[1:3])
    return functional.max_pool2d(planes.flatten(3), (3, 1), (2, 1), (1, 0)).unflatten(3, planes.shape[3:])


class ResNet18(Network):
    """Images have three channels, as ImageNet's do; a grey one fills all three."""

    piece_size = 8

    def __init__(self, n_axes: int, n_classes: int, fine_depth: int = 3) -> None:
        super().__init__()
        self.n_axes = n_axes
        self.fine_depth = fine_depth
        self.conv1, self.bn1 = _Convolution(n_axes, 3 if n_axes == 2 else 1, 64, 7, 2), _Norm(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(n_axes, n_in, n_out), _Block(n_axes, n_out, n_out))
            for n_in, n_out in itertools.pairwise((64, 64, 128, 256, 512))
        )
        self.fc = _Linear(512, n_classes)

    def initialize(self, generator: torch.Generator) -> Self:
        for module in self.modules():
            if isinstance(module, _Convolution):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu", generator=generator)
        return self

    def load_pretrained(self, weights: dict[str, Tensor]) -> Self:
        """Take all but the last layer from a checkpoint, and keep its normalisation statistics."""
        own = self.state_dict()
        wanted = [name for name in own if not name.startswith("fc.")]
        if wrong := [name for name in wanted if name not in weights or weights[name].shape != own[name].shape]:
            raise ValueError(f"The weights are not those of a {self.n_axes}D ResNet-18: {wrong[0]} does not fit.")
        self.load_state_dict({name: weights[name] for name in wanted}, strict=False)
        for norm in self._norms():
            norm.frozen = True
        return self

    def stages(self) -> Sequence[Callable[[Tensor], Tensor]]:
        return [self._add_channels, self._stem, self.layer1, self.layer2, self.layer3, self.layer4, self._average]

    def cell_positions(self, depth: int, spread: Array) -> tuple[Array, Array | float]:
        # A cell is centred on every stride-th sample from the first. The classical map spreads them evenly instead.
        stride = {1: 1, 3: 4, 4: 8}.get(depth)
        return (np.full(self.n_axes, stride), 0) if stride else (spread, (spread - 1) / 2)

    def classify(self, features: Tensor) -> Tensor:
        return self.fc(features)

    def settle(self, batches: Iterable[Tensor]) -> None:
        norms = [norm for norm in self._norms() if not norm.frozen]
        self.train()
        with torch.no_grad():
            for count, batch in enumerate(batches if norms else (), start=1):
                for norm in norms:
                    norm.momentum = 1 / count
                self.features(batch)
        for norm in norms:
            norm.momentum = 0.0

    def _norms(self) -> list[_Norm]:
        return [module for module in self.modules() if isinstance(module, _Norm)]

    def _add_channels(self, samples: Tensor) -> Tensor:
        return samples[:, None].expand(-1, self.conv1.weight.shape[1], *samples.shape[1:])

    def _stem(self, x: Tensor) -> Tensor:
        return max_pool(self.bn1(self.conv1(x)).relu())

    def _average(self, x: Tensor) -> Tensor:
        return x.flatten(2).mean(dim=2)


class ColumnResNet18(ResNet18):
    """For a table: each column is first multiplied by a learned gain.

    Convolutions treat all positions alike, so without it they can hardly single out a column.
    """

    piece_size = 32
    _GAIN_RATE = 100
    """How much faster than the other weights the gains move, which they must before the rows are learned by heart."""

    def __init__(self, n_columns: int, n_classes: int) -> None:
        super().__init__(1, n_classes, fine_depth=1)
        self.gain = nn.Parameter(torch.full((n_columns,), 1 / self._GAIN_RATE))

    def _add_channels(self, samples: Tensor) -> Tensor:
        return super()._add_channels(samples * self.gain * self._GAIN_RATE)
