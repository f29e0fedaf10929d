"""``skradiomics maps``."""

from pathlib import Path
from typing import Any

import click

from skradiomics.cli.options import (
    FILE,
    FOLDER,
    cohort_command,
    listing_failures,
    overwrite_option,
    say,
    scan_options,
    trust_option,
)


@cohort_command
@click.option("-o", "--output", required=True, type=FOLDER, help="A folder.")
@overwrite_option
@click.option("--features", multiple=True, help="A feature such as glcm_Contrast, or a family.  [default: texture]")
@scan_options
@click.option("--model", type=FILE, help="Use this model's steps, and by default its weightiest features.")
@click.option("--top", type=click.IntRange(min=1), default=3, show_default=True, help="How many of a model's features.")
@trust_option
@click.option("--radius", type=click.IntRange(1, 10), help="A window reaches so many voxels each way.  [default: 1]")
@click.option("--slicewise", is_flag=True, help="Keep each window within its slice.")
@click.option("--crop/--no-crop", default=True, help="Cover the region's box, or the whole image.  [default: crop]")
@click.option("--format", "extension", type=click.Choice(["nii.gz", "nrrd"]), default="nii.gz", show_default=True)
def maps(cohort: Path, reading: dict[str, Any], output: Path, trust: bool, **options: Any) -> None:
    """Write voxel-wise feature maps of every patient in COHORT, which a viewer lays over the scan, and pictures.

    A scan that fails gets a line on standard error, and the exit status is 1.
    """
    from skradiomics.study.mapping import map_cohort

    with listing_failures() as failures:
        map_cohort(cohort, output, trusted=trust, say=say, **options, **reading)
    if failures:
        raise SystemExit(1)
