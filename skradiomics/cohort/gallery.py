"""One page with every mask on its image."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from skradiomics.io.writing import whole_or_not_at_all
from skradiomics.plotting.tiles import SIDE
from skradiomics.volume import format_size


def write_gallery(report: pd.DataFrame, summary: dict[Hashable, dict[str, str]], path: Path) -> None:
    """Write the page of a report that has the scans' tiles. What most needs a look comes first."""
    with_none_for_nan = report.astype(object).where(report.notna(), None)
    scans = sorted(with_none_for_nan.to_dict("records"), key=_urgency)
    for scan in scans:
        scan["names"] = scan["flag_names"].split()
        if scan["problem"]:
            scan["names"].insert(0, "problem")
    flag_counts = pd.Series([name for scan in scans for name in scan["names"]]).value_counts().to_dict()
    rows = list(summary.values())
    headings = [name for name in rows[0] if any(row[name] for row in rows)]

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skradiomics.cohort", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["size"] = format_size
    template = environment.get_template("gallery.html")
    page = template.render(scans=scans, summary=summary, headings=headings, flag_counts=flag_counts, side=SIDE)
    with whole_or_not_at_all(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _urgency(scan: dict[str, Any]) -> tuple[bool, bool, bool]:
    """Sort problems first, then flagged scans."""
    # In a cohort from several hospitals most scans are from another scanner, so those come last among the flagged.
    has_at_most_other_scanner = scan["flag_names"] in ("", "scanner")
    return not scan["problem"], has_at_most_other_scanner, not scan["flags"]
