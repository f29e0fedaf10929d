"""Runs a study from its settings."""

from dataclasses import replace
from pathlib import Path

from skradiomics._parallel import saying_progress
from skradiomics._spelling import count
from skradiomics._typing import Say, say_nothing
from skradiomics.evaluation.evaluate import evaluate
from skradiomics.evaluation.result import Evaluation
from skradiomics.scan.cache import CacheOption
from skradiomics.study.preparing import Study, prepare
from skradiomics.study.settings import StudySettings

_FEWEST_FITS_FOR_PROCESSES = 40
"""Below this, starting processes takes longer than they save."""


def run_study(settings: StudySettings, *, say: Say | None = None) -> Evaluation:
    """Run a whole study, as ``skradiomics study`` does and with the same result.

    Parameters
    ----------
    settings : StudySettings
    say : callable, optional
        Such as ``print``. It is told which columns are used and which are not, and how far the work is.

    Returns
    -------
    Evaluation
        Its models are named as in ``settings.models``. With clinical columns the first is ``"combined"``, and
        there are ``"radiomics"`` and ``"clinical"`` too.

    Examples
    --------
    >>> result = run_study(StudySettings("cohort.csv", "grade", "results", clinical=["age"]))  # doctest: +SKIP
    """
    # These bring in Matplotlib, which importing the library should not.
    from skradiomics.study.handover import hand_over, release_cache
    from skradiomics.study.outputs import UNFINISHED, check_output, write_output

    output = None if settings.output is None else Path(settings.output).expanduser()
    if output:
        check_output(output, settings)
    # In the output folder, the features outlast an interruption.
    default_cache: CacheOption = output / UNFINISHED if output else True
    cache = settings.cache or default_cache
    with saying_progress(say):
        say = say or say_nothing
        study = prepare(settings, cache, say)
        folds = f"{settings.folds} folds, {count(settings.n_repeats, 'time')}"
        say(f"Cross-validating {', '.join(study.lineup.models)} on {count(len(study.training.X), 'row')} in {folds}.")
        result = _evaluate(study)
        hand_over(study, result)
        if output:
            # The default times are known only once the model is fitted.
            times = getattr(result.model, "times", None) or ()
            resolved = replace(study.settings, times=times)
            write_output(replace(study, settings=resolved), result, output)
            release_cache(study, result)
    return result


def _evaluate(study: Study) -> Evaluation:
    settings = study.settings
    training = study.arguments(study.training)
    # Models that read scans in every fold have threads of their own, and share the cache best in one process.
    reads_scans = settings.deep != "none" or "ning" in settings.models
    n_fits = settings.folds * settings.n_repeats * (len(study.lineup.models) + settings.permutations)
    return evaluate(
        study.lineup.models,
        training.X,
        training.y,
        cv=settings.folds,
        groups=training.groups,
        test=study.arguments(study.external) if study.external else None,
        repeats=settings.n_repeats,
        permutations=settings.permutations,
        pos_label=study.target.positive if study.target.kind == "classes" else None,
        times=settings.times or None,
        baselines=study.roles.baselines,
        explain=True,
        n_jobs=None if reads_scans or n_fits < _FEWEST_FITS_FOR_PROCESSES else settings.jobs,
        random_state=settings.seed,
    )
