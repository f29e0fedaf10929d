"""Compare with IBSI's references for filters: 33 response maps, and 323 features of the filtered CT phantom.

Usage: python benchmarks/ibsi2.py path/to/data

The folder holds ibsi2/phantoms, ibsi2/maps and ibsi2/reference_values.csv, and the CT phantom in ibsi.
Data: Whybra et al., Radiology 2024.
"""

import sys
from functools import partial
from math import pi
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from skradiomics import (
    FilterBank,
    GaborFilter,
    IsotropicResampler,
    LaplacianOfGaussian,
    LawsFilter,
    MeanFilter,
    Resegmenter,
    Scan,
    SimoncelliWavelet,
    TextureExtractor,
    WaveletSubbands,
)

log = partial(LaplacianOfGaussian, convention="ibsi")
wavelet = partial(WaveletSubbands, convention="ibsi")


def laws(test, phantom, kernels, padding):
    return {
        f"{test}.1": (phantom, LawsFilter(kernels, padding=padding)),
        f"{test}.2": (phantom, LawsFilter(kernels, "max", padding=padding)),
        f"{test}.3": (phantom, LawsFilter(kernels, "max", 7, padding)),
    }


MAPS = {
    "1.a.1": ("checkerboard", MeanFilter(15, "zero")),
    "1.a.2": ("checkerboard", MeanFilter(15, "nearest")),
    "1.a.3": ("checkerboard", MeanFilter(15, "periodic")),
    "1.a.4": ("checkerboard", MeanFilter(15, "mirror")),
    "1.b.1": ("impulse", MeanFilter(15, "zero", slicewise=True)),
    "2.a": ("impulse", log(3, padding="zero")),
    "2.b": ("checkerboard", log(5, padding="mirror")),
    "2.c": ("checkerboard", log(5, slicewise=True, padding="mirror")),
    **laws("3.a", "impulse", "E5L5S5", "zero"),
    **laws("3.b", "checkerboard", "E3W5R5", "mirror"),
    **laws("3.c", "checkerboard", "L5S5", "mirror"),
    "4.a.1": ("impulse", GaborFilter(10, 4, 0.5, pi / 3, padding="zero")),
    "4.a.2": ("impulse", GaborFilter(10, 4, 0.5, theta_step=pi / 4, planes="all", padding="zero")),
    "4.b.1": ("sphere", GaborFilter(20, 8, 2.5, 5 * pi / 4)),
    "4.b.2": ("sphere", GaborFilter(20, 8, 2.5, theta_step=pi / 8, planes="all")),
    "5.a.1": ("impulse", wavelet("db2", "LHL", padding="zero")),
    "5.a.2": ("impulse", wavelet("db2", "LHL", rotations="mean", padding="zero")),
    "6.a.1": ("sphere", wavelet("coif1", "HHL")),
    "6.a.2": ("sphere", wavelet("coif1", "HHL", rotations="mean")),
    "7.a.1": ("checkerboard", wavelet("haar", "LLL", level=2, rotations="mean", padding="mirror")),
    "7.a.2": ("checkerboard", wavelet("haar", "HHH", level=2, rotations="mean", padding="mirror")),
    **{f"8.a.{level}": ("checkerboard", SimoncelliWavelet(level)) for level in (1, 2, 3)},
    "9.a": ("impulse", log(3, riesz=(1, 0, 0), padding="zero")),
    "9.b.1": ("sphere", log(3, riesz=(0, 2, 0), padding="zero")),
    "10.b.1": ("pattern_1", SimoncelliWavelet(1, (0, 2, 0), "nearest")),
}
STATISTICS = {
    "mean": "Mean",
    "var": "Variance",
    "skew": "Skewness",
    "kurt": "ExcessKurtosis",
    "median": "Median",
    "min": "Minimum",
    "p10": "10Percentile",
    "p90": "90Percentile",
    "max": "Maximum",
    "iqr": "InterquartileRange",
    "range": "Range",
    "mad": "MeanAbsoluteDeviation",
    "rmad": "RobustMeanAbsoluteDeviation",
    "medad": "MedianAbsoluteDeviation",
    "cov": "CoefficientOfVariation",
    "qcod": "QuartileCoefficientOfDispersion",
    "energy": "Energy",
    "rms": "RootMeanSquared",
}
FEATURES = [f"firstorder_{name}" for name in STATISTICS.values()]


def filters(slicewise):
    """IBSI's numbers 2 to 9. Number 1 is the unfiltered image."""
    n_axes = 2 if slicewise else 3
    rotated = {"slicewise": slicewise, "rotations": "mean", "padding": "mirror"}
    return [
        MeanFilter(5, slicewise=slicewise),
        log(1.5, slicewise, padding="mirror"),
        LawsFilter("L5E5E5"[: 2 * n_axes], "max", 7),
        GaborFilter(5, 2, 1.5, theta_step=pi / 8, planes="axial" if slicewise else "all"),
        wavelet("db3", "LLH"[-n_axes:], **rotated),
        wavelet("db3", "H" * n_axes, level=2, **rotated),
        SimoncelliWavelet(1, slicewise=slicewise),
        SimoncelliWavelet(2, slicewise=slicewise),
    ]


def preparation(configuration):
    resampling = [IsotropicResampler(1, "cubic", round_intensities=True)] if configuration == "B" else []
    return [*resampling, Resegmenter((-1000, 400))]


def map_errors(folder: Path) -> pd.Series:
    """Each map's largest error, as a share of the reference's range."""
    errors = {}
    for test, (phantom, step) in MAPS.items():
        ours = step.fit_transform([Scan(folder / f"phantoms/{phantom}.nii.gz")])[0, 0].load().image
        reference = nibabel.load(folder / f"maps/{test.replace('.', '_')}.nii.gz").get_fdata().T
        errors[test] = np.abs(ours - reference).max() / np.ptp(reference)
    return pd.Series(errors)


def compare(data: Path, configuration: str) -> pd.DataFrame:
    """IBSI's rows for configuration A or B, with our ``value`` and whether it ``passes``."""
    scan = Scan(data / "ibsi/ct_image.nii.gz", data / "ibsi/ct_mask.nii.gz")
    bank = FilterBank(filters(slicewise=configuration == "A"))
    values = make_pipeline(*preparation(configuration), bank, TextureExtractor(FEATURES)).fit_transform([scan])[0]
    rows = [(f"{number}.{configuration}", f"stat_{tag}") for number in range(1, 10) for tag in STATISTICS]
    ours = pd.DataFrame(rows, columns=["filter_id", "feature_tag"]).assign(value=values)
    table = pd.read_csv(data / "ibsi2/reference_values.csv", sep=";").dropna(subset="consensus_value").merge(ours)
    return table.assign(passes=(table.value - table.consensus_value).abs() <= table.tolerance)


if __name__ == "__main__":
    errors = map_errors(Path(sys.argv[1], "ibsi2"))
    print(
        f"{(errors <= 0.01).sum()} of {len(errors)} maps; the largest error is {errors.max():.2%}, in {errors.idxmax()}"
    )
    results = pd.concat(compare(Path(sys.argv[1]), configuration) for configuration in "AB")
    print(f"{results.passes.sum()} of {len(results)} values")
    if errors.max() > 0.01 or not results.passes.all():
        sys.exit(f"{errors[errors > 0.01].to_string()}\n{results[~results.passes].to_string()}")
