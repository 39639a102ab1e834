"""The HTML report, and the figures saved beside it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from omigauge.analysis.results import Results
from omigauge.render.document import Part, Plot, Section
from omigauge.render.drawing.sheet import NARROW, Sheet
from omigauge.render.drawing.svg import svg
from omigauge.render.kinds import KINDS
from omigauge.render.wording import printable


@dataclass(frozen=True)
class Drawn:
    name: str
    sheet: Sheet
    wide: Markup  # this and the next are SVG
    narrow: Markup


def report_files(results: Results) -> dict[str, bytes]:
    """By their paths in a run folder."""
    sections = _sections(results)
    figures = [part for _, parts in sections for part in parts if isinstance(part, Drawn)]
    return dict(_figure_files(figures)) | {"report.html": _page(results, sections).encode()}


def notebook_html(results: Results) -> str:
    """The report in a frame, so that its styles and the notebook's leave each other alone."""
    page = escape(_page(results, _sections(results)))
    return (
        f'<iframe title="omigauge report" srcdoc="{page}" sandbox '
        'style="width: 100%; height: 44rem; border: 1px solid #e1e4e8; resize: vertical"></iframe>'
    )


def _sections(results: Results) -> list[tuple[str, list[Any]]]:
    def drawn(parts: Iterable[Part]) -> Iterator[Any]:
        for part in parts:
            if not isinstance(part, Plot):
                yield part
            elif (sheet := part.sheet(results)).height:
                narrow = part.sheet(results, NARROW)
                yield Drawn(part.name, sheet, Markup(svg(sheet)), Markup(svg(narrow)))

    sections: Iterable[Section] = KINDS[results.about.kind].sections(results)
    return [(section.title, parts) for section in sections if (parts := [*drawn(section.parts)])]


def _page(results: Results, sections: list[tuple[str, list[Any]]]) -> str:
    environment = Environment(
        loader=PackageLoader("omigauge.render", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda part: type(part).__name__.lower()
    kind = KINDS[results.about.kind]
    page = environment.get_template("report.html").render(
        about=results.about, question=kind.question, lead=[*kind.lead(results)], sections=sections
    )
    return printable(page)


def _figure_files(figures: list[Drawn]) -> Iterator[tuple[str, bytes]]:
    from omigauge.render.drawing.pdf import pdf

    for figure in figures:
        yield f"figures/{figure.name}.svg", figure.wide.encode()
        yield f"figures/{figure.name}.pdf", pdf(figure.sheet)
