"""The report of a study's population answers."""

from collections.abc import Iterator

from omigauge.analysis.estimates import ROUNDING
from omigauge.analysis.results import Results
from omigauge.render import design, figures, methods
from omigauge.render.basis import MARKS, basis_note, qualified
from omigauge.render.document import Kind, Note, Section, Table
from omigauge.render.limits import limit_table, limits, uncorrelated
from omigauge.render.view import view_of
from omigauge.render.wording import METRICS, fixed, share

TERMINAL_ROWS, PAGE_ROWS = 40, 200


def lead(results: Results) -> Iterator[str]:
    view = view_of(results)
    found, margin = limits(view, view.cells), view.about.margin

    def where(cells: int) -> str:
        return f" in {share(cells, len(found), 'cell')}" * (len(found) > 1)

    gaining = sum(own.gain > margin + ROUNDING for own in found)
    subject = qualified(view, "The oracle")
    if gaining:
        yield f"{subject} gains more than the margin ({margin:g}) from integration{where(gaining)}."
    else:
        anywhere = " in any cell" * (len(found) > 1)
        yield f"{subject} gains no more than the margin ({margin:g}) from integration{anywhere}."
    top = max(found, key=lambda own: own.gain)
    if top.gain > ROUNDING:
        yield (
            f"The {'largest ' * (len(found) > 1)}gain is {fixed(top.gain)}"
            f"{MARKS[view.bases[top.cell]]} in {METRICS[view.metrics[top.cell]]}"
            f"{view.at(top.cell)}: from {fixed(top.single)} with {top.block} alone to "
            f"{fixed(top.best)} with all blocks."
        )
    if worse := sum(own.average < own.single - ROUNDING for own in found):
        yield f"Averaging predictions does worse than the best block alone{where(worse)}."
    if note := basis_note(view, marked=True):
        yield note
    yield Note(
        "These are limits for unlimited training data, and nothing was fitted. "
        "omigauge run shows what a strategy gains at the study's sample size."
    )


def glance(results: Results) -> Iterator[Table]:
    view = view_of(results)
    yield limit_table(view, TERMINAL_ROWS)
    yield design.block_table(view)


def sections(results: Results) -> Iterator[Section]:
    view = view_of(results)
    yield Section("Design", [figures.diagram, *design.equations(view), design.block_table(view)])
    yield Section("Limits", [figures.oracle, limit_table(view, PAGE_ROWS)])
    yield Section("Why", [figures.variance, *uncorrelated(view), figures.overlap])
    yield Section("Methods", [methods.generation(view), *methods.reproduction(view)])


KIND = Kind(
    "How much could integration gain?",
    lead,
    glance,
    sections,
    (figures.diagram, figures.oracle, figures.variance, figures.overlap),
)
