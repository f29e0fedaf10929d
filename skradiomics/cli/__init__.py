"""The ``skradiomics`` command: thin layers over the library."""

import click

from skradiomics._version import __version__
from skradiomics.cli.check import check
from skradiomics.cli.demo import demo
from skradiomics.cli.extract import extract
from skradiomics.cli.predict import predict
from skradiomics.cli.study import study
from skradiomics.cli.table import table


@click.group(commands=[table, check, extract, study, predict, demo])
@click.version_option(__version__)
def main() -> None:
    """From scans and tumour masks to a validated classifier."""
