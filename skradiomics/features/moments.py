"""Where a region's voxels lie: their centre and their spread."""

import numpy as np

from skradiomics._native.compiler import kernel
from skradiomics._typing import Array


@kernel(any_order=True)
def position_moments(mask: Array) -> tuple[Array, Array]:
    """The mean of the voxels' indices, and their summed products of deviations, in the upper triangle."""
    n = 0.0
    sums = np.zeros(3)
    products = np.zeros((3, 3))
    middle = (np.array(mask.shape) - 1) / 2  # Measuring from here keeps the sums small.
    for slice_ in range(mask.shape[0]):
        for row in range(mask.shape[1]):
            line = mask[slice_, row]
            count = x = xx = 0.0  # Within a line only x varies, so only its sums need the inner loop.
            for column in range(len(line)):
                offset = (np.int32(column) - middle[2]) * line[column]
                count += line[column]
                x += offset
                xx += offset * offset
            z, y = slice_ - middle[0], row - middle[1]
            n += count
            sums[0] += count * z
            sums[1] += count * y
            sums[2] += x
            products[0, 0] += count * z * z
            products[0, 1] += count * z * y
            products[0, 2] += x * z
            products[1, 1] += count * y * y
            products[1, 2] += x * y
            products[2, 2] += xx
    for a in range(3):
        for b in range(a, 3):
            products[a, b] -= sums[a] * sums[b] / n
    return middle + sums / n, products


@kernel(any_order=True)
def weighted_positions(image: Array, mask: Array) -> tuple[float, float, float, float, float]:
    """Over the region: Σ x, Σ |x|, and Σ x times the index along each axis."""
    total = magnitude = by_slice = by_row = by_column = 0.0
    for slice_ in range(mask.shape[0]):
        for row in range(mask.shape[1]):
            values, line = image[slice_, row], mask[slice_, row]
            in_row = 0.0
            for column in range(len(line)):
                value = values[column] if line[column] else 0.0
                in_row += value
                magnitude += abs(value)
                by_column += value * np.int32(column)
            total += in_row
            by_slice += in_row * slice_
            by_row += in_row * row
    return total, magnitude, by_slice, by_row, by_column
