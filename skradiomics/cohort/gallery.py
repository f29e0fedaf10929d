"""One page with every mask on its image."""

from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.plotting.tiles import SIDE
from skradiomics.volume import format_size


def write_gallery(report: pd.DataFrame, summary: dict[Any, dict[str, str]], path: Path) -> None:
    def urgency(scan: dict[str, Any]) -> tuple[bool, bool, bool]:
        # In a cohort from several hospitals most scans are from another scanner, so those come last among the flagged.
        return not scan["problem"], scan["flag_names"] in ("", "scanner"), not scan["flags"]

    scans = sorted(report.astype(object).where(report.notna(), None).to_dict("records"), key=urgency)
    for scan in scans:
        scan["names"] = ["problem"] * bool(scan["problem"]) + scan["flag_names"].split()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skradiomics.cohort", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["size"] = format_size
    page = environment.get_template("gallery.html").render(
        scans=scans,
        summary=summary,
        headings=[name for name in next(iter(summary.values())) if any(row[name] for row in summary.values())],
        flag_counts=pd.Series([name for scan in scans for name in scan["names"]]).value_counts().to_dict(),
        side=SIDE,
    )
    with whole_or_not_at_all(path) as partial:
        partial.write_text(page, encoding="utf-8")
