"""Runs an operation on lesions that lie far apart, one block of their box at a time."""

from dataclasses import replace

import numpy as np

from skradiomics.boxes import blocks, relative_box, slices
from skradiomics.scan.recipe import Cut, Operation
from skradiomics.volume import Volume


class NeedsWholeBox(Exception):
    """No block has kept any of the region, and what happens then depends on the region as a whole."""


def apply_blockwise(operation: Operation, volume: Volume, cut: Cut) -> Volume:
    """Apply an operation to each block that holds some of the region. The others stay 0: nothing looks at them."""
    shape = tuple(map(len, cut.want))
    image = np.zeros(shape)
    mask = np.zeros(shape, dtype=bool)
    shape_mask = np.zeros(shape, dtype=bool)
    for want in blocks(cut.want):
        have = operation.needs(cut.grid, want)
        part = volume.derive(Volume.crop, relative_box(have, cut.have))
        if part.shape_mask.any():
            done = operation.apply(part, cut._replace(have=have, want=want, is_block=True))
            window = slices(relative_box(want, cut.want))
            image[window] = done.image
            mask[window] = done.mask
            shape_mask[window] = done.shape_mask
    if not mask.any():
        raise NeedsWholeBox
    return replace(done, image=image, mask=mask, shape_mask=shape_mask)
