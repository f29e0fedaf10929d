"""What all networks have in common: features, class scores, weights as one array, and activation maps."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn

from skradiomics._typing import Array

_SMOOTHING_CELLS = 1.0
_CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}
Layer = TypeVar("Layer", bound=nn.Module)


class CellPositions(NamedTuple):
    """Where the cells of a layer lie along each axis of a sample."""

    step: Array
    first: Array


def unset(layer: type[Layer], *arguments: Any, **options: Any) -> Layer:
    """Make a layer whose weights are 0. Its own constructor would draw from the user's global random state."""
    module = nn.utils.skip_init(layer, *arguments, **options)
    for parameter in module.parameters():
        nn.init.zeros_(parameter)
    return module


class Network(nn.Module):
    """A chain of stages, of which the last gives the features, then a linear layer.

    Samples have no channel axis. A new network's weights are 0 until :meth:`initialize` or :meth:`load_vector`.
    """

    n_axes: int
    fine_depth: int
    """The number of stages after which the fine activation map is taken."""

    def stages(self) -> Sequence[Callable[[Tensor], Tensor]]:
        raise NotImplementedError

    def classify(self, features: Tensor) -> Tensor:
        """Score the classes."""
        raise NotImplementedError

    def cell_positions(self, depth: int, spread: Array) -> CellPositions:
        """Place the cells that ``depth`` stages give. ``spread`` is the step that would spread them evenly."""
        raise NotImplementedError

    def initialize(self, generator: torch.Generator) -> Self:
        raise NotImplementedError

    @property
    def learns_norms(self) -> bool:
        """Whether it normalises by statistics of its training batches."""
        return False

    def placed(self, device: str) -> Self:
        """Move to a device. A CPU convolves much faster with the channels last."""
        if device == "cpu" and self.n_axes in _CHANNELS_LAST:
            return self.to(device, memory_format=_CHANNELS_LAST[self.n_axes])  # type: ignore[call-overload]
        return self.to(device)

    def features(self, x: Tensor, start: int = 0, stop: int | None = None) -> Tensor:
        """Run the stages from ``start`` to before ``stop``."""
        for stage in self.stages()[start:stop]:
            x = stage(x)
        return x

    def forward(self, samples: Tensor) -> Tensor:
        return self.classify(self.features(samples))

    def weights(self) -> dict[str, Tensor]:
        """Its parameters and statistics by name, without the counts of batches."""
        return {name: tensor for name, tensor in self.state_dict().items() if tensor.is_floating_point()}

    def to_vector(self) -> Array:
        return torch.cat([tensor.flatten() for tensor in self.weights().values()]).cpu().numpy()

    def load_vector(self, vector: Array) -> Self:
        tensors = list(self.weights().values())
        pieces = torch.tensor(vector).split([tensor.numel() for tensor in tensors])
        for tensor, values in zip(tensors, pieces, strict=True):
            tensor.copy_(values.view_as(tensor))
        return self

    def name_weights(self, vector: Array) -> dict[str, Array]:
        """Cut a vector of weights into the arrays of the network's layers, in their shapes."""
        tensors = self.weights()
        ends = np.cumsum([tensor.numel() for tensor in tensors.values()])
        pieces = np.split(vector, ends[:-1])
        return {
            name: piece.reshape(tensor.shape) for (name, tensor), piece in zip(tensors.items(), pieces, strict=True)
        }

    def join_weights(self, named: dict[str, Array]) -> Array:
        """Join named arrays into a vector, in the order of this network's layers."""
        shapes = {name: tuple(tensor.shape) for name, tensor in self.weights().items()}
        if shapes != {name: array.shape for name, array in named.items()}:
            raise ValueError("the stored weights do not have the names and shapes of the network's")
        return np.concatenate([named[name].ravel() for name in shapes])

    def activation_map(self, samples: Tensor, targets: Tensor, fine: bool) -> Array:
        """Map what each place of each sample adds to its target's score, beyond the mean of all classes' scores.

        It is Σ activation × gradient over a layer's channels. At the last convolution that is the
        classical class activation map, and at an earlier one it has more cells.
        """
        depth = self.fine_depth if fine else len(self.stages()) - 1
        with torch.no_grad():
            layer = self.features(samples, stop=depth)
        scores = self.classify(self.features(layer.requires_grad_(), start=depth))
        margins = scores.gather(1, targets[:, None])[:, 0] - scores.mean(dim=1)
        (gradient,) = torch.autograd.grad(margins.sum(), layer)
        cells = (layer.detach() * gradient).sum(dim=1).cpu().numpy()
        if fine and cells.ndim > 2:  # An image's single cells are noisy, and favour edges over what they enclose.
            cells = ndimage.gaussian_filter(cells, _SMOOTHING_CELLS, mode="constant", axes=range(1, cells.ndim))
        spread = np.divide(samples.shape[1:], cells.shape[1:])
        return _interpolate(cells, self.cell_positions(depth, spread), tuple(samples.shape))


def _interpolate(cells: Array, positions: CellPositions, shape: tuple[int, ...]) -> Array:
    """Bring a stack of maps from a layer's cells onto the samples' own grid."""
    shares = cells / positions.step.prod()  # A cell's value is divided among the places that it covers.
    # The first axis counts the samples, and stays as it is.
    scale = [1, *(1 / positions.step)]
    offset = [0, *(-positions.first / positions.step)]
    return ndimage.affine_transform(shares, np.diag(scale), offset, output_shape=shape, order=1, mode="nearest")
