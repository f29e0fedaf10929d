"""The shape of the patch network, apart from torch."""

import math
from typing import NamedTuple

CHANNELS = (16, 32, 64)


class Architecture(NamedTuple):
    patch_size: int
    kernel_size: int
    stride: int
    activation: str
    pooling: str

    @property
    def n_features(self) -> int:
        """The last convolution's activations. Each stride and each pooling rounds the size up."""
        size = math.ceil(self.patch_size / (self.stride**3 * 2**2))
        return CHANNELS[-1] * size**3
