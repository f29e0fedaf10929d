"""What every model of proportional hazards offers."""

from collections.abc import Callable

import numpy as np
from sklearn.utils import Tags

from skradiomics._cox import BaselineHazard
from skradiomics._typing import Array, ArrayLike, TableLike
from skradiomics.metrics.survival import concordance_index


class CoxMixin:
    """For an estimator whose ``predict`` gives log hazards, and which has a ``baseline_hazard_``."""

    baseline_hazard_: BaselineHazard
    predict: Callable[[TableLike], Array]

    def predict_survival(self, X: TableLike, times: float | ArrayLike) -> Array:
        """The probability of being event-free at a time, or with several times a column for each."""
        risks = self.predict(X)
        wanted = np.asarray(times, dtype=float)
        last_time = self.baseline_hazard_.last_time
        if not ((wanted >= 0) & (wanted <= last_time)).all():
            raise ValueError(
                f"times must lie from 0 to the training patients' longest follow-up, "
                f"{last_time:g}, in the same unit; got {times!r}."
            )
        return self.baseline_hazard_.survival(risks, wanted.ravel()).reshape(len(risks), *wanted.shape)

    def score(self, X: TableLike, y: Array) -> float:
        """Harrell's C."""
        return concordance_index(y, self.predict(X))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.target_tags.required = True
        return tags
