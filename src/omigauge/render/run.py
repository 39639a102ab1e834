"""The report of a simulation study."""

from collections.abc import Iterator

from omigauge.analysis.results import Results
from omigauge.render import design, figures, findings, methods
from omigauge.render.document import Kind, Note, Section, Table
from omigauge.render.health import checks_and_failures, health
from omigauge.render.limits import uncorrelated
from omigauge.render.scores import score_table
from omigauge.render.verdicts import KEY, tally_table, verdict_table
from omigauge.render.view import spaced, view_of

TERMINAL_ROWS, PAGE_ROWS = 100, 300


def lead(results: Results) -> Iterator[str]:
    view = view_of(results)
    yield from findings.partial(view)
    yield from findings.answer(view)
    yield from health(view)
    yield findings.small_print(view)


def glance(results: Results) -> Iterator[str | Table]:
    view = view_of(results)
    if len(view.tables["verdicts"]) <= TERMINAL_ROWS or len(view.cells) == 1:
        yield verdict_table(view, view.cells)
        yield Note(findings.NOT_CAUSE)
    else:
        yield tally_table(view)


def sections(results: Results) -> Iterator[Section]:
    view = view_of(results)
    yield Section("Design", [figures.diagram, *design.equations(view), design.block_table(view)])
    tally = [tally_table(view)] if len(view.cells) > 1 else []
    verdicts = verdict_table(view, spaced(view.cells, PAGE_ROWS // len(view.strategies)))
    yield Section("Gain", [figures.gain, *tally, verdicts, Note(KEY)])
    yield Section("Performance", [figures.performance, score_table(view, PAGE_ROWS)])
    why = [figures.reliance, figures.response, figures.variance, figures.error_split]
    yield Section("Why", [findings.NOT_CAUSE, *why])
    yield Section("Redundancy", [*uncorrelated(view), figures.overlap, figures.spread])
    yield Section("Checks", checks_and_failures(view))
    yield Section("Methods", [methods.study_methods(view), *methods.reproduction(view)])


KIND = Kind(
    findings.QUESTION,
    lead,
    glance,
    sections,
    (
        figures.diagram,
        figures.gain,
        figures.performance,
        figures.reliance,
        figures.response,
        figures.variance,
        figures.error_split,
        figures.overlap,
        figures.spread,
    ),
)
