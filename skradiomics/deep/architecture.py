"""What each network looks like, as plain values that need no torch until they are built."""

import math
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from skradiomics.deep.network import Network

CHANNELS = (16, 32, 64)


class PatchArchitecture(NamedTuple):
    """The network of :class:`CNN3DFeaturizer`."""

    patch_size: int
    kernel_size: int
    stride: int
    activation: str
    pooling: str

    @property
    def n_features(self) -> int:
        """The last convolution's activations. Each stride and each pooling rounds the size up."""
        n_convolutions = len(CHANNELS)
        n_poolings = n_convolutions - 1
        size = math.ceil(self.patch_size / (self.stride**n_convolutions * 2**n_poolings))
        return CHANNELS[-1] * size**3

    def build(self, n_classes: int) -> "Network":
        from skradiomics.deep.cnn3d import Layers, PatchNetwork

        layers = Layers(CHANNELS, self.kernel_size, self.stride, self.activation, self.pooling)
        return PatchNetwork(layers, self.n_features, n_classes)


class ResNetArchitecture(NamedTuple):
    """A ResNet-18 over slices, with two axes, or over volumes, with three."""

    n_axes: int
    pretrained: bool = False
    n_features: int = 512

    def build(self, n_classes: int) -> "Network":
        from skradiomics.deep.resnet import ResNet18

        # A pretrained first layer finds edges of any kind, so the fine map is taken a layer later.
        return ResNet18(self.n_axes, n_classes, fine_depth=4 if self.pretrained else 3)


Architecture = PatchArchitecture | ResNetArchitecture
