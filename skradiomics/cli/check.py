"""``skradiomics check``."""

from pathlib import Path
from typing import Any

import click

from skradiomics._spelling import count
from skradiomics.cli.options import cohort_command, overwrite_option, say


@cohort_command
@click.option("-o", "--output", type=click.Path(path_type=Path), help="An .html page with every mask on its image.")
@overwrite_option
def check(cohort: Path, reading: dict[str, Any], jobs: int, output: Path | None, overwrite: bool) -> None:
    """Read every scan of COHORT, a CSV, TSV or xlsx table, and report what it holds and any problem."""
    import pandas as pd

    from skradiomics.cohort.checks import check_cohort, summarize
    from skradiomics.cohort.loading import Reading, read_cohort
    from skradiomics.io.writing import check_replaceable
    from skradiomics.volume import format_size

    if output:
        if output.suffix.lower() != ".html":
            raise click.UsageError("The output must be an .html file.")
        check_replaceable(output, overwrite, [cohort, reading["join"]])
    X = read_cohort(cohort, Reading(**reading), say).complete().scans()
    report = check_cohort(X, output, n_jobs=jobs)
    summary = summarize(report, len(X))
    problems, flags = report["problem"], report["flags"]
    report = report.loc[:, :"alignment"].copy()
    for name in ("size", "spacing"):
        report[name] = report[name].map(format_size, na_action="ignore")
    report["region_mm3"] = report["region_mm3"].round().astype("Int64")
    click.echo(
        report.astype(object)
        .map(lambda cell: "-" if pd.isna(cell) else cell)
        .to_string(index=False, float_format="{:.4g}".format)
    )
    click.echo()
    for column, facts in summary.items():
        click.echo(f"{column}. " + " ".join(f"{name}: {text}." for name, text in facts.items() if text))
    for row in report.index[flags != ""]:
        click.echo(f"\nWorth a look: patient {report.patient[row]}, column {report.column[row]!r}. {flags[row]}")
    for problem in problems[problems != ""]:
        click.echo(f"\n{problem}")
    checked = f"{count(len(report), 'scan')} of {count(X.index.nunique(), 'patient')}"
    click.echo(f"\n{checked}, {(problems != '').sum()} with a problem. Flagged: {(flags != '').sum()}.")
    if output:
        click.echo(f"Every mask is shown in {output}.")
    if (problems != "").any():
        raise SystemExit(1)
