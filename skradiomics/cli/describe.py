"""``skradiomics describe``."""

from pathlib import Path

import click

from skradiomics.cli.options import FILE, plain_errors, trust_option


@click.command()
@click.argument("model", type=FILE)
@trust_option
def describe(model: Path, trust: bool) -> None:
    """Say what MODEL, a study's model.skr, predicts, which columns it needs, and how it scored."""
    from skradiomics.study.describing import describe_model

    with plain_errors():
        click.echo(describe_model(model, trusted=trust))
