"""What a study hands over with its model."""

from typing import Any, NamedTuple, TypedDict

from skradiomics.selection.training_range import TrainingRange


class ScanFacts(TypedDict):
    """Of one column of scans."""

    image: str
    """The table's column of images that it comes from."""
    modality: str | None
    spacing: float | None


class StudyFacts(TypedDict, total=False):
    """Plain data, which the manifest repeats. A study's model has all keys, and any other model none."""

    title: str
    model: str
    predicts: str
    reading: dict[str, Any]
    """The options of :func:`load_cohort`."""
    scans: dict[str, ScanFacts]
    features: dict[str, int]
    """How many columns each view of ready features has."""
    clinical: dict[str, dict[str, list[Any]]]
    """Each column's ``categories`` or ``range`` in training."""
    site: str | None
    """The column by which features are harmonised."""
    scores: list[dict[str, Any]]


class StudyRecord(NamedTuple):
    """A model's attribute ``study_``."""

    facts: StudyFacts
    training_range: TrainingRange
