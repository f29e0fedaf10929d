"""The report's first sentences: how good, how sure, and better or worse than what."""

import pandas as pd

from skradiomics._spelling import in_words
from skradiomics.evaluation.report.document import Paragraph
from skradiomics.evaluation.report.findings import Scored
from skradiomics.evaluation.report.numbers import score
from skradiomics.evaluation.report.telling import Telling

_SIGNIFICANT = 0.05


def lead(telling: Telling) -> list[Paragraph]:
    findings = telling.findings
    validation, *external = findings.cohorts
    parts = telling.parts(validation)
    if len(parts) == 1:
        paragraphs = [
            Paragraph(telling.meaning(parts[0]), opening="How good."),
            Paragraph(_certainty(telling, parts[0]), opening="How sure."),
            Paragraph(_standing(telling, parts[0]), opening="Against simpler means."),
        ]
    else:
        text = (
            f"In cross-validation on {telling.size(validation)}, each class was told from the rest as follows. An AUC "
            "is how often the model picks the right one of two patients whom it has not seen; a coin gives 0.50."
        )
        paragraphs = [Paragraph(text)]
        paragraphs += [Paragraph(_in_short(telling, part), opening=f"“{part.label}”.") for part in parts]
    if findings.pvalue is not None:
        text = (
            f"p = {findings.pvalue:.3f}, from {findings.n_permutations} runs with the outcomes moved between patients."
        )
        paragraphs.append(Paragraph(text, opening="Permutation test."))
    for cohort in external:
        results = []
        for part in telling.parts(cohort):
            subject = telling.subject(part)
            result = _in_short(telling, part)
            results.append(f"{subject}: {result}" if subject else result)
        text = f"The final model was applied, {findings.manner}, to {telling.size(cohort)}. {' '.join(results)}"
        paragraphs.append(Paragraph(text, opening=f"{cohort.title}."))
    return [paragraph for paragraph in paragraphs if paragraph.text]


def _certainty(telling: Telling, part: Scored) -> str:
    low, high = part.headline[["low", "high"]]
    if pd.isna(low):
        return f"With only {telling.size(part)}, no interval can be given."
    return (
        f"With {telling.size(part)}, the true {telling.headline} may lie anywhere from {score(low)} to {score(high)} "
        f"(95% confidence interval). The model is {_against_chance(telling, part)}."
    )


def _beats_chance(telling: Telling, part: Scored) -> bool:
    return bool(part.headline["low"] > telling.chance)


def _against_chance(telling: Telling, part: Scored) -> str:
    return "better than chance" if _beats_chance(telling, part) else "not shown to be better than chance"


def _in_short(telling: Telling, part: Scored) -> str:
    value, low, high = map(score, part.headline[["value", "low", "high"]])
    result = f"{telling.headline} {value} (95% CI {low} to {high}), {_against_chance(telling, part)}."
    return f"{result} {_standing(telling, part)}".strip()


def _standing(telling: Telling, part: Scored) -> str:
    """The verdict of each paired test against a baseline or another kind of model."""
    findings = telling.findings
    beaten = []
    better = []
    undecided = []
    for name, row in part.comparisons.iterrows():
        if row["kind"] == "view" or name in findings.variants:
            continue
        rival = f"{findings.label(name, row['kind'])} ({score(row[findings.outcome.headline])})"
        is_significant = row["pvalue"] < _SIGNIFICANT
        if is_significant and row["difference"] < 0:
            better.append(rival)
        elif is_significant and _beats_chance(telling, part):  # A rival may fall below chance, which is no merit.
            beaten.append(rival)
        else:
            undecided.append(rival)

    sentences = []
    if beaten:
        sentences.append(f"It did better than {in_words(beaten)}.")
    if better:
        sentences.append(f"It did worse than {in_words(better)}.")
    if undecided:
        sentences.append(f"It was not shown to beat {in_words(undecided, 'or')}.")
    return " ".join(sentences)
