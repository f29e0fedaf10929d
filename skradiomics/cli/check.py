"""``skradiomics check``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from skradiomics._spelling import count
from skradiomics.cli.options import cohort_command, overwrite_option, say

if TYPE_CHECKING:
    import pandas as pd


@cohort_command
@click.option("-o", "--output", type=click.Path(path_type=Path), help="An .html page with every mask on its image.")
@overwrite_option
def check(cohort: Path, reading: dict[str, Any], jobs: int, output: Path | None, overwrite: bool) -> None:
    """Read every scan of COHORT, a CSV, TSV or xlsx table, and report what it holds and any problem."""
    from skradiomics.cohort.checks import check_cohort, summarize
    from skradiomics.cohort.loading import Reading, read_cohort
    from skradiomics.io.writing import check_replaceable

    if output:
        if output.suffix.lower() != ".html":
            raise click.UsageError("The output must be an .html file.")
        check_replaceable(output, overwrite, [cohort, reading["join"]])
    X = read_cohort(cohort, Reading(**reading), say).complete().scans()
    report = check_cohort(X, output, n_jobs=jobs)
    summary = summarize(report, len(X))
    flagged = report[report["flags"] != ""]
    problems = [problem for problem in report["problem"] if problem]

    click.echo(_format_table(report))
    click.echo()
    for column, facts in summary.items():
        click.echo(f"{column}. " + " ".join(f"{name}: {text}." for name, text in facts.items() if text))
    for scan in flagged.itertuples():
        click.echo(f"\nWorth a look: patient {scan.patient}, column {scan.column!r}. {scan.flags}")
    for problem in problems:
        click.echo(f"\n{problem}")
    checked = f"{count(len(report), 'scan')} of {count(X.index.nunique(), 'patient')}"
    click.echo(f"\n{checked}, {len(problems)} with a problem. Flagged: {len(flagged)}.")
    if output:
        click.echo(f"Every mask is shown in {output}.")
    if problems:
        raise SystemExit(1)


def _format_table(report: "pd.DataFrame") -> str:
    """Lay out the report's first columns, a line for each scan."""
    import pandas as pd

    from skradiomics.volume import format_size

    shown = report.loc[:, :"alignment"].copy()
    for name in ("size", "spacing"):
        shown[name] = shown[name].map(format_size, na_action="ignore")
    shown["region_mm3"] = shown["region_mm3"].round().astype("Int64")
    cells = shown.astype(object).map(lambda cell: "-" if pd.isna(cell) else cell)
    return cells.to_string(index=False, float_format="{:.4g}".format)
