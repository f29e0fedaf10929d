"""The ``skradiomics`` command: thin layers over the library."""

import importlib

import click

from skradiomics._version import __version__

_COMMANDS = ["table", "check", "extract", "study", "predict", "describe", "demo"]


class _Commands(click.Group):
    """Imports only the command that runs, since the others' libraries take a second."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return getattr(importlib.import_module(f"{__name__}.{name}"), name) if name in _COMMANDS else None


@click.group(cls=_Commands)
@click.version_option(__version__)
def main() -> None:
    """From scans and tumour masks to a validated model."""
