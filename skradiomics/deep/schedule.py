"""The parameters and the record of training, apart from torch."""

from numbers import Integral, Real
from typing import NamedTuple

import pandas as pd
from sklearn.utils import check_random_state

from skradiomics._sklearn import Interval
from skradiomics._typing import Array, Estimator

TRAINING_CONSTRAINTS = {
    "max_epochs": [Interval(Integral, 0, None, closed="left")],
    "batch_size": [Interval(Integral, 1, None, closed="left")],
    "learning_rate": [Interval(Real, 0, None, closed="neither")],
    "validation_fraction": [Interval(Real, 0, 1, closed="left")],
    "device": [str],
    "random_state": ["random_state"],
}


class Schedule(NamedTuple):
    """How a network is trained."""

    max_epochs: int
    batch_size: int
    learning_rate: float
    validation_fraction: float
    seed: int

    @classmethod
    def of(cls, estimator: Estimator) -> "Schedule":
        """Read an estimator's parameters, and draw a seed from its ``random_state``."""
        seed = int(check_random_state(estimator.random_state).randint(2**31 - 1))
        return cls(
            estimator.max_epochs, estimator.batch_size, estimator.learning_rate, estimator.validation_fraction, seed
        )


def history_table(losses: Array) -> pd.DataFrame:
    """Tabulate the flat losses that training gives, two per epoch."""
    losses = losses.reshape(-1, 2)
    epochs = pd.RangeIndex(1, len(losses) + 1, name="epoch")
    return pd.DataFrame(losses, index=epochs, columns=["train_loss", "valid_loss"], copy=True)
