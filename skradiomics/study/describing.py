"""Says what a saved model needs, and how it scored."""

import os
from collections.abc import Iterator
from typing import Any

from skradiomics._spelling import abridge, count, in_words
from skradiomics._typing import Estimator, FilePath
from skradiomics.evaluation.report.numbers import measurement, score
from skradiomics.model_selection.walk import last_estimator
from skradiomics.persistence.manifest import Inputs, describe_inputs, describe_outcome, describe_study
from skradiomics.persistence.model_file import load_model
from skradiomics.persistence.record import ScanFacts, StudyFacts
from skradiomics.persistence.trust import Trusted
from skradiomics.study.model_inputs import mask_columns

_MOST_NAMES = 10
_USUAL_UNITS = {"CT": "HU", "PET": "SUV"}


def describe_model(model: FilePath | Estimator, *, trusted: Trusted = False) -> str:
    """Say what a model predicts, which columns it needs and how it scored, as ``skradiomics describe`` does.

    Parameters
    ----------
    model : path or fitted estimator
        Only a study's model knows its scores.
    trusted : bool or list of str, default=False
        As in :func:`load_model`.

    Examples
    --------
    >>> print(describe_model("results/model.skr"))  # doctest: +SKIP
    """
    if isinstance(model, str | os.PathLike):
        model = load_model(model, trusted=trusted)
    facts = describe_study(model)
    if facts:
        opening = f"{facts['title']}: a {facts['model']} that predicts {facts['predicts']}."
    else:
        last = type(last_estimator(model)).__name__
        opening = f"A model that ends in {last}. It is not a study's, so it holds no scores."
    parts = {
        "It needs": list(_needs(describe_inputs(model), facts)),
        "It gives": list(_gives(describe_outcome(model), marks_unusual=bool(facts))),
        "It scored": [_describe_score(found) for found in facts.get("scores", [])],
    }
    paragraphs = [opening]
    for title, lines in parts.items():
        if lines:
            paragraphs.append(f"{title}:" + "".join(f"\n- {line}" for line in lines))
    return "\n\n".join(paragraphs)


def _needs(inputs: Inputs, facts: StudyFacts) -> Iterator[str]:
    clinical = facts.get("clinical", {})
    others = []
    for name, known in inputs.items():
        if known["kind"] == "scan":
            yield _describe_scan(name, known, facts.get("scans", {}).get(name))
        elif "categories" in clinical.get(name, {}):
            yield f"{name}: {in_words(clinical[name]['categories'], 'or')}; it may be empty"
        elif name in clinical:
            low, high = map(measurement, clinical[name]["range"])
            yield f"{name}: a number, in training from {low} to {high}; it may be empty"
        elif name == facts.get("site"):
            yield f"{name}: the site, by which features are harmonised; a new one needs five or more rows"
        else:
            others.append(str(name))
    reading = facts.get("reading", {})
    if column := reading.get("label_column"):
        yield f"{column}: the label of each row's region"
    if masks := reading.get("masks"):
        columns = dict.fromkeys(mask_columns(masks))
        yield f"{in_words(columns)}: the masks, unless --mask names another column"
    if others:
        kind = "features" if facts else "data"
        yield f"{count(len(others), 'column')} of {kind}: {abridge(others, _MOST_NAMES)}"


def _describe_scan(name: str, known: dict[str, Any], in_study: ScanFacts | None) -> str:
    in_study = in_study or ScanFacts(image=name, modality=None, spacing=None)
    modality = in_study["modality"] or known.get("modality") or "unknown modality"
    units = known.get("units") or _USUAL_UNITS.get(modality)
    details = [
        f"scans of {modality} in {units}" if units else f"scans of {modality}",
        "with masks" if known["masked"] else "without masks",
    ]
    if label := known.get("label"):
        details.append(f"region {label if isinstance(label, str) else in_words(label)}")
    if spacing := in_study["spacing"]:
        details.append(f"which it resamples to {spacing:g} mm")
    image = in_study["image"]
    column = name if image == name else f"{image} (as {name})"
    return f"{column}: {', '.join(details)}"


def _gives(outcome: dict[str, Any], marks_unusual: bool) -> Iterator[str]:
    if outcome.get("kind") == "classes":
        yield f"the probability of each class: {in_words(outcome['classes'])}"
        if len(outcome.get("thresholds", ())) == 1:
            (rule,) = outcome["thresholds"]
            yield f"the predicted class, which is {rule['class']} from a probability of {rule['threshold']:.3g}"
    elif outcome.get("kind") == "survival":
        yield f"a risk score, which is high above {outcome['threshold']:.3g}"
        if outcome["times"]:
            times = in_words(f"{time:g}" for time in outcome["times"])
            yield f"the probability of no event by time {times}"
    elif outcome:
        yield f"the predicted {outcome['name'] or 'number'}"
    if marks_unusual:
        yield "the views in which a patient is unusual, beside those that it was trained on"


def _describe_score(found: dict[str, Any]) -> str:
    subject = f", {found['subject']}" if found["subject"] else ""
    estimate = f"{score(found['value'])} (95% CI {score(found['low'])} to {score(found['high'])})"
    line = f"{found['cohort']} ({found['patients']}){subject}: {found['measure']} {estimate}."
    others = ", ".join(f"{name} {score(other)}" for name, other in found["others"].items())
    return f"{line} Beside it: {others}." if others else line
