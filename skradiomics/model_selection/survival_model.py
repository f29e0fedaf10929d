"""A survival model whose hazards and cut-off come from patients it has not seen."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from skradiomics._cox import RiskSets
from skradiomics._sklearn import HasMethods, fit_context, take_rows
from skradiomics._survival import read_survival
from skradiomics._typing import Array, ArrayLike, Estimator, Splitter, TableLike
from skradiomics.model_selection.calibration import LEAST_SLOPE, slope_penalty
from skradiomics.model_selection.final import FinalModel, index_of
from skradiomics.model_selection.survival_mixin import CoxMixin
from skradiomics.model_selection.walk import last_estimator


class SurvivalModel(CoxMixin, FinalModel):
    """Fit any model of risk, and give it probabilities of survival and two risk groups. :func:`evaluate` returns one.

    The estimator's scores of inner held-out patients become log hazards by a Cox model with one positive slope,
    with Efron's rule for ties, and the cut-off is their median. Each inner model's scores are first
    standardised by those of its training rows.

    Parameters
    ----------
    estimator : estimator
        Its ``predict`` is higher for an earlier event, as those of :class:`MultiKernelCox` and of scikit-survival are.
    cv : int, splitter or list of splits, default=3
        The inner folds.
    times : list of float, optional
        The times at which :meth:`predict_table` gives the probability of being event-free.

    Attributes
    ----------
    estimator_ : estimator
    slope_, intercept_ : float
        The risk score is ``slope_ * estimator_.predict(X) + intercept_``.
    baseline_hazard_ : named tuple
        The ``times`` of events, and the ``cumulative`` hazard at a risk score of 0.
    threshold_ : float
        The risk score above which a patient is at high risk.
    """

    _parameter_constraints = {
        "estimator": [HasMethods(["fit", "predict"])],
        "cv": ["cv_object"],
        "times": ["array-like", None],
    }

    def __init__(self, estimator: Estimator, cv: Splitter = 3, *, times: ArrayLike | None = None) -> None:
        self.estimator = estimator
        self.cv = cv
        self.times = times

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: TableLike, y: Array, groups: ArrayLike | None = None) -> Self:
        """Fit the estimator, the hazards and the cut-off. ``groups`` are as in :meth:`CalibratedModel.fit`."""
        y = read_survival(y)
        X, groups = self._fit_estimator(X, y, groups, name=None)
        winner = self.estimator_
        while hasattr(winner, "best_estimator_"):
            winner = winner.best_estimator_

        tests = []
        standardized = []
        for inner in self._inner_fits(winner, X, y, groups):
            center, spread = _center_and_spread(risk_scores(inner.fitted, take_rows(X, inner.train)))
            tests.append(inner.test)
            standardized.append((risk_scores(inner.fitted, take_rows(X, inner.test)) - center) / spread)
        scores = np.concatenate(standardized)
        risk_sets = RiskSets(y[np.concatenate(tests)], efron=True)

        slope = _cox_slope(scores, risk_sets)
        self.baseline_hazard_ = risk_sets.baseline(slope * scores)._replace(last_time=float(y["time"].max()))
        self.threshold_ = float(slope * np.median(scores))
        center, spread = _center_and_spread(risk_scores(self.estimator_, X))
        self.slope_ = float(slope / spread)
        self.intercept_ = float(-slope * center / spread)
        return self

    def predict(self, X: TableLike) -> Array:
        """The risk score: the log hazard ratio against the mean training patient. X may be one patient's row."""
        X = self._rows_of(X)
        return self.slope_ * risk_scores(self.estimator_, X) + self.intercept_

    def predict_table(self, X: TableLike) -> pd.DataFrame:
        """Under X's index: the ``risk``, ``event_free_<time>`` for each of ``times``, and the ``predicted`` group."""
        X = self._rows_of(X)
        risks = self.predict(X)
        times = np.array([] if self.times is None else self.times, dtype=float)
        event_free = self.baseline_hazard_.survival(risks, times)
        columns = {"risk": risks}
        for time, probabilities in zip(times, event_free.T, strict=True):
            columns[event_free_column(time)] = probabilities
        columns["predicted"] = np.where(risks > self.threshold_, "high risk", "low risk")
        return self._marked(pd.DataFrame(columns, index_of(X)), X)


def event_free_column(time: float) -> str:
    return f"event_free_{time:g}"


def risk_scores(model: Estimator, X: TableLike) -> Array:
    """A fitted model's predictions, higher for an earlier event."""
    # A few of scikit-survival's models predict the time instead, and say so by this attribute.
    sign = 1 if getattr(last_estimator(model), "_predict_risk_score", True) else -1
    return sign * model.predict(X)


def _cox_slope(scores: Array, risk_sets: RiskSets) -> float:
    """The positive slope with the best partial likelihood, under the prior that calibrations have."""
    scale = scores.std() or 1.0

    def loss(slope: float) -> float:
        cox_loss, _ = risk_sets.loss_and_expected(slope / scale * scores)
        return cox_loss + slope_penalty(slope)

    return minimize_scalar(loss, bounds=(LEAST_SLOPE, 20), method="bounded").x / scale


def _center_and_spread(scores: Array) -> tuple[float, float]:
    """The mean and the standard deviation, or 1 for that of constant scores."""
    spread = float(np.std(scores))
    return float(np.mean(scores)), spread if spread else 1.0
