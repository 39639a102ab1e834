"""How well each strategy and the oracle predict."""

from dataclasses import replace

from omigauge.analysis.results import Results
from omigauge.render.basis import basis_note, qualified
from omigauge.render.document import Plot
from omigauge.render.drawing.charts import Dot, Panel, Series, legend, rows
from omigauge.render.drawing.sheet import INK, Sheet
from omigauge.render.drawing.styles import BASELINE, BLUE, ORACLE, VERMILION, Style
from omigauge.render.figures.dots import MOST_ROWS, REACH, cell_labels, dot
from omigauge.render.figures.palette import strategy_styles
from omigauge.render.limits import limits
from omigauge.render.scores import contenders, hidden_scores, scores
from omigauge.render.view import CELL, Row, grouped, left_out, spaced, view_of
from omigauge.render.wording import paragraph

MOST_PANELS, MOST_DOTS = 12, 170
LIMITS = {
    "single": ("best single block", BASELINE),
    "best": ("all blocks", Style(INK)),
    "stack": ("stack", Style(BLUE, "square")),
    "average": ("average", Style(VERMILION, "diamond")),
}


@Plot
def performance(results: Results, sheet: Sheet) -> str:
    view = view_of(results).as_given
    names, styles = contenders(view), strategy_styles(view)
    cells = spaced(view.cells, min(MOST_PANELS, MOST_DOTS // len(names)))
    found, how = scores(view, cells, names)
    best = {own.cell: own.best for own in limits(view, cells)} if "oracle" in view.tables else {}

    def score(row: Row) -> Dot:
        name, mean, error = row["strategy"], row["mean"], row["mcse"]
        plain = dot(names.index(name), row, style=styles.get(name))
        return replace(plain, low=mean - error, high=mean + error, spread=row["sd"])

    panels = []
    for cell, own in grouped(found, CELL).items():
        line = [Dot(i, best[cell]) for i in range(len(names)) if best]
        series = [Series(ORACLE, line), Series(BASELINE, [*map(score, own)])]
        panels.append(Panel(view.label(cell), series))
    oracle = {qualified(view, "oracle, all blocks"): ORACLE} if best else {}
    legend(sheet, {"single block": BASELINE} | oracle)
    quantity = f"{how} {view.metric}"
    rows(sheet, [[name] for name in names], panels, quantity, base=view.no_skill, reach=REACH)
    error = (
        "standard error (Nadeau and Bengio)" if view.about.data else "Monte Carlo standard error"
    )
    return paragraph(
        f"Mean {quantity}. The dark line is ± one {error}, and may hide behind its marker. The "
        f"pale band is ± one standard deviation across {view.unit}s.",
        basis_note(view),
        hidden_scores(view, cells, names),
    )


@Plot
def oracle(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    found = limits(view, cells := spaced(view.cells, MOST_ROWS))
    series = [
        Series(style, [Dot(i, getattr(own, field)) for i, own in enumerate(found)])
        for field, (_, style) in LIMITS.items()
    ]
    legend(sheet, dict(LIMITS.values()))
    quantity = qualified(view, f"the oracle's {view.metric}")
    labels = cell_labels(view, cells)
    rows(sheet, labels, [Panel("", series)], quantity, header=view.columns, base=view.no_skill)
    return paragraph(
        "What unlimited training data would give from the best single block, from all blocks, "
        "and from stacking or averaging the single-block predictions.",
        basis_note(view),
        left_out("oracle", cells=(len(cells), len(view.cells))),
    )
