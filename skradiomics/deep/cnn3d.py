"""The patch network: three convolutions with a pooling between each two, then a linear layer."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skradiomics._typing import Array
from skradiomics.deep.network import CellPositions, Network, unset


class Layers(NamedTuple):
    """The channels of each convolution, and what all of them share."""

    channels: tuple[int, ...]
    kernel_size: int
    stride: int
    activation: str
    pooling: str


class Halving(nn.Module):
    """Pooling by 2, which rounds the size up."""

    def __init__(self, pooling: str) -> None:
        super().__init__()
        self.is_average = pooling == "average"

    def forward(self, x: Tensor) -> Tensor:
        has_odd_side = any(length % 2 for length in x.shape[2:])
        if has_odd_side or not x.is_cpu:
            pool = functional.avg_pool3d if self.is_average else functional.max_pool3d
            return pool(x, [min(2, length) for length in x.shape[2:]], ceil_mode=True)
        # On a CPU, torch's 3D pooling takes longer than the convolutions, and one axis at a time does not.
        x = x.movedim(1, -1)
        for axis in (1, 2, 3):
            even, odd = x.unflatten(axis, (-1, 2)).unbind(axis + 1)
            x = even + odd if self.is_average else torch.maximum(even, odd)
        if self.is_average:
            x = x / 8
        return x.movedim(-1, 1)


class PatchNetwork(Network):
    """Maps patches of shape (n, size, size, size) to class scores."""

    n_axes = 3
    fine_depth = 1

    def __init__(self, layers: Layers, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.layers = layers
        size = layers.kernel_size
        activations = {"relu": nn.ReLU(inplace=True), "leaky_relu": nn.LeakyReLU(), "sigmoid": nn.Sigmoid()}
        padding = ((size - 1) // 2, size // 2) * 3  # Before and after on each axis, to keep the size.
        self.convolutions = nn.Sequential()
        for n_in, n_out in itertools.pairwise((1, *layers.channels)):
            if n_in > 1:
                self.convolutions.append(Halving(layers.pooling))
            self.convolutions.append(nn.ConstantPad3d(padding, value=0))
            self.convolutions.append(unset(nn.Conv3d, n_in, n_out, size, layers.stride))
            self.convolutions.append(activations[layers.activation])
        self.linear = unset(nn.Linear, n_features, n_classes)

    def initialize(self, generator: torch.Generator) -> Self:
        for layer in self.convolutions:
            if isinstance(layer, nn.Conv3d):
                nn.init.kaiming_uniform_(layer.weight, nonlinearity="relu", generator=generator)
        return self

    def stages(self) -> Sequence[Callable[[Tensor], Tensor]]:
        return [self.activations, nn.Flatten()]

    def activations(self, patches: Tensor) -> Tensor:
        """The last convolution's output, of shape (n, channels, depth, height, width)."""
        return self.convolutions(patches[:, None])

    def classify(self, features: Tensor) -> Tensor:
        # Scaled so that one learning rate suits this layer's many inputs and the convolutions' few.
        return self.linear(features * (8 / math.sqrt(features.shape[1])))

    def cell_positions(self, depth: int, spread: Array) -> CellPositions:
        stride = self.layers.stride
        steps_in = (2 * stride) ** np.arange(3)  # Between the cells that go into each convolution, in voxels.
        steps_out = steps_in * stride
        # Each pooling, and each kernel of even size, looks half a step ahead.
        ahead = steps_out[:-1].sum()
        if self.layers.kernel_size % 2 == 0:
            ahead += steps_in.sum()
        return CellPositions(step=np.full(3, steps_out[-1]), first=np.full(3, ahead / 2))
