import itertools

import numpy as np
import pytest
import torch
from torch import nn

from skradiomics.deep.architecture import PatchArchitecture


def plain_layers(network):
    _, size, stride, activation, pooling = network.layers
    activation = {"relu": nn.ReLU, "leaky_relu": nn.LeakyReLU, "sigmoid": nn.Sigmoid}[activation]
    layers = []
    for convolution in network.convolutions[1::4]:
        assert (convolution.kernel_size, convolution.stride) == ((size,) * 3, (stride,) * 3)
        pool = {"average": nn.AvgPool3d, "max": nn.MaxPool3d}[pooling](2, ceil_mode=True)
        layers += [nn.ConstantPad3d(((size - 1) // 2, size // 2) * 3, 0), convolution, activation(), pool]
    return nn.Sequential(*layers[:-1])


@pytest.mark.parametrize(
    "options", list(itertools.product([2, 3, 4, 5], [1, 2], ["relu", "leaky_relu", "sigmoid"], ["average", "max"]))
)
def test_values_and_gradients_equal_plain_layers(options):
    generator = torch.Generator().manual_seed(0)
    architecture = PatchArchitecture(
        6 if options[1] == 1 else 20, *options
    )  # An even length is pooled, then an odd one.
    network = architecture.build(2).initialize(generator).double().placed("cpu")
    for convolution in network.convolutions[1::4]:
        nn.init.normal_(convolution.bias, std=0.1, generator=generator)
    patches = torch.randn(2, *[architecture.patch_size] * 3, generator=generator, dtype=torch.float64)

    found, expected = network.activations(patches), plain_layers(network)(patches[:, None])
    torch.testing.assert_close(found, expected)
    assert np.prod(found.shape[1:]) == architecture.n_features
    parameters = list(network.convolutions.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(x.square().sum(), parameters) for x in (found, expected)))
