"""Looks inside pipelines, however nested."""

from typing import Any

from sklearn.pipeline import Pipeline


def final_step(model: Any) -> Any:
    return final_step(model[-1]) if isinstance(model, Pipeline) else model


def final_input(model: Any, X: Any) -> Any:
    """What a fitted pipeline hands its last step for new rows. Samplers act on training rows only."""
    if not isinstance(model, Pipeline):
        return X
    for _, step in model.steps[:-1]:
        X = step.transform(X) if hasattr(step, "transform") else X
    return final_input(model[-1], X)
