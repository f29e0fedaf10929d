"""What the commands that take a cohort table share."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import click

from skradiomics.errors import collecting_failures

Callback = Callable[..., None]
"""The function that click calls with a command's options."""

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
cache_option = click.option(
    "--cache", type=click.Path(file_okay=False), help="A folder that lets a later run skip what is done."
)
id_option = click.option(
    "--id", "id_column", metavar="COLUMN", help='The patients\' IDs.  [default: "id", or one like "Patient ID"]'
)
output_option = click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="A .csv, .xlsx or .parquet file."
)
trust_option = click.option("--trust", is_flag=True, help="Load types that we do not know, which can run any code.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace an earlier output.")


def _option_by_column(name: str, kind: click.ParamType, metavar: str, text: str) -> Callable[[Callback], Callback]:
    """Make an option that takes one value for all scans, or COLUMN=VALUE once for each."""

    def read(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> object:
        if not values:
            return None
        # A file's name may itself hold "=".
        if len(values) == 1 and ("=" not in values[0] or Path(values[0]).is_file()):
            return kind.convert(values[0], option, context)
        pairs = dict(value.split("=", maxsplit=1) for value in values if "=" in value)
        if len(pairs) < len(values):
            raise click.BadParameter(f"give one {metavar} for all scans, or COLUMN={metavar} once for each.")
        return {column: kind.convert(value, option, context) for column, value in pairs.items()}

    return click.option(name, multiple=True, callback=read, metavar=f"[COLUMN=]{metavar}", help=text)


def scan_options(command: Callback) -> Callback:
    """Add the options that say how scans are processed."""
    options = [
        _option_by_column(
            "--modality", click.STRING, "KIND", "CT, PET, MR, map, unknown, or auto: by headers and names."
        ),
        _option_by_column("--spacing", click.FLOAT, "MM", "The voxel size to resample to.  [default: by the headers]"),
        _option_by_column("--params", FILE, "FILE", "A PyRadiomics parameter file, in place of the modality's steps."),
        click.option(
            "--ring", type=float, metavar="MM", help="Add the features of a ring this wide around the region."
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@contextmanager
def plain_errors() -> Iterator[None]:
    """Report a user's mistake without a traceback."""
    try:
        yield
    except BrokenPipeError:
        raise
    except (ValueError, OSError) as error:
        raise click.ClickException(str(error)) from error


def say(line: str) -> None:
    click.echo(line, err=True)


@contextmanager
def listing_failures() -> Iterator[list[str]]:
    """Print why scans failed, a line each, and afterwards leave the lines in the list."""
    with collecting_failures(lambda message: say(f"Warning: {message}")) as failures:
        yield failures
    for failure in failures:
        say(failure)


def cohort_command(command: Callback) -> click.Command:
    """Make a command that gets a table's path as ``cohort``, and the options of ``load_cohort`` as ``reading``."""

    @click.command(command.__name__)
    @click.argument("cohort", type=FILE)
    @click.option("--image", "images", multiple=True, metavar="COLUMN", help="A column of images.  [default: all]")
    @click.option(
        "--mask",
        "masks",
        multiple=True,
        metavar="COLUMN",
        help="The masks of all images; or, repeated, IMAGE=COLUMN for each.  [default: <image>_mask, else mask]",
    )
    @click.option("--whole-image", is_flag=True, help="Use no masks.")
    @click.option(
        "--label", multiple=True, help='A value or a segment of the masks, or "all". Repeat it to join several.'
    )
    @click.option("--label-column", metavar="COLUMN", help="A column that gives each row's label.")
    @click.option("--region", "regions", multiple=True, metavar="NAME=LABELS", help="One of several, as core=1,4.")
    @click.option("--stored-units", is_flag=True, help="Do not convert DICOM PET to SUV.")
    @click.option("--join", type=FILE, help="A second table, whose columns are added by ID.")
    @id_option
    @click.option("--jobs", default=-1, show_default=True, help="Scans to process at once; -1 is all cores.")
    @functools.wraps(command)
    def run(
        images: tuple[str, ...],
        masks: tuple[str, ...],
        whole_image: bool,
        label: tuple[str, ...],
        label_column: str | None,
        id_column: str | None,
        regions: tuple[str, ...],
        stored_units: bool,
        join: Path | None,
        **options: Any,
    ) -> None:
        if options["jobs"] == 0:
            raise click.BadParameter("give a number of scans, or -1 for all cores.", param_hint="--jobs")
        reading = {
            "label": label or None,
            "label_column": label_column,
            "images": images or None,
            "masks": _read_masks(masks, whole_image),
            "id_column": id_column,
            "regions": _read_regions(regions),
            "stored_units": stored_units,
            "join": join,
        }
        with plain_errors():
            command(reading=reading, **options)

    return run


def _read_regions(regions: tuple[str, ...]) -> dict[str, list[str]] | None:
    """Read each NAME=LABELS. A name alone is a segment's."""
    found = {}
    for region in regions:
        name, _, labels = region.partition("=")
        found[name.strip()] = [label.strip() for label in labels.split(",")] if labels else [name]
    if len(found) < len(regions) or "" in found:
        raise click.BadParameter("give each region a name of its own.", param_hint="--region")
    return found or None


def _read_masks(masks: tuple[str, ...], whole_image: bool) -> dict[str, str | None] | str | Literal[False] | None:
    if whole_image and masks:
        raise click.UsageError("Give --mask or --whole-image, not both.")
    if whole_image:
        return False
    if masks and all("=" in mask for mask in masks):
        pairs = [mask.split("=", maxsplit=1) for mask in masks]
        return {image: column or None for image, column in pairs}
    if len(masks) > 1:
        raise click.UsageError("To give each image its own mask, write --mask IMAGE=COLUMN for each.")
    return masks[0] if masks else None
