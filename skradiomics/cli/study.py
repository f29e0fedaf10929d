"""``skradiomics study``."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from skradiomics._choices import DEEP_VIEWS, MODELS
from skradiomics.cli.options import FILE, FOLDER, cache_option, cohort_command, overwrite_option, say, scan_options


@cohort_command
@click.option("-o", "--output", type=FOLDER, help="A new or empty folder.  [required]")
@click.option("--target", metavar="COLUMN", help="The outcome: classes or a number.")
@click.option("--outcome", type=click.Choice(["classes", "continuous"]), help="What the target is, if in doubt.")
@click.option("--time", metavar="COLUMN", help="For survival: the time to the event, or to the last follow-up.")
@click.option("--event", metavar="COLUMN", help="For survival: whether the event was observed.")
@click.option("--at", "times", multiple=True, type=float, metavar="TIME", help="For survival: a time to predict at.")
@click.option("--positive", metavar="VALUE", help="The class that sensitivity is about, or the value of an event.")
@click.option("--clinical", multiple=True, metavar="COLUMN", help="A number or a category to predict from as well.")
@click.option(
    "--features", multiple=True, metavar="PATTERN", help="Columns of ready features, as 'T1_*'. Each is a view."
)
@click.option("--no-scans", "scans", flag_value=False, default=True, help="Use the table's features only.")
@scan_options
@click.option("--model", "models", multiple=True, type=click.Choice(MODELS), help="[default: kernel, then lasso]")
@click.option(
    "--deep",
    is_flag=False,
    flag_value="cnn",
    type=click.Choice(list(DEEP_VIEWS)),
    help="Add a network's views; alone, cnn.",
)
@click.option("--volume", metavar="COLUMN", help="Tumour volume, for the baseline.  [default: the masks']")
@click.option("--site", metavar="COLUMN", help="The hospital or scanner: a baseline, and results by site.")
@click.option("--harmonize", "--harmonise", is_flag=True, help="Harmonise features by site, within the folds.")
@click.option("--hold-out", metavar="SITE", help="Keep this site as the external cohort.")
@click.option("--test", type=FILE, help="The table of an external cohort.")
@click.option("--group", metavar="COLUMN", help="Rows with one value here stay in one fold, as a patient's always do.")
@click.option("--exclude-incomplete", is_flag=True, help="Go on without rows that lack the outcome or a usable scan.")
@click.option("--folds", type=click.IntRange(min=2), help="[default: 5]")
@click.option("--repeats", type=click.IntRange(min=1), help="Each has other folds.  [default: 10; with cnn, 1]")
@click.option("--permutations", type=click.IntRange(min=0), help="For a permutation test.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), help="[default: 0]")
@click.option("--title", help="The report's.")
@click.option("--name-patients", is_flag=True, help="Put IDs in the report.")
@cache_option
@overwrite_option
def study(cohort: Path, reading: dict[str, Any], **options: Any) -> None:
    """Cross-validate models on COHORT, and write a report, its tables and figures, and the final models.

    COHORT is a table of scans, features or both; or a study.toml, whose settings any options replace.
    """
    from skradiomics.study.outputs import REPORT
    from skradiomics.study.running import run_study
    from skradiomics.study.settings import StudySettings
    from skradiomics.study.settings_file import load_settings

    # Only what the user has typed may replace a settings file's values.
    source_of = click.get_current_context().get_parameter_source
    given = {name: value for name, value in options.items() if source_of(name) is not ParameterSource.DEFAULT}
    for name, value in reading.items():
        # For the masks, False is a choice: that of --whole-image.
        is_given = value is not None if name == "masks" else bool(value)
        if is_given:
            given[name] = value
    if cohort.suffix.lower() == ".toml":
        settings = load_settings(cohort, **given)
    elif "target" in given or "time" in given or "event" in given:
        settings = StudySettings(cohort, **given)
    else:
        raise click.UsageError("Give the outcome as --target, or as --time and --event.")
    if settings.output is None:
        raise click.UsageError("Give a folder for the results with -o.")
    result = run_study(settings, say=say)
    click.echo(f"{result}\n\nThe report is in {Path(settings.output) / REPORT}")
