"""Damaged and oversized input. It runs in child processes, so that a crash or a hang fails the test."""

import gzip
import re
import subprocess
import sys
import warnings
from pathlib import Path

import nibabel
import numpy as np
import pytest
import SimpleITK
import tifffile
from PIL import Image

from skradiomics import IsotropicResampler, Quantizer, Scan, ScanError, load_cohort
from tests.helpers import extract, random_arrays, to_nibabel, to_simpleitk, write
from tests.io.dicom_files import make_enhanced, make_rtstruct, make_seg, make_slices, rectangle, save, write_series
from tests.io.test_segments import write_slicer


def in_child(function, folder, memory=None):
    code = f"import pathlib, tests.io.test_damage as t; t.{function.__name__}(pathlib.Path({str(folder)!r}))"
    if memory:
        code = f"import resource; resource.setrlimit(resource.RLIMIT_DATA, ({memory}, {memory})); {code}"
    child = subprocess.run(
        [sys.executable, "-c", code], cwd=Path(__file__).parents[2], capture_output=True, timeout=600, check=False
    )
    assert child.returncode == 0, child.stderr.decode(errors="replace")[-3000:]


def one_file_of_each_format(folder):
    """Yields a file to damage, a scan that reads it, and whether a checksum covers the voxels."""
    image, mask = random_arrays(np.random.default_rng(0))
    image = image.astype(np.int16)
    for extension in (".nii", ".nii.gz", ".nrrd", ".mha"):
        yield (path := write(folder / f"i{extension}", image)), Scan(path), extension.endswith("gz")
    for extension in (".nrrd", ".mha"):
        SimpleITK.WriteImage(to_simpleitk(image), str(path := folder / f"z{extension}"), useCompression=True)
        yield path, Scan(path), True
    for extension in (".nhdr", ".mhd"):
        yield (path := write(folder / f"d{extension}", image)), Scan(path), False
        yield folder / "d.raw", Scan(path), False
    Image.fromarray(image[0].astype(np.uint16)).save(path := folder / "i.png")
    yield path, Scan(path), False
    tifffile.imwrite(path := folder / "i.tif", image, compression="zlib")
    yield path, Scan(path), False
    slices = make_slices(image)
    yield write_series(folder / "ct", slices) / "006.dcm", Scan(folder / "ct"), False
    yield (path := save(make_enhanced(slices), folder / "enhanced.dcm")), Scan(path), False
    masks = [
        save(make_rtstruct({"gtv": [rectangle(k, (1, 9), (2, 7)) for k in (2, 3)]}), folder / "rs.dcm"),
        save(make_seg(slices, {"gtv": mask}), folder / "seg.dcm"),
        write_slicer(folder / "m.seg.nrrd", [mask, ~mask], [{"Name": "gtv"}, {"Name": "rest"}]),
    ]
    for path in masks:
        yield path, Scan(to_nibabel(image), path, label="gtv"), False


def damaged_copies(content, rng, n=40):
    for size in [0, *rng.integers(len(content), size=n), len(content) - 4]:
        yield "truncated", content[:size]
    for trial in range(3 * n):
        copy = np.frombuffer(content, np.uint8).copy()
        where = rng.integers(min(len(copy), [400, 10**9][trial % 2]), size=rng.integers(1, 4))
        copy[where] ^= rng.integers(1, 256, len(where), dtype=np.uint8)
        yield "late flip" if where.min() > 700 else "flip", copy.tobytes()


def read_damaged_scans(folder):
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    for path, scan, has_checksum in one_file_of_each_format(folder):
        content, whole = path.read_bytes(), scan.load()
        for damage, copy in damaged_copies(content, rng):
            path.write_bytes(copy)
            try:
                volume = scan.load()
            except ScanError:
                continue
            if damage == "truncated" or (damage == "late flip" and has_checksum):
                assert np.array_equal(volume.image, whole.image), (path, damage, len(copy))
                assert np.array_equal(volume.mask, whole.mask), (path, damage, len(copy))
        path.write_bytes(content)


def test_damaged_scans_give_a_result_or_our_error(tmp_path):
    in_child(read_damaged_scans, tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["c.csv", "c.xlsx"])
def test_damaged_tables_give_a_result_or_our_error(tmp_path, rng, name):
    import pandas as pd

    write(tmp_path / "i.nii", np.ones((2, 3, 4)))
    table, path = pd.DataFrame({"id": ["a", "b"], "t1": "i.nii", "mask": "i.nii", "age": [61, 70]}), tmp_path / name
    (table.to_csv if name.endswith("csv") else table.to_excel)(path, index=False)
    messages = []
    for _, copy in damaged_copies(path.read_bytes(), rng):
        path.write_bytes(copy)
        try:
            load_cohort(path)
        except ValueError as error:
            messages.append(str(error))
    assert messages
    assert [message for message in messages if name not in message] == []


def refuse_what_is_too_large(folder):
    small = np.arange(24, dtype=np.int16).reshape(2, 3, 4)
    for side, message in [(2000, "above the limit of 2³¹"), (1200, "truncated")]:
        header = nibabel.Nifti1Header()
        header.set_data_shape((side,) * 3)
        (folder / "i.nii").write_bytes(header.binaryblock + bytes(100))
        (folder / "i.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(100)))
        for name in ("i.nrrd", "i.mha"):
            content = write(folder / name, small).read_bytes()
            (folder / name).write_bytes(re.sub(rb" 4 3 2\n", b" %d %d %d\n" % ((side,) * 3), content))
        (dataset,) = make_slices(small[:1])
        dataset.Rows = dataset.Columns = 30 * side
        save(dataset, folder / "i.dcm")
        for name in ("i.nii", "i.nii.gz", "i.nrrd", "i.mha", "i.dcm"):
            with pytest.raises(ScanError, match=message):
                extract(Scan(folder / name))
    for step, message in [
        (IsotropicResampler(0.003), "above the limit of 5 × 10⁸"),
        (IsotropicResampler(1e-6), "above the limit of 5 × 10⁸"),
        (Quantizer("width", bin_width=1e-9), "above the limit of 4,096"),
        (Quantizer(n_levels=4097), r"\[1, 4096\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            extract(Scan(small), step)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_limits_are_refused_under_a_memory_cap(tmp_path):
    in_child(refuse_what_is_too_large, tmp_path, memory=2 * 10**9)
