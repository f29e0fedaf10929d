"""What the report says of survival."""

from functools import partial

import numpy as np
import pandas as pd

from skradiomics._typing import Array
from skradiomics.evaluation.report.document import Block, Figure, Paragraph
from skradiomics.evaluation.report.findings import Findings, Scored
from skradiomics.evaluation.report.numbers import estimate, percent, pvalue, score, share_of
from skradiomics.evaluation.report.telling import Affected, Telling
from skradiomics.evaluation.survival import Survival, outcomes_of, risk_groups
from skradiomics.model_selection.survival_model import event_free_column
from skradiomics.plotting.survival import plot_kaplan_meier, plot_survival_calibration


class SurvivalTelling(Telling):
    headline = "C"
    chance = 0.5

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        assert isinstance(findings.outcome, Survival)
        self.times = findings.outcome.times

    def some_of(self, cohort: Scored) -> Affected:
        return Affected(int(cohort.sample.y["event"].sum()), "with the event")

    def metric_names(self) -> dict[str, str]:
        names = {"c_index": "Harrell’s C"}
        for time in self.times:
            names |= {f"auc_{time:g}": f"AUC at time {time:g}", f"brier_{time:g}": f"Brier score at time {time:g}"}
        return names | {"hazard_ratio": "Hazard ratio, high against low risk"}

    def meaning(self, part: Scored) -> str:
        c_index = part.headline["value"]
        ratio = part.metrics.loc["hazard_ratio"]
        text = (
            f"Given two patients whom it had not seen, the model picked the one with the earlier event "
            f"{percent(c_index)} of the time (Harrell’s C {score(c_index)}; a coin gives 0.50)."
        )
        if not np.isfinite(ratio).all():
            return text
        return (
            f"{text} In the group that it called high risk, events came at {score(ratio['value'])} times the rate of "
            f"the other (hazard ratio; 95% CI {score(ratio['low'])} to {score(ratio['high'])})."
        )

    def variables(self, y: Array) -> pd.DataFrame:
        events = pd.Categorical(np.where(y["event"], "observed", "censored"), ["observed", "censored"])
        return pd.DataFrame({"Event": events, "Time to the event or to censoring": y["time"]})

    def strata(self, y: Array) -> dict[str, Array]:
        return {"With the event": y["event"], "Censored": ~y["event"]}

    def tally(self, y: Array) -> dict[str, str]:
        return {"With the event": share_of(y["event"].sum(), len(y))}

    def curves(self, cohort: Scored) -> list[Block]:
        cases = risk_groups(cohort.rows)
        y = outcomes_of(cases)
        groups = np.where(cases["is_high"], "High risk", "Low risk")
        logrank = pvalue(cohort.metrics.loc["logrank_pvalue", "value"])
        if not logrank.startswith("<"):
            logrank = f"= {logrank}"
        ratio = estimate(cohort.metrics.loc["hazard_ratio"])
        blocks: list[Block] = [
            Paragraph(f"High against low risk: hazard ratio {ratio}, log-rank p {logrank}."),
            Figure(
                "Kaplan-Meier curves",
                "The cut-off between the groups was set without these cases. Bands are 95% intervals, and ticks are "
                "censored cases.",
                partial(plot_kaplan_meier, y, groups),
                size=(4.8, 4.4),
            ),
        ]
        for time in self.times:
            event_free = cohort.rows.groupby("row")[event_free_column(time)].mean().to_numpy()
            note = "On the dotted line, predictions come true. Bars are 95% intervals."
            draw = partial(plot_survival_calibration, y, event_free, time)
            blocks.append(Figure(f"Calibration at time {time:g}", note, draw, size=(4.8, 4.4)))
        return blocks

    def equation_gives(self) -> str:
        model = self.findings.model
        text = (
            f"That sum is the risk score, a log hazard ratio. Above {model.threshold_:.6g}, a patient is at high risk."
        )
        baseline = model.baseline_hazard_.survival(np.zeros(1), np.array(self.times))[0]
        for time, share in zip(self.times, baseline, strict=True):
            text += f" The probability of no event by time {time:g} is {share:.10g} to the power of exp(sum)."
        return text

    def statistics(self) -> list[str]:
        doubled = (
            ", and were doubled in the cross-validation, as each patient also trained the other folds’ models; so "
            "were those of the hazard ratio and the log-rank test"
        )
        sentences = [
            "Within those, held-out scores of the whole pipeline gave the hazards, by a Cox model with Efron’s rule "
            "for ties, and their median was the cut-off between the risk groups."
        ]
        if self.findings.cohorts[0].n_repeats > 1:
            sentences.append("A case is at high risk if it lay above its folds’ cut-offs on average.")
        return [
            *sentences,
            "Harrell’s C and the AUC at a time are shares of rightly ranked pairs among cases that were held out "
            "together, with Wilson’s interval for their variance.",
            "The AUC and the Brier score weigh cases by the inverse chance of not being censored (Uno et al. 2007; "
            "Graf et al. 1999).",
            f"Variances have the patient as the unit{doubled if self.findings.n_folds > 1 else ''}.",
            "Models were compared by a paired t test.",
            f"The final model calls a risk score above {score(self.findings.model.threshold_)} high.",
        ]
