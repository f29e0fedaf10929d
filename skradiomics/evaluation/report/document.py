"""A report as plain parts, and the page, the workbook and the figure files that are made of them.

All text is plain. Only the template knows of markup, so a user's words cannot become any.
"""

import base64
import io
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import jinja2
import matplotlib
import matplotlib.figure
import pandas as pd

from skradiomics._lazy import lazy
from skradiomics.io.writing import whole_or_not_at_all, write_workbook

_PRINT_DPI = 300
_SCREEN_DPI = 130


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    opening: str = ""
    """Words in bold before the text."""


@dataclass(frozen=True)
class Bullets:
    items: list[Paragraph]


@dataclass(frozen=True, eq=False)
class Table:
    title: str
    cells: pd.DataFrame
    """Text, or numbers that a spreadsheet should get in full. The index is not shown."""
    note: str = ""
    is_folded: bool = False
    """Whether it opens on a click, and is left out in print."""
    has_prose: bool = False
    """Whether its cells are too long to stay on one line."""


@dataclass(frozen=True, eq=False)
class Figure:
    title: str
    note: str
    draw: Callable[..., object]
    """Takes ``ax=``."""
    size: tuple[float, float] = (4.8, 4)
    """In inches."""
    panels: int = 1

    @property
    def is_wide(self) -> bool:
        return self.size[0] > 6

    @lazy
    def drawn(self) -> matplotlib.figure.Figure:
        figure = matplotlib.figure.Figure(figsize=self.size, layout="constrained")  # Without pyplot, so no window.
        self.draw(ax=figure.subplots(1, self.panels))
        return figure

    @lazy
    def svg(self) -> bytes:
        stream = io.BytesIO()
        # Without a date and random names, equal studies give equal files.
        with matplotlib.rc_context({"svg.hashsalt": "skradiomics"}):
            self.drawn.savefig(stream, format="svg", dpi=_SCREEN_DPI, metadata={"Date": None})
        self.drawn.set_layout_engine("none")  # Laying it out again for the PNG would take as long as drawing.
        return stream.getvalue()

    @property
    def url(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg).decode()


Block = Heading | Paragraph | Bullets | Table | Figure
_Numbered = TypeVar("_Numbered", Table, Figure)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]

    def runs(self) -> list[tuple[str, list[Block]]]:
        """Blocks of one kind that follow each other, under its name. Figures stand side by side."""
        runs = itertools.groupby(self.blocks, key=lambda block: type(block).__name__)
        return [(kind, list(blocks)) for kind, blocks in runs]


@dataclass(frozen=True)
class Document:
    title: str
    lead: list[Paragraph]
    sections: list[Section]
    """Those without blocks are left out."""

    def numbered(self, kind: type[_Numbered]) -> Iterator[tuple[int, _Numbered]]:
        """The tables or the figures, numbered through the whole document."""
        blocks = (block for section in self.sections for block in section.blocks)
        return enumerate((block for block in blocks if isinstance(block, kind)), start=1)

    def write_page(self, path: Path) -> None:
        """Write one file that needs no other, and no network."""
        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
        )
        environment.filters["cell"] = _show_cell
        numbers: dict[Block, int] = {table: number for number, table in self.numbered(Table)}
        numbers |= {figure: number for number, figure in self.numbered(Figure)}
        page = environment.get_template("page.html").render(document=self, numbers=numbers)
        with whole_or_not_at_all(path) as partial:
            partial.write_text(page, encoding="utf-8")

    def write_tables(self, path: Path) -> None:
        """Write a workbook with a sheet per table, after one that lists them."""
        tables = {f"Table {number}": table for number, table in self.numbered(Table)}
        contents = pd.DataFrame(
            [(name, table.title, table.note) for name, table in tables.items()], columns=["Sheet", "Title", "Note"]
        )
        write_workbook({"Contents": contents} | {name: table.cells for name, table in tables.items()}, path)

    def write_figures(self, folder: Path) -> None:
        """Write each figure as SVG and as PNG."""
        folder.mkdir(exist_ok=True)
        for number, figure in self.numbered(Figure):
            words = "_".join(re.findall("[a-z0-9]+", figure.title.lower()))[:40]
            path = folder / f"figure_{number:02}_{words}"
            path.with_suffix(".svg").write_bytes(figure.svg)
            figure.drawn.savefig(path.with_suffix(".png"), dpi=_PRINT_DPI)


def _show_cell(cell: object) -> str:
    if isinstance(cell, float):
        return "" if pd.isna(cell) else f"{cell:.10g}"
    return str(cell)
