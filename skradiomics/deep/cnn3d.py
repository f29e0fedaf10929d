"""The patch network: three convolutions with a pooling between each two, then a linear layer."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from skradiomics.deep.architecture import CHANNELS, PatchArchitecture
from skradiomics.deep.network import Network
from skradiomics.volume import Array

_ACTIVATIONS = {"relu": torch.relu_, "leaky_relu": functional.leaky_relu_, "sigmoid": torch.sigmoid_}


class PatchNetwork(Network):
    """Maps patches of shape (n, size, size, size) to class scores.

    It equals ``Conv3d`` layers padded to keep their size (the odd voxel at the end), and pooling
    by 2 that rounds the size up.
    """

    piece_size = 8  # Few enough for their activations to stay in cache.
    fine_depth = 1

    def __init__(self, architecture: PatchArchitecture, n_classes: int) -> None:
        super().__init__()
        self.architecture = architecture
        kernel = (architecture.kernel_size,) * 3
        shapes: list[tuple[int, ...]] = [(n_out, n_in, *kernel) for n_in, n_out in itertools.pairwise((1, *CHANNELS))]
        shapes.append((n_classes, architecture.n_features))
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
        _, size, stride, _, _ = self.architecture
        steps = (2 * stride) ** np.arange(3)
        return np.full(3, steps[2] * stride), (steps[:2].sum() * stride + steps.sum() * (size % 2 == 0)) / 2

    def classify(self, features: Tensor) -> Tensor:
        # Scaled so that one learning rate suits this layer's many inputs and the convolutions' few.
        return functional.linear(features, self.weights[-1] * (8 / math.sqrt(features.shape[1])), self.biases[-1])

    def activations(self, patches: Tensor) -> Tensor:
        """The last convolution's output, of shape (n, channels, depth, height, width)."""
        return self._convolve(self._pool(self._convolve(self._first_block(patches), 1)), 2)

    def _convolve(self, x: Tensor, layer: int) -> Tensor:
        x = self._pad(x).contiguous(memory_format=torch.channels_last_3d)
        x = functional.conv3d(x, self.weights[layer], self.biases[layer], self.architecture.stride)
        return _ACTIVATIONS[self.architecture.activation](x)

    def _pad(self, x: Tensor) -> Tensor:
        size = self.architecture.kernel_size
        return functional.pad(x, ((size - 1) // 2, size // 2) * 3)

    def _pool(self, x: Tensor) -> Tensor:
        """Halve one axis at a time, which on a CPU is several times as fast as torch's 3D pooling."""
        x = x.permute(0, 2, 3, 4, 1)
        is_average = self.architecture.pooling == "average"
        for axis in (1, 2, 3):
            first, second = _paired(x, axis).unbind(axis + 1)
            x = first + second if is_average else torch.maximum(first, second)
        return (x / 8 if is_average else x).permute(0, 4, 1, 2, 3)

    def _first_block(self, patches: Tensor) -> Tensor:
        """Convolve, activate and pool.

        Convolution libraries are slow on a single input channel, so this is a matrix product over
        unfolded windows, laid out with each pooling cell's eight positions along one axis.
        """
        _, size, stride, activation, pooling = self.architecture
        windows = self._pad(patches)
        for axis in (1, 2, 3):
            windows = windows.unfold(axis, size, stride)
        for axis in (3, 2, 1):
            windows = _paired(windows, axis)
        windows = windows.permute(0, 7, 8, 9, 2, 4, 6, 1, 3, 5)
        n, cells = len(patches), windows.shape[-3:]
        columns = patches.new_empty(n, size**3 + 1, 8 * cells.numel())
        columns[:, :-1].view(windows.shape).copy_(windows)
        columns[:, -1] = 1
        weights = torch.cat([self.weights[0].flatten(1), self.biases[0][:, None]], dim=1)

        x = torch.bmm(weights.expand(n, -1, -1), columns).unflatten(2, (8, *cells))
        if (activation, pooling) == ("relu", "average"):
            return _SumOfPositives.apply(x) / 8
        x = _ACTIVATIONS[activation](x)
        return x.mean(dim=2) if pooling == "average" else x.amax(dim=2)


def _paired(x: Tensor, axis: int) -> Tensor:
    """Split an axis into pairs. An odd last element is paired with itself."""
    if x.shape[axis] % 2:
        x = torch.cat([x, x.narrow(axis, -1, 1)], dim=axis)
    return x.unflatten(axis, (-1, 2))


class _SumOfPositives(torch.autograd.Function):
    """``x.relu().sum(dim=2)``, reusing the memory of ``x``, the network's largest tensor, both ways."""

    @staticmethod
    def forward(context: Any, x: Tensor) -> Tensor:
        context.positives = x.detach().relu_()
        return context.positives.sum(dim=2)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return context.positives.sign_().mul_(gradient.contiguous().unsqueeze(2))
