"""What a study hands over with its model."""

from typing import Any, NamedTuple

from skradiomics.selection.training_range import TrainingRange


class StudyRecord(NamedTuple):
    facts: dict[str, Any]
    """Plain data, which the manifest repeats: how tables were read, what the columns held, and the scores."""
    training_range: TrainingRange
