"""The ``skradiomics`` command."""

import click

from skradiomics._version import __version__
from skradiomics.demo import run_demo


@click.group()
@click.version_option(__version__)
def main() -> None:
    """From scans and tumour masks to a validated classifier."""


@main.command()
@click.option("--patients", default=48, show_default=True, type=click.IntRange(min=12), help="The cohort's size.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0, 2**32 - 1), help="Seeds everything.")
def demo(patients: int, seed: int) -> None:
    """Cross-validate the four-view model on a synthetic cohort."""
    for paragraph in run_demo(patients, seed):
        click.echo(paragraph + "\n")
