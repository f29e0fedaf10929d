"""Time the listing of a PACS dump beside pydicom, and the page of masks.

Usage: python benchmarks/cohort.py path/to/data [--files 20000]

The dump is copies of the real slices in data/dicom, under new IDs.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import pydicom
from pydicom import uid

from skradiomics import find_cohort
from skradiomics.cohort.inventory import TAGS


def write_dump(series, folder, n_files):
    """The UID and the ID are replaced in each file's bytes, by text of the same length."""
    header = pydicom.dcmread(series[0])
    contents = [file.read_bytes() for file in series]
    for number in range(n_files):
        patient, index = divmod(number, len(series))
        series_uid = uid.UID(f"{header.SeriesInstanceUID[:-6]}{100_000 + patient}")
        content = contents[index].replace(header.SeriesInstanceUID.encode(), series_uid.encode())
        content = content.replace(header.PatientID.encode(), str(patient).zfill(len(header.PatientID)).encode())
        (folder / f"{number}.dcm").write_bytes(content)


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--files", default=20_000)
def main(data, files):
    with tempfile.TemporaryDirectory() as scratch:
        dump, page = Path(scratch, "dump"), Path(scratch, "check.html")
        dump.mkdir()
        write_dump(sorted((data / "dicom/pet/series").iterdir()), dump, files)
        theirs = seconds(
            lambda: [
                pydicom.dcmread(file, stop_before_pixels=True, specific_tags=TAGS) and None for file in dump.iterdir()
            ]
        )
        ours = seconds(lambda: find_cohort(dump, say=None))
        click.echo(f"{files:,} files: find_cohort {ours:.1f} s, pydicom on the same tags {theirs:.1f} s")

        command = [Path(sys.executable).with_name("skradiomics"), "check", data / "sarcoma/cohort.csv", "-o", page]
        took = seconds(lambda: subprocess.run(command, capture_output=True, check=True))
        click.echo(f"The sarcomas' page, as a whole process: {took:.1f} s, {page.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
