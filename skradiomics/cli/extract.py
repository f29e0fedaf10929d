"""``skradiomics extract``."""

from pathlib import Path

import click
import pandas as pd
from sklearn.pipeline import make_pipeline

from skradiomics.cli.options import (
    FILE,
    cache_option,
    cohort_command,
    count,
    listing_failures,
    output_option,
    overwrite_option,
    say,
)
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.features.extractor import TextureExtractor
from skradiomics.features.pyradiomics import from_pyradiomics
from skradiomics.io.writing import check_replaceable, check_writable


@cohort_command
@output_option
@overwrite_option
@click.option("--params", type=FILE, help="A PyRadiomics parameter file.")
@click.option("--features", multiple=True, help="Without --params: a set, a family or a feature.  [default: texture]")
@cache_option
def extract(
    cohort: Path,
    reading: Reading,
    jobs: int,
    output: Path,
    overwrite: bool,
    params: Path | None,
    features: tuple[str, ...],
    cache: str | None,
) -> None:
    """Write the features of every patient in COHORT, after the table's other columns.

    A scan that fails gets empty cells and a line on standard error, and the exit status is 1.
    """
    if params and features:
        raise click.UsageError("--params names the features itself. Leave out --features.")
    check_replaceable(output, overwrite, [cohort, params])
    table = read_cohort(cohort, reading, say).complete()
    pipeline = from_pyradiomics(params) if params else make_pipeline(TextureExtractor(features or "texture"))
    pipeline[-1].set_params(n_jobs=jobs, cache=cache, on_error="nan")
    scans = table.scans()
    names = pipeline.set_output(transform="pandas").fit(scans).get_feature_names_out()
    check_writable(output, table.beside(pd.DataFrame(columns=names, dtype=float)).shape[1])

    with listing_failures() as errors:
        values = pipeline.transform(scans)
    if len(errors) == scans.size:
        raise ValueError(f"Every scan failed, so {output} was not written.")
    table.write_beside(values, output)
    failed = f"; {len(errors)} of {scans.size} scans failed" if errors else ""
    click.echo(f"Wrote {count(len(names), 'feature')} of {count(len(scans), 'patient')} to {output}{failed}.", err=True)
    if errors:
        raise SystemExit(1)
