"""ResNet-18 (He et al., 2016) over one, two or three axes, with timm's names for its weights."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skradiomics._typing import Array
from skradiomics.deep.network import CellPositions, Network, unset

_CONVOLUTIONS = {1: nn.Conv1d, 2: nn.Conv2d, 3: nn.Conv3d}
_NORMS = {1: nn.BatchNorm1d, 2: nn.BatchNorm2d, 3: nn.BatchNorm3d}
_MAX_POOLS: dict[int, Callable[..., Tensor]] = {
    1: functional.max_pool1d,
    2: functional.max_pool2d,
    3: functional.max_pool3d,
}
_STEP_AT_DEPTH = {1: 1, 3: 4, 4: 8}
"""Between the cells of a fine map: at the input, after ``layer1`` and after ``layer2``."""


def _convolution(n_axes: int, n_in: int, n_out: int, size: int, stride: int) -> nn.Module:
    return unset(_CONVOLUTIONS[n_axes], n_in, n_out, size, stride, padding=size // 2, bias=False)


class _Block(nn.Module):
    """Two convolutions and a shortcut. One that doubles the channels also halves the size."""

    def __init__(self, n_axes: int, n_in: int, n_out: int) -> None:
        super().__init__()
        stride = n_out // n_in
        norm = _NORMS[n_axes]
        self.conv1 = _convolution(n_axes, n_in, n_out, size=3, stride=stride)
        self.bn1 = norm(n_out)
        self.conv2 = _convolution(n_axes, n_out, n_out, size=3, stride=1)
        self.bn2 = norm(n_out)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(_convolution(n_axes, n_in, n_out, size=1, stride=stride))
            self.downsample.append(norm(n_out))

    def forward(self, x: Tensor) -> Tensor:
        inner = self.bn1(self.conv1(x)).relu_()
        return (self.bn2(self.conv2(inner)) + self.downsample(x)).relu_()


def _layer(n_axes: int, n_in: int, n_out: int) -> nn.Sequential:
    return nn.Sequential(_Block(n_axes, n_in, n_out), _Block(n_axes, n_out, n_out))


def max_pool(x: Tensor) -> Tensor:
    """Pool over 3 cells at a stride of 2."""
    n_axes = x.ndim - 2  # After those of the samples and the channels.
    if n_axes == 3 and not x.is_cpu:
        return pool_volumes_by_planes(x)
    return _MAX_POOLS[n_axes](x, kernel_size=3, stride=2, padding=1)


def pool_volumes_by_planes(x: Tensor) -> Tensor:
    """Pool volumes by two 2D poolings, since on a GPU the gradient of 3D pooling varies from run to run."""
    planes = max_pool(x.flatten(1, 2)).unflatten(1, x.shape[1:3])
    across_planes = functional.max_pool2d(planes.flatten(3), kernel_size=(3, 1), stride=(2, 1), padding=(1, 0))
    return across_planes.unflatten(3, planes.shape[3:])


class ResNet18(Network):
    """Maps signals, images or volumes to class scores.

    Images have three channels, as ImageNet's do; a grey one fills all three.
    """

    def __init__(self, n_axes: int, n_classes: int, fine_depth: int = 3) -> None:
        super().__init__()
        self.n_axes = n_axes
        self.fine_depth = fine_depth
        self.is_pretrained = False
        self.n_channels = 3 if n_axes == 2 else 1
        self.conv1 = _convolution(n_axes, self.n_channels, 64, size=7, stride=2)
        self.bn1 = _NORMS[n_axes](64)
        self.layer1 = _layer(n_axes, 64, 64)
        self.layer2 = _layer(n_axes, 64, 128)
        self.layer3 = _layer(n_axes, 128, 256)
        self.layer4 = _layer(n_axes, 256, 512)
        self.fc = unset(nn.Linear, 512, n_classes)

    def initialize(self, generator: torch.Generator) -> Self:
        for module in self.modules():
            if isinstance(module, nn.Conv1d | nn.Conv2d | nn.Conv3d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu", generator=generator)
        return self

    def load_pretrained(self, weights: dict[str, Tensor]) -> Self:
        """Take all but the last layer from a checkpoint, and keep its normalisation statistics."""
        own = self.weights()
        wanted = [name for name in own if not name.startswith("fc.")]
        if wrong := [name for name in wanted if name not in weights or weights[name].shape != own[name].shape]:
            raise ValueError(f"The weights are not those of a {self.n_axes}D ResNet-18: {wrong[0]} does not fit.")
        self.load_state_dict({name: weights[name] for name in wanted}, strict=False)
        self.is_pretrained = True
        return self

    def stages(self) -> Sequence[Callable[[Tensor], Tensor]]:
        return [self._add_channels, self._stem, self.layer1, self.layer2, self.layer3, self.layer4, self._average]

    def cell_positions(self, depth: int, spread: Array) -> CellPositions:
        if depth in _STEP_AT_DEPTH:  # The padding centres the first cell on the first place.
            return CellPositions(step=np.full(self.n_axes, _STEP_AT_DEPTH[depth]), first=np.zeros(self.n_axes))
        return CellPositions(step=spread, first=(spread - 1) / 2)  # The classical map spreads its cells evenly.

    def classify(self, features: Tensor) -> Tensor:
        return self.fc(features)

    @property
    def learns_norms(self) -> bool:
        return not self.is_pretrained

    def train(self, mode: bool = True) -> Self:
        """Set the training mode, except for the normalisation of a pretrained network.

        A few slices would only spoil the statistics that it has from a million pictures.
        """
        super().train(mode)
        if self.is_pretrained:
            for module in self.modules():
                if isinstance(module, _NORMS[self.n_axes]):
                    module.eval()
        return self

    def _add_channels(self, samples: Tensor) -> Tensor:
        return samples[:, None].expand(-1, self.n_channels, *samples.shape[1:])

    def _stem(self, x: Tensor) -> Tensor:
        return max_pool(self.bn1(self.conv1(x)).relu_())

    def _average(self, x: Tensor) -> Tensor:
        return x.flatten(2).mean(dim=2)


class ColumnResNet18(ResNet18):
    """For a table: each column is first multiplied by a learned gain.

    Convolutions treat all positions alike, so without it they can hardly single out a column.
    """

    _GAIN_RATE = 100
    """How much faster than the other weights the gains move, which they must before the rows are learned by heart."""

    def __init__(self, n_columns: int, n_classes: int) -> None:
        super().__init__(n_axes=1, n_classes=n_classes, fine_depth=1)
        self.gain = nn.Parameter(torch.full((n_columns,), 1 / self._GAIN_RATE))

    def _add_channels(self, samples: Tensor) -> Tensor:
        return super()._add_channels(samples * self.gain * self._GAIN_RATE)
