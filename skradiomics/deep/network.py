"""What all networks have in common: features, class scores, weights as one array, and activation maps."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn

from skradiomics._typing import Array

_SMOOTHING_CELLS = 1.0


def unset(layer: type[nn.Module], *arguments: Any, **options: Any) -> Any:
    """A layer whose weights are 0. Its own constructor would draw from the user's global random state."""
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
        raise NotImplementedError

    def cell_positions(self, depth: int, spread: Array) -> tuple[Array, Array | float]:
        """The step between a layer's cells along each axis, and the first's place. ``spread`` is the even step."""
        raise NotImplementedError

    def initialize(self, generator: torch.Generator) -> Self:
        raise NotImplementedError

    @property
    def learns_norms(self) -> bool:
        """Whether it normalises by statistics of its training batches."""
        return False

    def placed(self, device: str) -> Self:
        """A CPU convolves much faster with the channels last."""
        layout = {2: torch.channels_last, 3: torch.channels_last_3d}.get(self.n_axes)
        return self.to(device, memory_format=layout) if layout and device == "cpu" else self.to(device)  # type: ignore[call-overload]

    def features(self, x: Tensor, start: int = 0, stop: int | None = None) -> Tensor:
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
        for tensor, values in zip(tensors, torch.tensor(vector).split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(values.view_as(tensor))
        return self

    def name_weights(self, vector: Array) -> dict[str, Array]:
        """A vector of weights as the arrays of the network's layers, in their shapes."""
        tensors = self.weights()
        pieces = np.split(vector, np.cumsum([tensor.numel() for tensor in tensors.values()])[:-1])
        return {
            name: piece.reshape(tensor.shape) for (name, tensor), piece in zip(tensors.items(), pieces, strict=True)
        }

    def join_weights(self, named: dict[str, Array]) -> Array:
        """The vector again, in whatever order the layers have today."""
        shapes = {name: tuple(tensor.shape) for name, tensor in self.weights().items()}
        if shapes != {name: array.shape for name, array in named.items()}:
            raise ValueError("the stored weights do not have the names and shapes of the network's")
        return np.concatenate([named[name].ravel() for name in shapes])

    def activation_map(self, samples: Tensor, targets: Tensor, fine: bool) -> Array:
        """What each place of each sample adds to its target's score, beyond the mean of all classes' scores.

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
        stride, first = np.broadcast_arrays(*self.cell_positions(depth, np.divide(samples.shape[1:], cells.shape[1:])))
        cells = cells / stride.prod()  # A cell's share, spread over its samples.
        scale, offset = np.r_[1, 1 / stride], np.r_[0, -first / stride]
        return ndimage.affine_transform(cells, np.diag(scale), offset, tuple(samples.shape), order=1, mode="nearest")
