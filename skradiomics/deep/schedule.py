"""The parameters of training, apart from torch."""

from numbers import Integral, Real
from typing import NamedTuple

from skradiomics._sklearn import Interval


class Schedule(NamedTuple):
    max_epochs: int
    batch_size: int
    learning_rate: float
    validation_fraction: float


TRAINING_CONSTRAINTS = {
    "max_epochs": [Interval(Integral, 0, None, closed="left")],
    "batch_size": [Interval(Integral, 1, None, closed="left")],
    "learning_rate": [Interval(Real, 0, None, closed="neither")],
    "validation_fraction": [Interval(Real, 0, 1, closed="left")],
    "device": [str],
    "random_state": ["random_state"],
}
