"""What the report says of a number."""

from functools import partial

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.evaluation.report.document import Block, Figure
from skradiomics.evaluation.report.findings import Scored
from skradiomics.evaluation.report.numbers import measurement, percent, quartiles, score
from skradiomics.evaluation.report.telling import Telling
from skradiomics.plotting.predictions import plot_predicted


class ContinuousTelling(Telling):
    headline = "R²"
    chance = 0

    def metric_names(self) -> dict[str, str]:
        return {"r2": "R²", "mae": "Mean absolute error", "spearman": "Spearman’s ρ"}

    def meaning(self, part: Scored) -> str:
        r2 = part.metrics.loc["r2", "value"]
        error = part.metrics.loc["mae", "value"]
        y = part.sample.y
        error_of_median = np.abs(y - np.median(y)).mean()
        explained = percent(r2) if r2 >= 0.005 else "none"
        return (
            f"In patients whom it had not seen, the model explained {explained} of the variation in "
            f"{self.findings.outcome.name} (R² {score(r2)}). It was off by {measurement(error)} on average, where "
            f"always guessing the median is off by {measurement(error_of_median)}."
        )

    def variables(self, y: Array) -> pd.DataFrame:
        return pd.DataFrame({self.findings.outcome.name: y})

    def strata(self, y: Array) -> dict[str, Array]:
        name = self.findings.outcome.name
        median = np.median(y)
        return {f"{name} ≤ {measurement(median)}": y <= median, f"{name} > {measurement(median)}": y > median}

    def tally(self, y: Array) -> dict[str, str]:
        return {f"{self.findings.outcome.name}, median (quartiles)": quartiles(y)}

    def curves(self, cohort: Scored) -> list[Block]:
        means = cohort.rows.groupby("row")[["true", "prediction"]].mean()
        dots = " Each dot is a case’s mean over the repeats." if cohort.n_repeats > 1 else ""
        draw = partial(plot_predicted, means["true"], means["prediction"])
        return [Figure("Predicted against observed", f"On the dotted line, predictions come true.{dots}", draw)]

    def equation_gives(self) -> str:
        return f"That sum is the predicted {self.findings.outcome.name}."

    def statistics(self) -> list[str]:
        doubled = ", and were doubled in the cross-validation, as each patient also trained the other folds’ models"
        return [
            "R² and the mean absolute error count all held-out cases, and Spearman’s ρ is the mean of the folds’.",
            f"Variances have the patient as the unit{doubled if self.findings.n_folds > 1 else ''}.",
            "The intervals of 1 − R² and of the error are symmetric in their logarithms, that of ρ is Bonett and "
            "Wright’s (2000), and models were compared by a paired t test.",
        ]
