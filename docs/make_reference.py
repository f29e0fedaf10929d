"""Write the feature reference from the catalogue: python docs/make_reference.py"""

from pathlib import Path

from skradiomics.features.catalogue import CATALOGUE, FAMILIES, SETS

PAGE = Path(__file__).with_name("feature_reference.md")
SIZES = "p(i, j) is the share of the n {} that have level i and {} j."
LEGENDS = {
    "shape": "V and A are the mesh's volume and area. λ₁ ≥ λ₂ ≥ λ₃ are the eigenvalues of the sample covariance "
    "of the voxels' positions. Lengths are in mm.",
    "shape2D": "For a region within one slice. λ₁ ≥ λ₂ are as for `shape`.",
    "peak": "The sphere takes in all of the image's voxels, inside the region or not.",
    "firstorder": "x is an intensity in the region and Pₖ its k-th percentile. p(i) is the share of voxels at level i.",
    "histogram": "x is a voxel's level. The histogram's entropy and uniformity are under `firstorder`.",
    "ivh": "The intensity-volume histogram. Its scale spans the `Resegmenter`'s range, or else the region's.",
    "glcm": "p(i, j) is the share of pairs of neighbours with levels i and j, out of N levels. It is symmetric.",
    "gldm": SIZES.format("voxels", "one more than their equal neighbours as") + " This is IBSI's NGLDM.",
    "glrlm": SIZES.format("runs", "length"),
    "glszm": SIZES.format("zones", "size"),
    "gldzm": SIZES.format("zones", "distance to the drawn region's edge"),
    "ngtdm": "pᵢ is the share of the n voxels at level i, and sᵢ the sum of their absolute differences from their "
    "neighbours' mean. ΣΣ runs over pairs of the Nₚ occupied levels.",
}


def render() -> str:
    lines = ["# Feature reference", "", "<!-- Written by make_reference.py from the catalogue. -->", ""]
    lines += ["E is a mean. [Features](features.md) has the conventions."]
    for family, keys in FAMILIES.items():
        lines += ["", f"## {family}", "", LEGENDS[family], ""]
        lines += ["| Feature | IBSI | Depends on | Formula | Sets |", "|---|---|---|---|---|"]
        for feature in map(CATALOGUE.get, keys):
            sets = ", ".join(name for name, members in SETS.items() if feature.key in members)
            cells = [feature.name, feature.ibsi_id or "", feature.depends.name.lower(), feature.formula, sets]
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
