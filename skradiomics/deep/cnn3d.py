"""The patch network: three convolutions with a pooling between each two, then a linear layer."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skradiomics._typing import Array
from skradiomics.deep.network import Network

_ACTIVATIONS = {"relu": torch.relu, "leaky_relu": functional.leaky_relu, "sigmoid": torch.sigmoid}


class Layers(NamedTuple):
    channels: tuple[int, ...]
    kernel_size: int
    stride: int
    activation: str
    pooling: str


class PatchNetwork(Network):
    """Maps patches of shape (n, size, size, size) to class scores.

    It equals ``Conv3d`` layers padded to keep their size (the odd voxel at the end), and pooling
    by 2 that rounds the size up.
    """

    piece_size = 8  # Few enough for their activations to stay in cache.
    fine_depth = 1

    def __init__(self, layers: Layers, n_features: int, n_classes: int) -> None:
        super().__init__()
        self.layers = layers
        kernel = (layers.kernel_size,) * 3
        shapes: list[tuple[int, ...]] = [
            (n_out, n_in, *kernel) for n_in, n_out in itertools.pairwise((1, *layers.channels))
        ]
        shapes.append((n_classes, n_features))
        self.weights = nn.ParameterList(torch.empty(shape) for shape in shapes)
        self.biases = nn.ParameterList(torch.zeros(shape[0]) for shape in shapes)

    def initialize(self, generator: torch.Generator) -> Self:
        *convolutions, linear = self.weights
        for weight in convolutions:
            nn.init.kaiming_uniform_(weight, nonlinearity="relu", generator=generator)
        nn.init.zeros_(linear)
        return self

    def stages(self) -> Sequence[Callable[[Tensor], Tensor]]:
        return [self.activations, nn.Flatten()]

    def cell_positions(self, depth: int, spread: Array) -> tuple[Array, float]:
        # Each pooling, and each kernel of even size, looks half a step ahead.
        size, stride = self.layers.kernel_size, self.layers.stride
        steps = (2 * stride) ** np.arange(3)
        return np.full(3, steps[2] * stride), (steps[:2].sum() * stride + steps.sum() * (size % 2 == 0)) / 2

    def classify(self, features: Tensor) -> Tensor:
        # Scaled so that one learning rate suits this layer's many inputs and the convolutions' few.
        return functional.linear(features, self.weights[-1] * (8 / math.sqrt(features.shape[1])), self.biases[-1])

    def activations(self, patches: Tensor) -> Tensor:
        """The last convolution's output, of shape (n, channels, depth, height, width)."""
        stride, activation, pooling = self.layers.stride, self.layers.activation, self.layers.pooling
        # Channels come last, where convolutions are fastest. An average's division is left to the next weights.
        x, scale = patches.unsqueeze(-1), 1.0
        *pooled, last, _ = zip(self.weights.parameters(), self.biases.parameters(), strict=True)
        for weight, bias in pooled:
            x = _convolve(x, weight * scale, bias, stride)
            if (activation, pooling) == ("relu", "average"):
                x, scale = _PoolPositives.apply(x), 1 / 8
            elif pooling == "average":
                x, scale = _pool(_ACTIVATIONS[activation](x), torch.add), 1 / 8
            else:
                x = _pool(_ACTIVATIONS[activation](x), torch.maximum)
        weight, bias = last
        return _ACTIVATIONS[activation](_convolve(x, weight * scale, bias, stride).movedim(-1, 1).contiguous())


def _convolve(x: Tensor, weight: Tensor, bias: Tensor, stride: int) -> Tensor:
    """Pad to keep the size, and convolve, with channels last."""
    size = weight.shape[-1]
    x = functional.pad(x, (0, 0, *((size - 1) // 2, size // 2) * 3))
    if x.shape[-1] > 1:
        return functional.conv3d(x.movedim(-1, 1), weight, bias, stride).movedim(1, -1)
    # Convolution libraries are slow on a single channel, so this is a matrix product over unfolded windows.
    # Unfolding the last axis first leaves whole planes to copy for the other two.
    rows = x[..., 0].unfold(3, size, stride).movedim(4, 1).contiguous()
    windows = rows.unfold(2, size, stride).unfold(3, size, stride).movedim((5, 6), (1, 2))
    n, cells = len(x), windows.shape[-3:]
    columns = x.new_empty(n, size**3 + 1, cells.numel())
    columns[:, :-1].view(windows.shape).copy_(windows)
    columns[:, -1] = 1
    matrix = torch.cat([weight.flatten(1).T, bias[None]])
    return torch.bmm(columns.mT, matrix.expand(n, -1, -1)).view(n, *cells, -1)


def _pool(x: Tensor, combine: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Halve one axis at a time, which on a CPU is many times as fast as torch's 3D pooling.

    An odd last element is paired with itself.
    """
    for axis in (1, 2, 3):
        if x.shape[axis] % 2:
            x = torch.cat([x, x.narrow(axis, -1, 1)], dim=axis)
        x = combine(*x.unflatten(axis, (-1, 2)).unbind(axis + 1))
    return x


class _PoolPositives(torch.autograd.Function):
    """``_pool(x.relu(), torch.add)``, reusing the memory of ``x``, the network's largest tensor, both ways."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.positives = x.detach().relu_()
        return _pool(context.positives, torch.add)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        slopes = context.positives.sign_()
        rows = torch.stack([gradient, gradient], dim=4).flatten(3, 4)
        for z, y in itertools.product(range(2), repeat=2):
            part = slopes[:, z::2, y::2]
            part.mul_(rows[:, : part.shape[1], : part.shape[2], : part.shape[3]])
        for axis in (1, 2, 3):
            if slopes.shape[axis] % 2:
                slopes.narrow(axis, -1, 1).mul_(2)
        return slopes
