"""The six fused kernels.

Each view gives a *block* of inner products or distances. The blocks are weighted by ω and added,
and only then does the non-linearity act, so a fused kernel is not a sum of kernels.
"""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple, SupportsFloat

import numpy as np
from scipy import linalg

from skradiomics._pairwise import Term, sum_terms
from skradiomics._typing import Array


def _inner_products(A: Array, B: Array) -> Array:
    return A @ B.T


def _squared_distances(A: Array, B: Array) -> Array:
    # As ‖a‖² − 2 a·b + ‖b‖², which loses its digits far from the origin unless the rows are centred first.
    # scikit-learn's euclidean_distances then gives the same, but its checks take several times as long as this does
    # on a hundred patients. SciPy's cdist uses no matrix product, and is two to four times slower on many features.
    center = B.mean(axis=0)
    A, B = A - center, B - center
    distances = (-2 * A) @ B.T
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)


_OF_DISTANCES = ("rbf", "chi2")
"""The kernels whose blocks hold distances. The others' hold inner products."""
BLOCKS: dict[str, Callable[[Array, Array], Array]] = {
    "linear": _inner_products,
    "poly": _inner_products,
    "sigmoid": _inner_products,
    "rbf": _squared_distances,
    "chi2": functools.partial(sum_terms, term=Term.CHI2),
    "intersection": functools.partial(sum_terms, term=Term.MINIMUM),
}


def fuse(blocks: Iterable[Array], omega: Array) -> Array:
    """Σ ωᵥ × blockᵥ."""
    terms = (weight * block for weight, block in zip(omega, blocks, strict=True))
    total = next(terms)
    for term in terms:
        total += term
    return total


def nonzero_scale(scale: SupportsFloat) -> float:
    """A scale to divide by. It is 0 only where all is constant, and then any other will do."""
    return 1.0 if scale == 0 else float(scale)


def view_spread(name: str, block: Array, shares: Array) -> float:
    """The mean distance between training rows in a view's block, or the one that its inner products imply."""
    mean = shares @ block @ shares
    spread = mean if name in _OF_DISTANCES else 2 * (shares @ block.diagonal() - mean)
    return float(spread) if spread > 1e-12 * abs(mean) else 1.0  # A constant view adds nothing anyway.


def positive_part(gram: Array) -> tuple[Array, Array]:
    """The eigenvalues that are clearly above 0, and their eigenvectors."""
    values, vectors = linalg.eigh(gram)
    is_kept = values > 1e-10 * max(values[-1], 0)
    return values[is_kept], vectors[:, is_kept]


class Centering(NamedTuple):
    """Centres a kernel on the training rows, and scales it to a mean diagonal of 1."""

    shares: Array
    """The training rows' weights, which sum to 1."""
    means: Array
    scale: float

    @classmethod
    def fit(cls, gram: Array, shares: Array) -> "Centering":
        means = shares @ gram
        spread = shares @ gram.diagonal() - means @ shares
        varies = spread > 1e-12 * abs(means @ shares)
        return cls(shares, means, scale=float(spread) if varies else 1.0)

    def __call__(self, gram: Array) -> Array:
        centered = gram - self.means
        centered -= (centered @ self.shares)[:, None]
        centered /= self.scale
        return centered


class Kernel(NamedTuple):
    """The non-linearity. ``sigma`` and ``beta`` may be words until :meth:`scaled_to` sets them."""

    name: str
    sigma: float | str
    degree: int
    beta: float | str
    theta: float

    def scaled_to(self, fused: Array, shares: Array | None = None) -> "Kernel":
        """Take the scale from the fused block of the training rows, whose weights may be given as shares of 1."""
        n = len(fused)
        shares = np.full(n, 1 / n) if shares is None else shares
        if self.name in _OF_DISTANCES and self.sigma == "rms":
            return self._replace(sigma=nonzero_scale(np.sqrt(shares @ fused @ shares)))
        if self.name in _OF_DISTANCES and self.sigma == "scale":
            mean_distance = fused.sum() / (n * max(n - 1, 1))  # Between different rows.
            return self._replace(sigma=nonzero_scale(np.sqrt(mean_distance / 2)))
        if self.name == "sigmoid" and self.beta == "scale":
            return self._replace(beta=1 / nonzero_scale(shares @ fused.diagonal()))
        return self

    def __call__(self, fused: Array) -> Array:
        match self.name:
            case "poly":
                return (1 + fused) ** self.degree
            case "sigmoid":
                return np.tanh(float(self.beta) * fused - self.theta)
            case "rbf" | "chi2":
                exponents = fused / (-2 * float(self.sigma) ** 2)
                return np.exp(exponents, out=exponents)
            case _:
                return fused
