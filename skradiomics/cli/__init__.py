"""The ``skradiomics`` command: thin layers over the library.

Each command imports the library only when it runs, so that help and mistakes in options are answered at once.
"""

import click

from skradiomics._version import __version__
from skradiomics.cli import check, demo, describe, extract, maps, predict, study, table


class _InOrderOfUse(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_InOrderOfUse,
    commands=[
        table.table,
        check.check,
        extract.extract,
        study.study,
        predict.predict,
        describe.describe,
        maps.maps,
        demo.demo,
    ],
)
@click.version_option(__version__)
def main() -> None:
    """From scans and tumour masks to a validated model."""
