"""``skradiomics demo``."""

from pathlib import Path

import click

from skradiomics.cli.options import overwrite_option, plain_errors

_N_FOR_DEMO = 48
_N_FOR_EXPORT = 80


@click.command()
@click.option(
    "--patients",
    type=click.IntRange(min=18),
    help=f"The cohort's size.  [default: {_N_FOR_DEMO}, or {_N_FOR_EXPORT} to export]",
)
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1), help="Seeds everything.")
@click.option(
    "-o", "--output", default="demo-report.html", show_default=True, type=click.Path(dir_okay=False, path_type=Path)
)
@overwrite_option
@click.option("--export", type=click.Path(path_type=Path), help="Only write the tutorial's scans to this new folder.")
def demo(patients: int | None, seed: int, output: Path, overwrite: bool, export: Path | None) -> None:
    """Cross-validate the paper's four views and the default model on a synthetic cohort, and write a report."""
    from skradiomics.io.writing import check_folder, check_replaceable
    from skradiomics.study.demo import run_demo
    from skradiomics.study.practice import write_practice_export

    if export:
        with plain_errors():
            write_practice_export(export.expanduser(), patients or _N_FOR_EXPORT, seed)
        click.echo(f"Wrote synthetic scans and clinical tables to {export}.")
        return
    with plain_errors():
        check_folder(output)
        check_replaceable(output, overwrite)
    for paragraph in run_demo(patients or _N_FOR_DEMO, seed, output):
        click.echo(paragraph + "\n")
