"""Compare with IBSI's reference values: the digital phantom, and the CT phantom in configurations A to E.

Usage: python benchmarks/ibsi.py path/to/ibsi

The folder holds digital_image.nii.gz, digital_mask.nii.gz, ct_image.nii.gz, ct_mask.nii.gz and
reference_values.csv. Data: Zwanenburg et al., Radiology 2020.
"""

import sys
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline

from skradiomics import IsotropicResampler, Quantizer, Resegmenter, Scan, TextureExtractor


def resample(**parameters):
    return IsotropicResampler(2, round_intensities=True, **parameters)


CONFIGURATIONS = {
    "digital_phantom": ([Quantizer("width", bin_width=1)], {}),
    "A": ([Resegmenter((-500, 400)), Quantizer("width", bin_width=25, lower=-500)], {}),
    "B": ([resample(slicewise=True), Resegmenter((-500, 400)), Quantizer()], {}),
    "C": (
        [resample(), Resegmenter((-1000, 400)), Quantizer("width", bin_width=25, lower=-1000)],
        {"ivh_bin_width": 2.5},
    ),
    "D": ([resample(), Resegmenter(n_sigma=3), Quantizer()], {}),
    "E": ([resample(interpolation="cubic"), Resegmenter((-1000, 400), n_sigma=3), Quantizer()], {"ivh_n_bins": 1000}),
}


def compare(folder: Path, configuration: str) -> pd.DataFrame:
    """IBSI's rows for one configuration, with our ``value`` and whether it ``passes``."""
    table = pd.read_csv(folder / "reference_values.csv").fillna({"aggregation": "3D"})
    table = table[(table.config == configuration) & ~table.family.str.startswith("Diagnostics")].copy()
    phantom = "digital" if configuration == "digital_phantom" else "ct"
    scan = Scan(folder / f"{phantom}_image.nii.gz", folder / f"{phantom}_mask.nii.gz")
    steps, parameters = CONFIGURATIONS[configuration]

    for method, rows in table.groupby("aggregation"):
        dimension, _, pooling = method.lower().partition(", ")
        aggregation = "merge" if pooling in ("merged", "slice-merged") else "average"
        extractor = TextureExtractor("ibsi", dimension, aggregation, **parameters)
        values = make_pipeline(*steps, extractor).fit_transform([scan])[0]
        ours = extractor.describe_features().assign(value=values)
        # Two identifiers stand for a feature at both 10% and 90%, which come in that order in both tables.
        by_id = ours.set_index(["ibsi_id", ours.groupby("ibsi_id").cumcount()])["value"]
        table.loc[rows.index, "value"] = by_id[
            list(zip(rows.ibsi_id, rows.groupby("ibsi_id").cumcount(), strict=True))
        ].array

    rounded = table.value.map("{:.3g}".format).astype(float)
    within = (table.value - table.reference_value).abs() <= table.tolerance
    return table.assign(passes=within | (rounded == table.reference_value))


if __name__ == "__main__":
    results = pd.concat(compare(Path(sys.argv[1]), configuration) for configuration in CONFIGURATIONS)
    print(results.groupby("config", sort=False).passes.agg(values="size", passed="sum").to_string())
    if not results.passes.all():
        sys.exit(results[~results.passes][["config", "tag", "reference_value", "tolerance", "value"]].to_string())
