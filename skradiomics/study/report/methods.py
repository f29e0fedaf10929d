"""A study's methods, in words that can be pasted into a paper."""

from collections import Counter

import pandas as pd

from skradiomics._spelling import count, in_words
from skradiomics.evaluation.methods import describe_versions
from skradiomics.evaluation.report.assembly import validation_methods
from skradiomics.evaluation.report.document import Block, Paragraph, Section, Table
from skradiomics.evaluation.report.telling import Telling
from skradiomics.io.source import Source
from skradiomics.study.lineup import KINDS
from skradiomics.study.preparing import Study
from skradiomics.study.report.cohort import count_exclusions, lower_first
from skradiomics.study.report.steps import ITEMS, describe_steps
from skradiomics.study.screening import extractions

_RIDGES = {"classes": "a ridge classifier", "continuous": "ridge regression", "survival": "a ridge-penalised Cox model"}
_LASSOS = {"classes": "logistic", "continuous": "linear", "survival": "Cox"}
_SENTENCES = {
    "Intensities": "The images were {}.",
    "Region": "The region was {}.",
    "Normalisation": "Intensities were normalised to {}.",
    "Interpolation": "Interpolation was {}.",
    "Ring": "The ring was {}.",
    "Re-segmentation": "Re-segmentation left the region {}.",
    "Filters": "The filters were {}.",
    "Discretisation": "Discretisation used {}.",
    "Features": "The features were {}.",
    "Texture": "Texture came from {}.",
}
_NETWORKS = {
    "cnn": "a 3D convolutional network that was trained within each fold, on patches of the region at 1 mm",
    "resnet18": "a ResNet-18 with frozen ImageNet weights, on slices of the region",
}


def methods(study: Study, telling: Telling) -> Section:
    processing = _processing(study)
    blocks: list[Block] = [Paragraph(_patients(study, telling), "Patients and outcome.")]
    columns_by_text: dict[str, list[str]] = {}  # Columns that were processed alike share a paragraph and a table.
    for name, phrases in processing.items():
        text = " ".join(_SENTENCES[item].format(phrase) for item, phrase in phrases.items())
        columns_by_text.setdefault(text, []).append(name)
    for text, names in columns_by_text.items():
        blocks.append(Paragraph(text, f"Processing of {in_words(names)}."))
    blocks += [
        Paragraph(_predictors(study, telling), "Predictors."),
        Paragraph(_models(study), "Models."),
        Paragraph(f"{validation_methods(telling)} {_comparisons(study)}", "Validation and statistics."),
        Paragraph(_software(study), "Software."),
    ]
    items = ["Intensities", "Region", *ITEMS]
    if not study.settings.ring:
        items.remove("Ring")
    for names in columns_by_text.values():
        phrases = processing[names[0]]
        cells = pd.DataFrame({"Item": items, "Setting": [phrases.get(item, "none") for item in items]})
        blocks.append(Table(f"IBSI’s reporting items: {in_words(names)}", cells, has_prose=True))
    return Section("Methods", blocks)


def _patients(study: Study, telling: Telling) -> str:
    validation, *external = telling.findings.cohorts
    sentences = []
    if excluded := count_exclusions(study.listed):
        reasons = "; ".join(f"{lower_first(kind)}: {n}" for kind, n in excluded.items())
        listed = sum(len(roster.X) for roster in study.listed)
        sentences.append(f"Of {listed:,} cases, {excluded.total():,} could not be used ({reasons}).")
    sentences.append(f"Models were developed on {telling.size(validation)}.")
    for cohort in external:
        source = "An external cohort" if study.settings.test else f"The {lower_first(cohort.title)}"
        if study.settings.harmonize:
            role = "gave only its own sites’ effects, without its outcomes"
        else:
            role = "had no part in any fitting"
        sentences.append(f"{source}, of {telling.size(cohort)}, {role}.")
    return " ".join([*sentences, f"The outcome was {study.target}."])


def _processing(study: Study) -> dict[str, dict[str, str]]:
    """Word IBSI's items for each column of scans. The paper's model has its own steps, which its paragraph gives."""
    if not study.settings.uses_protocols:
        return {}
    pipelines = extractions([study.lineup.plain_views()])
    found = {}
    for name, protocol in study.protocols.items():
        sources = [scan.source for scan in study.training.X[name]]
        found[name] = {
            "Intensities": _intensities(protocol.modality, sources),
            "Region": _region(sources),
            **describe_steps(pipelines[name]),
        }
    return found


def _intensities(modality: str | None, sources: list[Source]) -> str:
    is_dicom = any(source.acquisition().modality for source in sources)
    phrases = {
        "CT": "CT, in Hounsfield units",
        "PET": "PET, converted to body-weight SUV" if is_dicom else "PET, taken to be in SUV",
        "MR": "MR, in the scanner’s arbitrary units",
        "map": "calibrated, and used as they were stored",
        None: "of unknown modality, and used as they were stored",
    }
    return phrases[modality]


def _region(sources: list[Source]) -> str:
    if not sources[0].mask:
        return "the whole image"
    if len({source.label for source in sources}) > 1:
        return "the label that each row gives its mask"
    label = sources[0].label
    if label is None or label == ("all",):
        return "all of the mask"
    return f"label {in_words(label)} of the mask"


def _predictors(study: Study, telling: Telling) -> str:
    roles = study.roles
    settings = study.settings
    names = telling.findings.model.study_.training_range.estimator_.get_feature_names_out()
    sizes = Counter(name.partition("__")[0] for name in names if not name.startswith("clinical__"))
    sentences = []
    if sizes and settings.uses_protocols:
        views = in_words(f"{view} ({n:,})" for view, n in sizes.items())
        sentences.append(
            f"There were {count(sizes.total(), 'radiomic feature')} in {count(len(sizes), 'view')}: {views}."
        )
    if roles.views:
        sentences.append(
            f"The table supplied {count(len(roles.features), 'feature')}, which had been extracted beforehand."
        )
    if settings.deep != "none":
        sentences.append(f"Each scan gave a further view, from {_NETWORKS[settings.deep]}.")
    if roles.clinical:
        sentences.append(f"The clinical view held {in_words(roles.clinical)}, with categories as indicators.")
    if settings.harmonize:
        sentences.append(
            f"Within each fold, the features’ normal scores were harmonised by {roles.site} with parametric ComBat "
            "(Johnson et al. 2007), without the outcome. Sites with fewer than five training cases were left as they "
            "were, and a new site’s effects were estimated from its own cases."
        )
    return " ".join(sentences)


def _models(study: Study) -> str:
    outcome = study.target.kind
    models = study.settings.models
    sentences = [_describe_model(model, outcome) for model in models]
    if study.lineup.is_combined and models[0] == "ning":
        sentences.append("The clinical data alone had a kernel model.")
        if "kernel" not in models:
            sentences.append(_describe_model("kernel", outcome))
    if len(models) > 1:
        sentences.append(f"The {KINDS[models[0]]} was the primary one.")
    if study.lineup.is_combined:
        sentences.append(
            "Beside the combined model, one was fitted on the radiomics alone and one on the clinical data alone."
        )
    return " ".join(sentences)


def _describe_model(model: str, outcome: str) -> str:
    if model == "lasso":
        return (
            f"The LASSO was a {_LASSOS[outcome]} regression on all standardised features, with the training median for "
            "a missing value. Its penalty had the least loss in five inner folds."
        )
    if model == "ning":
        return (
            "The model of Ning et al. (2021) took 43 texture features from each scan, under five wavelet band-pass "
            "ratios (1/2 to 2), six voxel sizes (in-plane, and 1 to 5 mm), and equal-probability and Lloyd-Max "
            "quantization at 8, 16, 32 and 64 levels. Each view was min-max scaled and cut down to its 19 best "
            "features by Relief, and a support vector machine fused the views in a χ² kernel, with weights that were "
            "learned in three inner folds."
        )
    relief = ""
    if outcome == "classes":
        relief = " Within each view, half of the weight went to all features alike, and half by their Relief scores."
    return (
        "For the kernel model, each feature was replaced by the normal score of its rank among the training cases, "
        f"and a missing value by 0.{relief} Each view’s squared distances were divided by their mean, and averaged "
        f"in one Gaussian kernel, on which {_RIDGES[outcome]} was fitted. Nothing was tuned."
    )


def _comparisons(study: Study) -> str:
    roles = study.roles
    sentences = [
        "Folds were stratified by outcome, where each stratum had enough patients.",
        "What a view or a family adds was measured on held-out cases, by replacing its features with those of ten "
        "training cases in turn.",
    ]
    if roles.volume:
        sentences.append(f"Tumour volume was the column {roles.volume}.")
    elif masked := [name for name in roles.scans if study.training.X[name].iloc[0].source.mask]:
        sentences.append(f"Tumour volume was that of the region of {masked[0]}.")
    if roles.site:
        sentences.append("The site alone predicted, for each case, the mean outcome of its site’s training cases.")
    return " ".join(sentences)


def _software(study: Study) -> str:
    text = f"The analysis used {describe_versions()}, and the random seed {study.settings.seed}."
    if study.roles.scans:
        text += (
            " Its features follow the definitions of the Image Biomarker Standardisation Initiative (Zwanenburg et al. "
            "2020), and are tested against its reference values."
        )
    return text
