"""Says what a saved model needs, and how it scored."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

from skradiomics._spelling import abridge, count, in_words
from skradiomics.cohort.pairing import as_list
from skradiomics.evaluation.report.numbers import measurement, score
from skradiomics.model_selection.walk import last_estimator
from skradiomics.persistence.manifest import describe_inputs, describe_outcome, describe_study
from skradiomics.persistence.model_file import load_model
from skradiomics.persistence.trust import Trusted

_MOST_NAMES = 10


def describe_model(model: Any, *, trusted: Trusted = False) -> str:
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
        opening = (
            f"A model that ends in {type(last_estimator(model)).__name__}. It is not a study's, so it holds no scores."
        )
    parts = {
        "It needs": _needs(describe_inputs(model), facts),
        "It gives": _gives(describe_outcome(model), bool(facts)),
        "It scored": _scores(facts.get("scores", [])),
    }
    listed = {title: "".join(f"\n- {line}" for line in lines) for title, lines in parts.items()}
    return "\n\n".join([opening, *(f"{title}:{lines}" for title, lines in listed.items() if lines)])


def _needs(inputs: dict[str, dict[str, Any]], facts: dict[str, Any]) -> Iterator[str]:
    clinical, others = facts.get("clinical", {}), []
    for name, known in inputs.items():
        if known["kind"] == "scan":
            yield _describe_scan(name, known, facts.get("scans", {}).get(name, {}))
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
        columns = filter(None, masks.values()) if isinstance(masks, Mapping) else as_list(masks)
        yield f"{in_words(dict.fromkeys(columns))}: the masks, unless --mask names another column"
    if others:
        yield f"{count(len(others), 'column')} of {'features' if facts else 'data'}: {abridge(others, _MOST_NAMES)}"


def _describe_scan(name: str, known: dict[str, Any], in_study: dict[str, Any]) -> str:
    modality = in_study.get("modality") or known.get("modality") or "unknown modality"
    units = known.get("units") or {"CT": "HU", "PET": "SUV"}.get(modality)
    image = in_study.get("image", name)
    details = [
        f"scans of {modality}" + (f" in {units}" if units else ""),
        "with masks" if known["masked"] else "without masks",
    ]
    if label := known.get("label"):
        details.append(f"region {label if isinstance(label, str) else in_words(label)}")
    if spacing := in_study.get("spacing"):
        details.append(f"which it resamples to {spacing:g} mm")
    return f"{image}{'' if image == name else f' (as {name})'}: {', '.join(details)}"


def _gives(outcome: dict[str, Any], marks_unusual: bool) -> Iterator[str]:
    if outcome.get("kind") == "classes":
        yield f"the probability of each class: {in_words(outcome['classes'])}"
        if len(outcome.get("thresholds", ())) == 1:
            (rule,) = outcome["thresholds"]
            yield f"the predicted class, which is {rule['class']} from a probability of {rule['threshold']:.3g}"
    elif outcome.get("kind") == "survival":
        yield f"a risk score, which is high above {outcome['threshold']:.3g}"
        if outcome["times"]:
            yield f"the probability of no event by time {in_words(f'{time:g}' for time in outcome['times'])}"
    elif outcome:
        yield f"the predicted {outcome['name'] or 'number'}"
    if marks_unusual:
        yield "the views in which a patient is unusual, beside those that it was trained on"


def _scores(scores: list[dict[str, Any]]) -> Iterator[str]:
    for found in scores:
        subject = f", {found['subject']}" if found["subject"] else ""
        value, low, high = (score(found[key]) for key in ("value", "low", "high"))
        line = f"{found['cohort']} ({found['patients']}){subject}: {found['measure']} {value} (95% CI {low} to {high})."
        others = ", ".join(f"{name} {score(other)}" for name, other in found["others"].items())
        yield f"{line} Beside it: {others}." if others else line
