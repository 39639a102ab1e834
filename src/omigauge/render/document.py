"""What a report is made of. The page and the terminal each show these parts in their own way.

All text is plain: whatever shows a part escapes it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from omigauge.analysis.results import Results
from omigauge.errors import InputError
from omigauge.render.abbreviations import abbreviated, key
from omigauge.render.drawing.sheet import LINE, MUTED, WIDE, Sheet
from omigauge.render.wording import paragraph

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Caution(str):
    """A sentence that must not be missed. A plain `str` is an ordinary paragraph."""


class Note(str):
    """Small print."""


class Code(str):
    """Lines to copy, or equations."""


@dataclass(frozen=True)
class Table:
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str] | str]  # a `str` heads the rows after it
    numeric: Sequence[str] = ()  # the columns that are set flush right
    note: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure, named after its function. Called with results, it gives a Matplotlib figure.

    `draw` fills a sheet of any width and returns the caption. Where the results have nothing to
    show, it leaves the sheet empty, and the report goes without.
    """

    draw: Callable[[Results, Sheet], str]

    @property
    def name(self) -> str:
        return self.draw.__name__

    def sheet(self, results: Results, width: float = WIDE) -> Sheet:
        sheet = Sheet(width)
        renamed, short = abbreviated(results)
        caption = self.draw(renamed, sheet)
        if results.about.missing and sheet.height:  # a saved figure travels without its report
            sheet.text(2, sheet.height + LINE / 2, "From a partial run", colour=MUTED)
            sheet.height += LINE
        sheet.caption = paragraph(caption, key(short, (label.text for label in sheet.labels)))
        return sheet

    def __call__(self, results: Results, width: float = WIDE) -> "Figure":
        from omigauge.render.drawing.painter import paint

        if not (sheet := self.sheet(results, width)).height:
            raise InputError(f'these results have nothing to show in the figure "{self.name}"')
        return paint(sheet)


Part = str | Table | Plot


@dataclass(frozen=True)
class Section:
    title: str
    parts: Iterable[Part]


@dataclass(frozen=True)
class Kind:
    """One command's report."""

    question: str  # the page's title
    lead: Callable[[Results], Iterable[str]]  # the first plain sentence is the answer
    glance: Callable[[Results], Iterable[str | Table]]  # what the terminal adds to the lead
    sections: Callable[[Results], Iterable[Section]]
    figures: Sequence[Plot]  # all that its sections may hold
