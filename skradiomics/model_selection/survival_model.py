"""A survival model whose hazards and cut-off come from patients it has not seen."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar

from skradiomics._cox import RiskSets
from skradiomics._sklearn import HasMethods, fit_context, take_rows
from skradiomics._survival import read_survival
from skradiomics._typing import Array
from skradiomics.model_selection.calibration import slope_penalty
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

    def __init__(self, estimator: Any, cv: Any = 3, *, times: Any = None) -> None:
        self.estimator = estimator
        self.cv = cv
        self.times = times

    @fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the estimator, the hazards and the cut-off. ``groups`` are as in :meth:`CalibratedModel.fit`."""
        y = read_survival(y)
        X, groups = self._fit_estimator(X, y, groups, None)
        winner = self.estimator_
        while hasattr(winner, "best_estimator_"):
            winner = winner.best_estimator_

        tests, standard = [], []
        for fitted, train, test in self._inner_fits(winner, X, y, groups):
            center, spread = _center_and_spread(risk_scores(fitted, take_rows(X, train)))
            tests.append(test)
            standard.append((risk_scores(fitted, take_rows(X, test)) - center) / spread)
        scores, risk_sets = np.concatenate(standard), RiskSets(y[np.concatenate(tests)], efron=True)
        scale = scores.std() or 1.0

        def loss(slope: float) -> float:
            return risk_sets.loss_and_expected(slope / scale * scores)[0] + slope_penalty(slope)

        slope = minimize_scalar(loss, bounds=(1e-3, 20), method="bounded").x / scale
        self.baseline_hazard_ = risk_sets.baseline(slope * scores)._replace(last_time=float(y["time"].max()))
        self.threshold_ = float(slope * np.median(scores))
        center, spread = _center_and_spread(risk_scores(self.estimator_, X))
        self.slope_, self.intercept_ = float(slope / spread), float(-slope * center / spread)
        return self

    def predict(self, X: Any) -> Array:
        """The risk score: the log hazard ratio against the mean training patient. X may be one patient's row."""
        X = self._rows_of(X)
        return self.slope_ * risk_scores(self.estimator_, X) + self.intercept_

    def predict_table(self, X: Any) -> pd.DataFrame:
        """Under X's index: the ``risk``, ``event_free_<time>`` for each of ``times``, and the ``predicted`` group."""
        X = self._rows_of(X)
        risks, times = self.predict(X), np.array([] if self.times is None else self.times, dtype=float)
        event_free = self.baseline_hazard_.survival(risks, times)
        columns = {"risk": risks} | {
            event_free_column(time): values for time, values in zip(times, event_free.T, strict=True)
        }
        columns["predicted"] = np.where(risks > self.threshold_, "high risk", "low risk")
        return self._marked(pd.DataFrame(columns, index_of(X)), X)


def event_free_column(time: float) -> str:
    return f"event_free_{time:g}"


def risk_scores(model: Any, X: Any) -> Array:
    """A few of scikit-survival's models predict the time instead, and say so by this attribute."""
    return model.predict(X) * (1 if getattr(last_estimator(model), "_predict_risk_score", True) else -1)


def _center_and_spread(scores: Array) -> tuple[float, float]:
    return float(np.mean(scores)), float(np.std(scores)) or 1.0
