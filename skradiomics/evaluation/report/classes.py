"""What the report says of classes."""

from functools import partial

import pandas as pd

from skradiomics._typing import Array
from skradiomics.evaluation.classes import Classes
from skradiomics.evaluation.report.document import Block, Figure, Heading
from skradiomics.evaluation.report.findings import Findings, Scored
from skradiomics.evaluation.report.numbers import percent, score, share_of
from skradiomics.evaluation.report.telling import Affected, Telling
from skradiomics.plotting.predictions import plot_calibration, plot_confusion_matrix, plot_decision_curve, plot_roc

_METRICS = {
    "auc": "AUC",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "f1": "F1 score",
    "mcc": "Matthews correlation",
    "brier": "Brier score",
    "calibration_slope": "Calibration slope",
}


class ClassesTelling(Telling):
    headline = "AUC"
    chance = 0.5

    def __init__(self, findings: Findings) -> None:
        super().__init__(findings)
        assert isinstance(findings.outcome, Classes)
        self.outcome = findings.outcome
        self.is_binary = self.outcome.is_binary

    def parts(self, cohort: Scored) -> list[Scored]:
        positives = self.outcome.positives
        if self.is_binary:
            return [cohort._replace(label=positives[0])]
        return [cohort.of_class(label) for label in positives]

    def subject(self, part: Scored) -> str:
        return "" if self.is_binary else f"“{part.label}” against the rest"

    def some_of(self, cohort: Scored) -> Affected | None:
        if not self.is_binary:
            return None
        label = self.outcome.positives[0]
        return Affected((cohort.sample.y == label).sum(), f"with {self.outcome.caption(label)}")

    def metric_names(self) -> dict[str, str]:
        return _METRICS

    def meaning(self, part: Scored) -> str:
        values = part.metrics["value"]
        text = (
            f"Given one patient with {self.outcome.caption(part.label)} and one without, neither of whom it had seen, "
            f"the model picked the right one {percent(values['auc'])} of the time (AUC {score(values['auc'])}; a coin "
            f"gives 0.50). At a threshold set beforehand, it found {percent(values['sensitivity'])} of those "
            f"patients, and wrongly flagged {percent(1 - values['specificity'])} of the others."
        )
        final = self.findings.model.thresholds_[part.label]
        lowest, highest = self._fold_thresholds()
        if self.findings.n_folds > 1 and not lowest <= final <= highest:
            text += (
                f" Those two shares need not hold for the final model: its threshold, {score(final)}, is unlike "
                f"the folds’ ({score(lowest)} to {score(highest)})."
            )
        return text

    def _fold_thresholds(self) -> tuple[float, float]:
        """Of two classes: the lowest and the highest threshold that a fold chose."""
        thresholds = self.findings.cohorts[0].predictions["threshold"]
        return thresholds.min(), thresholds.max()

    def variables(self, y: Array) -> pd.DataFrame:
        return pd.DataFrame({self.outcome.name: pd.Categorical(y, self.outcome.classes)})

    def strata(self, y: Array) -> dict[str, Array]:
        return {self.outcome.caption(label): y == label for label in self.outcome.classes.tolist()}

    def tally(self, y: Array) -> dict[str, str]:
        return {self.outcome.caption(label): share_of((y == label).sum(), len(y)) for label in self.outcome.positives}

    def curves(self, cohort: Scored) -> list[Block]:
        blocks: list[Block] = []
        for part in self.parts(cohort):
            if not self.is_binary:
                blocks.append(Heading(f"{cohort.title}: {self.subject(part)}"))
            blocks += self._curves_of_class(part)
        rows = cohort.predictions
        rule = (
            "At thresholds that were chosen without these cases." if self.is_binary else "By the most probable class."
        )
        means = " Counts are means over the repeats." if cohort.n_repeats > 1 else ""
        confusion = partial(plot_confusion_matrix, rows["true"], rows["predicted"], repeats=cohort.n_repeats)
        return [*blocks, Figure("Confusion matrix", rule + means, confusion)]

    def _curves_of_class(self, part: Scored) -> list[Block]:
        rows = part.predictions
        label = part.label
        true = rows["true"]
        probabilities = rows[self.outcome.column("probability", label)]
        scores = {self.findings.label(self.findings.name): probabilities}
        for name, kind in part.comparisons["kind"].items():
            if kind != "view":  # So many curves would hide each other.
                scores[self.findings.label(name, kind)] = rows[self.outcome.column(f"score_{name}", label)]
        mean = "Each is the mean of the folds’ curves. " if part.design.is_cross_validated else ""
        return [
            Figure(
                "ROC curves",
                f"{mean}The dotted line is chance.",
                partial(plot_roc, true, scores, label, folds=part.design.folds),
            ),
            Figure(
                "Calibration",
                "On the dotted line, predicted risks come true. Bars are 95% intervals, and ticks are cases.",
                partial(plot_calibration, true, probabilities, label, patients=part.design.patients),
            ),
            Figure(
                "Decision curve",
                "The model helps at the thresholds where it lies above both other lines.",
                partial(plot_decision_curve, true, probabilities, label),
            ),
        ]

    def equation_gives(self) -> str:
        if self.is_binary:
            positive = self.outcome.caption(self.outcome.positives[0])
            return f"The probability of {positive} is 1 / (1 + exp(−sum))."
        return (
            "Each class has its own sum. Its probability is exp(its sum), divided by the total of that over all "
            "classes."
        )

    def statistics(self) -> list[str]:
        sentences = [
            "Within those, held-out predictions of the whole pipeline were used to calibrate the probabilities and "
            "to choose the threshold by Youden’s index.",
            "The AUC is the share of rightly ranked pairs among cases that were held out together; the other measures "
            "count all held-out cases, each at its own fold’s threshold.",
            "Variances are DeLong’s with the patient as the unit (Obuchowski 1997).",
        ]
        if self.findings.n_folds > 1:
            sentences += [
                "As each patient also trained the other folds’ models, they were doubled, or for an AUC θ multiplied "
                "by 1 + 4θ(1 − θ).",
                "The AUC has a score interval (Newcombe 2006), and AUCs were compared by a paired t test on the "
                "doubled variance of their difference.",
            ]
        if self.findings.n_folds == 1 or len(self.findings.cohorts) > 1:
            sentences.append("On a single held-out cohort, the AUC’s interval and the comparisons are DeLong’s.")
        sentences.append(
            "Proportions have exact binomial intervals for the effective number of patients, and F1 and the Matthews "
            "correlation have bootstrap intervals."
        )
        if not self.is_binary:
            return [*sentences, "The final model calls the most probable class."]
        ((label, threshold),) = self.findings.model.thresholds_.items()
        if self.findings.n_folds > 1:
            lowest, highest = self._fold_thresholds()
            sentences.append(f"The folds’ thresholds ranged from {score(lowest)} to {score(highest)}.")
        return [*sentences, f"The final model calls “{label}” from a probability of {score(threshold)}."]
