"""What speed.py times."""

from collections.abc import Callable
from typing import NamedTuple

from inputs import write_body, write_format, write_scan, write_series

from skradiomics.features.catalogue import SETS


class Row(NamedTuple):
    work: str
    shown: str
    """The input's name."""
    job: str
    peer: str | float
    """What it is timed against, or a limit in seconds."""
    target: float
    """How many times as fast as that it should be."""
    arguments: dict
    source: tuple[Callable, object] | None = None
    """What writes its files, and which."""


def on_scans(work, names, job, peer="pictologics", target=2, **arguments):
    return [Row(work, name, job, peer, target, arguments, (write_scan, name)) for name in names]


SMALL, MEDIUM, LARGE, FLAT = "MRI, 4k", "CT, 125k", "smooth, 1M", "CT slice, 6k"
FAMILIES = ["firstorder", "histogram", "ivh", "peak", "glcm", "glrlm", "glszm", "gldzm", "gldm", "ngtdm"]
STEPS = ["linear", "cubic", "wavelet", "Laplacian", "z-score", "re-segmentation", "ring"]

FILTERS = [
    "mean",
    "Laplacian",
    "Laws",
    "Gabor",
    "db3 LLH",
    "db3 HHH, level 2",
    "Simoncelli",
    "Simoncelli, level 2",
    "Riesz of Laplacian",
]
MAPPED = [key for key in SETS["texture"] if key != "glcm_MCC"]

HEADLINES = [
    *on_scans("92 features", [SMALL, "PET, 8k", FLAT, MEDIUM, LARGE, "noise, 1M"], "texture", n_levels=32),
    *on_scans("92 features, 256 levels", [MEDIUM], "texture", n_levels=256),
    *on_scans('"texture" default', [SMALL], "default", "pyradiomics", 20),
    *on_scans('"texture" default', [MEDIUM, LARGE], "default", "pyradiomics", 51),
    *on_scans('"texture" at 4,096 levels', ["PET, 8k"], "levels", 0.5, 1, n_levels=4096),
    *on_scans('"shape"', [SMALL, MEDIUM, "smooth, 750k"], "family", family="shape"),
    *on_scans("Shape without autocorrelation", [SMALL, MEDIUM, "smooth, 750k"], "family", family="morphology"),
    *on_scans("Shape, 8 wavelets, 3 Laplacians", [SMALL, MEDIUM, LARGE], "filters"),
    *on_scans("240-variant sweep", [SMALL, MEDIUM], "sweep", target=3),
    *on_scans("92 maps, radius 1", [SMALL, MEDIUM], "maps", "flash", radius=1, keys=MAPPED),
    *on_scans("92 maps, radius 2", [SMALL, MEDIUM], "maps", "flash", radius=2, keys=MAPPED),
    *(row for name in FILTERS for row in on_scans(f"IBSI's {name}", ["CT at 1 mm, 360k"], "filter", name=name)),
    *(
        Row(
            "Texture from DICOM and RTSTRUCT",
            f"{n} slices",
            "read",
            "simpleitk",
            1,
            {"features": "texture"},
            (write_series, n),
        )
        for n in (48, 114)
    ),
    Row("117 structures", "whole-body CT", "structures", "one", 1 / 3, {}, (write_body, "structures")),
    *(
        Row(
            f"Two distant lesions, {steps}",
            "whole-body CT",
            "lesions",
            "one",
            1 / 3,
            {"steps": steps},
            (write_body, "lesions"),
        )
        for steps in ("wavelets", "sweep")
    ),
    Row("Disk cache, 121 recipes", MEDIUM, "cache", "recomputing", 1, {}, (write_format, ".nii.gz")),
    *(Row("Relief", f"{n} × 13,824", "relief", "fastselect", 2, {"n_rows": n, "power": 2}) for n in (186, 567)),
    Row("CorrelationSelector", "200 × 100,000", "correlation", 10, 1, {"n_columns": 100_000}),
    *(Row("χ² SVM, four views", f"{n:,} rows", "svc", "sklearn", 2, {"n_rows": n}) for n in (200, 2000)),
    *(
        Row(f"3D network, {phase}", "276 patches", "cnn", "skorch", 2, {"phase": phase})
        for phase in ("training", "transforming")
    ),
]
PARTS = [
    *(
        row
        for name in ["firstorder", "glcm", "glcm_MCC", "gldm", "glrlm", "glszm", "ngtdm"]
        for row in on_scans(
            f"Maps of {name}",
            [SMALL],
            "maps",
            "flash",
            radius=1,
            keys=[key for key in MAPPED if key.startswith(name)] or [name],
        )
    ),
    *(row for name in FAMILIES for row in on_scans(name, [SMALL, FLAT, MEDIUM, LARGE], "family", family=name)),
    *on_scans("autocorrelation", [SMALL, FLAT, MEDIUM], "family", family="autocorrelation"),
    *(row for name in STEPS for row in on_scans(name, [SMALL, FLAT, MEDIUM, LARGE], "step", step=name)),
    *(
        Row(
            f"Reading {extension}",
            MEDIUM,
            "read",
            "simpleitk",
            1,
            {"features": "firstorder_Mean"},
            (write_format, extension),
        )
        for extension in (".nii.gz", ".nii", ".nrrd", ".mha")
    ),
]
