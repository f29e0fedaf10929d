"""The ``skradiomics`` command."""

import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import pandas as pd
from sklearn.pipeline import make_pipeline

from skradiomics._version import __version__
from skradiomics.checks import check_cohort
from skradiomics.cohort import load_cohort
from skradiomics.errors import FailedScansWarning
from skradiomics.features.extractor import TextureExtractor
from skradiomics.io.tables import check_writable, write_table
from skradiomics.pyradiomics import from_pyradiomics
from skradiomics.scan.table import scan_columns
from skradiomics.volume import format_size

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
@click.version_option(__version__)
def main() -> None:
    """From scans and tumour masks to a validated classifier."""


def cohort_command(command: Callable[..., None]) -> click.Command:
    """Add a command that gets the cohort as ``X``, and that reports a user's mistake without a traceback."""

    @main.command(command.__name__)
    @click.argument("cohort", type=_FILE)
    @click.option(
        "--label", multiple=True, help='A value or a segment of the masks, or "all". Repeat it to join several.'
    )
    @click.option("--label-column", metavar="COLUMN", help="A column that gives each row's label.")
    @click.option("--jobs", default=-1, show_default=True, help="Scans to process at once; -1 is all cores.")
    @functools.wraps(command)
    def run(cohort: Path, label: tuple[str, ...], label_column: str | None, **options: Any) -> None:
        if options["jobs"] == 0:
            raise click.BadParameter("give a number of scans, or -1 for all cores.", param_hint="--jobs")
        try:
            command(load_cohort(cohort, label=label or None, label_column=label_column), **options)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error

    return run


@cohort_command
def check(X: pd.DataFrame, jobs: int) -> None:
    """Read every scan of COHORT, a CSV, TSV or xlsx table, and report what it holds and any problem."""
    report = check_cohort(X, n_jobs=jobs)
    problems = report.pop("problem")
    for name in ("size", "spacing"):
        report[name] = report[name].map(format_size, na_action="ignore")
    report["region_mm3"] = report["region_mm3"].round().astype("Int64")
    click.echo(report.astype(object).fillna("-").to_string(index=False, float_format="{:.4g}".format))
    for problem in problems[problems != ""]:
        click.echo(f"\n{problem}")
    click.echo(f"\n{len(report)} scans of {len(X)} patients, {(problems != '').sum()} with a problem.")
    if (problems != "").any():
        raise SystemExit(1)


@cohort_command
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv, .xlsx or .parquet file.")
@click.option("--params", type=_FILE, help="A PyRadiomics parameter file.")
@click.option("--features", multiple=True, help="Without --params: a set, a family or a feature.  [default: texture]")
@click.option("--cache", type=click.Path(file_okay=False), help="A folder that lets a later run skip unchanged scans.")
def extract(
    X: pd.DataFrame, jobs: int, output: Path, params: Path | None, features: tuple[str, ...], cache: str | None
) -> None:
    """Write the features of every patient in COHORT, after the table's other columns.

    A scan that fails gets empty cells and a line on standard error, and the exit status is 1.
    """
    if params and features:
        raise click.UsageError("--params names the features itself. Leave out --features.")
    if output.exists() and output.samefile(click.get_current_context().params["cohort"]):
        raise click.UsageError("The output would overwrite the cohort table. Give it another name.")
    pipeline = from_pyradiomics(params) if params else make_pipeline(TextureExtractor(features or "texture"))
    pipeline[-1].set_params(n_jobs=jobs, cache=cache, on_error="nan")
    scans = X[scan_columns(X)]
    table = X.drop(columns=scans.columns).reset_index(drop=not X.index.name)
    if not X.index.name:  # Without IDs, the paths tell the rows apart.
        table = scans.map(lambda scan: str(scan._source.image)).join(table)
    names = pipeline.set_output(transform="pandas").fit(scans).get_feature_names_out()
    if clashes := sorted(set(names) & set(table)):
        raise ValueError(f"The cohort table already has features such as {clashes[0]!r}. Delete those columns.")
    check_writable(output, len(names) + table.shape[1])

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", FailedScansWarning)
        values = pipeline.transform(scans)
    errors = [
        e for warning in caught if isinstance(warning.message, FailedScansWarning) for e in warning.message.errors
    ]
    for error in errors:
        click.echo(error, err=True)
    write_table(table.join(values.reset_index(drop=True)), output)
    failed = f"; {len(errors)} of {scans.size} scans failed" if errors else ""
    click.echo(f"Wrote {len(names):,} features of {len(X):,} patients to {output}{failed}.", err=True)
    if errors:
        raise SystemExit(1)


@main.command()
@click.option("--patients", default=48, show_default=True, type=click.IntRange(min=12), help="The cohort's size.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1), help="Seeds everything.")
def demo(patients: int, seed: int) -> None:
    """Cross-validate the four-view model on a synthetic cohort."""
    from skradiomics.demo import run_demo

    for paragraph in run_demo(patients, seed):
        click.echo(paragraph + "\n")
