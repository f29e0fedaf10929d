"""``skradiomics check``."""

from pathlib import Path

import click
import pandas as pd

from skradiomics.cli.options import cohort_command, count, say
from skradiomics.cohort.checks import check_cohort
from skradiomics.cohort.loading import Reading, read_cohort
from skradiomics.volume import format_size


@cohort_command
def check(cohort: Path, reading: Reading, jobs: int) -> None:
    """Read every scan of COHORT, a CSV, TSV or xlsx table, and report what it holds and any problem."""
    X = read_cohort(cohort, reading, say).complete().scans()
    report = check_cohort(X, n_jobs=jobs)
    problems, flags = report.pop("problem"), report.pop("flags")
    for name in ("size", "spacing"):
        report[name] = report[name].map(format_size, na_action="ignore")
    report["region_mm3"] = report["region_mm3"].round().astype("Int64")
    click.echo(
        report.astype(object)
        .map(lambda cell: "-" if pd.isna(cell) else cell)
        .to_string(index=False, float_format="{:.4g}".format)
    )
    for row in report.index[flags != ""]:
        click.echo(f"\nWorth a look: patient {report.patient[row]}, column {report.column[row]!r}. {flags[row]}")
    for problem in problems[problems != ""]:
        click.echo(f"\n{problem}")
    checked = f"{count(len(report), 'scan')} of {count(X.index.nunique(), 'patient')}"
    click.echo(f"\n{checked}, {(problems != '').sum()} with a problem.")
    if (problems != "").any():
        raise SystemExit(1)
