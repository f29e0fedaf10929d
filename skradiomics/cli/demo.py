"""``skradiomics demo``."""

from pathlib import Path

import click

from skradiomics.cli.options import overwrite_option, plain_errors


@click.command()
@click.option("--patients", default=42, show_default=True, type=click.IntRange(min=18), help="The cohort's size.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1), help="Seeds everything.")
@click.option(
    "-o", "--output", default="demo-report.html", show_default=True, type=click.Path(dir_okay=False, path_type=Path)
)
@overwrite_option
def demo(patients: int, seed: int, output: Path, overwrite: bool) -> None:
    """Cross-validate the four-view model on a synthetic cohort, and write a report."""
    from skradiomics.io.writing import check_folder, check_replaceable
    from skradiomics.study.demo import run_demo

    with plain_errors():
        check_folder(output)
        check_replaceable(output, overwrite)
    for paragraph in run_demo(patients, seed, output):
        click.echo(paragraph + "\n")
