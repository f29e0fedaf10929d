"""Filters that are defined by their spectrum, and so act on the whole image."""

import math
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from skradiomics._typing import Array
from skradiomics.boxes import Box, slices, whole_box
from skradiomics.preprocessing.padding import padded

_MARGIN = 16
"""The voxels of padding, unless it is periodic as the transform is by itself."""
_HIGHEST_ORDER = 8
Bins = list[Array]
"""For each of the three axes, positions in its Fourier transform. An axis that is left alone has only 0."""
Transfer = Callable[[Bins, tuple[int, ...]], Array]
"""From bins and the axes' lengths to a filter's value on the grid of those bins."""
RieszOrders = Sequence[int] | Sequence[Sequence[int] | None] | None
"""A step's ``riesz``: one order per axis, or a list of such to fan out over."""


def pad_whole(image: Array, axes: Sequence[int], padding: str) -> tuple[Array, Box]:
    """The padded image, and the box that it covers."""
    margin = 0 if padding == "periodic" else _MARGIN
    whole = whole_box(image.shape)
    box = tuple(range(-margin, len(rows) + margin) if axis in axes else rows for axis, rows in enumerate(whole))
    return padded(image, whole, box, image.shape, padding), box


def filter_spectrum(
    image: Array, axes: Sequence[int], transfers: Sequence[Transfer], want: Box, bandwidth: float = 1
) -> Array:
    """A box of the image whose spectrum was multiplied by each transfer function.

    Those must keep a real image real, so that half of the spectrum is enough. Their product must be 0 beyond
    ``bandwidth``, a share of the highest frequency, and that part of the spectrum is never computed.
    """
    from scipy import fft

    lengths = tuple(length if axis in axes else 1 for axis, length in enumerate(image.shape))
    wanted = slices(want)
    image = image[tuple(slice(None) if axis in axes else wanted[axis] for axis in range(3))]
    # Without its first value, a flat image has no spectrum at all, where it would have rounding noise.
    level = image.flat[0]
    spectrum = image - level

    bins = [np.zeros(1, dtype=int)] * 3
    n_bins = {}
    for axis in reversed(axes):
        forward = fft.rfft if axis == axes[-1] else fft.fft
        spectrum = forward(spectrum, axis=axis, overwrite_x=True)
        n_bins[axis] = spectrum.shape[axis]
        cycles = np.abs(np.fft.fftfreq(lengths[axis], 1 / lengths[axis]))[: n_bins[axis]]
        bins[axis] = np.flatnonzero(cycles <= bandwidth * lengths[axis] / 2 + 1)
        if len(bins[axis]) < n_bins[axis]:
            spectrum = spectrum.take(bins[axis], axis=axis)

    for transfer in transfers:
        factors = transfer(bins, lengths)
        spectrum *= factors if axes else factors.real
        level *= factors.flat[0].real  # A constant is frequency 0.

    for axis in axes:
        if len(bins[axis]) < n_bins[axis]:
            spectrum = _among_zeros(spectrum, axis, bins[axis], n_bins[axis])
        inverse = fft.irfft if axis == axes[-1] else fft.ifft
        spectrum = inverse(spectrum, n=lengths[axis], axis=axis, overwrite_x=True)
        spectrum = spectrum[_along(axis, wanted[axis])]  # Only the wanted planes are carried on.
    return spectrum + level


def _along(axis: int, index: slice | Array) -> tuple[slice | Array, ...]:
    """An index into one axis."""
    return (slice(None),) * axis + (index,)


def _among_zeros(spectrum: Array, axis: int, bins: Array, n_bins: int) -> Array:
    """Put the computed bins of an axis back in their places among all of its bins."""
    shape = list(spectrum.shape)
    shape[axis] = n_bins
    full = np.zeros(shape, dtype=complex)
    full[_along(axis, bins)] = spectrum
    return full


def opposite(bins: Bins, lengths: tuple[int, ...]) -> Bins:
    """The bins of the opposite frequencies."""
    return [-own % length for own, length in zip(bins, lengths, strict=True)]


def riesz(order: tuple[int, ...]) -> Transfer:
    """The Riesz transform of an order per axis, from columns to slices."""
    # For orders l that add up to L, its spectrum is (−i)^L √(L! / Π l!) Π f^l / |f|^L.
    powers = order[::-1] if len(order) == 3 else (0, *order[::-1])  # From slices to columns, as the axes are.
    total = sum(order)
    multinomial = math.factorial(total) / math.prod(math.factorial(power) for power in powers)
    scale = (-1j) ** total * math.sqrt(multinomial)

    def transfer(bins: Bins, lengths: tuple[int, ...]) -> Array:
        def frequencies(bins: Bins) -> tuple[Array, ...]:
            return np.ix_(*(np.fft.fftfreq(length)[own] for own, length in zip(bins, lengths, strict=True)))

        def monomial(bins: Bins) -> Any:
            return math.prod(f**power for f, power in zip(frequencies(bins), powers, strict=True) if power)

        # Taking the real part of the result averages these two. They differ only at the Nyquist frequency.
        numerator = (monomial(bins) + (-1) ** total * monomial(opposite(bins, lengths))) / 2
        squared_norm: Any = sum(f**2 for f in frequencies(bins))
        squared_norm[0, 0, 0] = 1  # The numerator is 0 there.
        return (scale * numerator) * (1 / np.sqrt(squared_norm)) ** total

    return transfer


def check_riesz(order: Sequence[int] | None, slicewise: bool) -> tuple[int, ...] | None:
    """Check one value of a step's ``riesz``, and return it as a tuple."""
    if order is None:
        return None
    example = (1, 0) if slicewise else (1, 0, 0)
    are_counts = all(isinstance(power, Integral) and int(power) >= 0 for power in order)
    if len(order) != len(example) or not are_counts or not 0 < sum(order) <= _HIGHEST_ORDER:
        raise ValueError(
            f"With slicewise={slicewise}, riesz must be {len(example)} orders from columns to slices that add up to "
            f"between 1 and {_HIGHEST_ORDER}, such as {example}; got {order!r}."
        )
    return tuple(map(int, order))


def is_one_order(value: object) -> bool:
    """Whether a value of ``riesz`` is one order, and not a list of them to fan out over."""
    return isinstance(value, list | tuple) and bool(value) and all(isinstance(power, Integral) for power in value)


def riesz_tag(order: tuple[int, ...] | None) -> str:
    """The part of a tag that gives the order, if there is one."""
    return f"-riesz-{''.join(map(str, order))}" if order else ""
