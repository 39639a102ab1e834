"""The figures of a plan, and its tables read cell by cell."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from omigauge.analysis.results import Results
from omigauge.render.document import Plot
from omigauge.render.drawing import charts
from omigauge.render.drawing.charts import Dot, Panel, Series
from omigauge.render.drawing.sheet import Sheet
from omigauge.render.drawing.styles import BLOCK_COLOURS, ORACLE, STRATEGY_COLOURS, dealt
from omigauge.render.figures.dots import REACH, failures
from omigauge.render.view import CELL, Row, View, grouped, left_out, spaced
from omigauge.render.wording import general, paragraph

MOST_PANELS = 12


def plan_view(results: Results) -> View:
    """A plan's answers are its verdicts, and it runs no checks."""
    about, plan = results.about, results.tables["plan"]
    keys = [*about.grid, "strategy", "added"]
    # A gain that outlasts every noise tried has only a lower bound for its limit.
    least = results.tables["tolerance"].groupby(keys, sort=False, as_index=False)["gain"].min()
    outlasts = plan[keys].merge(least, "left")["gain"].to_numpy() > about.margin
    plan = plan.assign(outlasts=outlasts & plan["noise_limit"].notna())
    checks = pd.DataFrame(columns=[*about.grid, "check", "passed"])
    return View(about, results.tables | {"plan": plan, "verdicts": plan, "checks": checks})


def bounds(row: Row) -> tuple[float, float]:
    """The Monte Carlo interval, stretched to any range from the pilot."""
    low, high = row.get("pilot_low", np.nan), row.get("pilot_high", np.nan)
    return float(np.fmin(row["low"], low)), float(np.fmax(row["high"], high))


def _panels(
    sheet: Sheet,
    groups: Sequence[list[Row]],
    title: Callable[[Row], str],
    columns: tuple[str, str, str],
    axis: str,
    colours: tuple[str, ...] = STRATEGY_COLOURS,
) -> list[Panel]:
    """A panel for each group of rows. `columns` name its series, its levels and its values."""
    series, across, value = columns
    shown = spaced(groups, MOST_PANELS)
    styles = dealt((row[series] for rows in shown for row in rows), colours)
    charts.legend(sheet, styles)

    def dot(at: int, row: Row) -> Dot:
        whose = f"{row['strategy']}: " * (series == "strategy" and bool(row["failed"]))
        return Dot(at, row[value], *bounds(row), remark=whose + failures(row))

    panels = []
    for rows in shown:
        levels = sorted({row[across] for row in rows})
        lines = [
            Series(styles[name], [dot(levels.index(row[across]), row) for row in own])
            for name, own in grouped(rows, series).items()
        ]
        panels.append(Panel(title(rows[0]), lines, [general(x, 5) for x in levels], axis))
    return panels


def _gains(results: Results, sheet: Sheet, table: str, across: str, axis: str) -> str:
    """Draws each addition's gains beside the margin, and says which were left out."""
    view = plan_view(results)
    groups = list(grouped(view.rows(table, view.cells), CELL, "added").values())

    def title(row: Row) -> str:
        return f"adding {row['added']}{view.at(row[CELL])}"

    panels = []
    for panel in _panels(sheet, groups, title, ("strategy", across, "gain"), axis):
        margin = Series(ORACLE, [Dot(i, view.about.margin) for i in range(len(panel.levels))])
        panels.append(Panel(panel.title, [*panel.series, margin], panel.levels, axis))
    charts.curves(sheet, panels, f"gain in {view.metric}", reach=REACH)
    return paragraph(
        "The dashed line is the margin, and levels are evenly spaced.",
        left_out(table, panels=(len(panels), len(groups))),
    )


def gain_by_size(results: Results, sheet: Sheet) -> str:
    note = _gains(results, sheet, "gains", "planned_n", "training samples")
    return f"The expected gain from a block over the best fit without it, with intervals. {note}"


def tolerance(results: Results, sheet: Sheet) -> str:
    note = _gains(results, sheet, "tolerance", "noise_tried", "noise of the added block")
    return f"The gain as the added block gets noisier, with Monte Carlo intervals. {note}"


def learning_curves(results: Results, sheet: Sheet) -> str:
    view = plan_view(results)
    fits = view.rows("curves", view.cells)
    groups = []
    for (cell, strategy), gains in grouped(view.rows("plan", view.cells), CELL, "strategy").items():
        # Where a strategy on one block is its learner's fit, the learner stands for it.
        own = {strategy, *gains[0]["matched_with"].split("+")}
        rows = [row for row in fits if row[CELL] == cell and row["fitted_by"] in own]
        first = {row["blocks"]: row["strategy"] for row in reversed(rows)}
        groups.append([row for row in rows if first[row["blocks"]] == row["strategy"]])

    def title(row: Row) -> str:
        return f"{row['strategy']}{view.at(row[CELL])}"

    columns = "blocks", "planned_n", "mean"
    panels = _panels(sheet, groups, title, columns, "training samples", BLOCK_COLOURS)
    charts.curves(sheet, panels, view.metric, base=view.no_skill, reach=REACH)
    note = left_out("curves", panels=(len(panels), len(groups)))
    return paragraph(
        "The expected score from subsets of the blocks, with intervals. Sizes are evenly spaced.",
        note,
    )


FIGURES = Plot(gain_by_size), Plot(learning_curves), Plot(tolerance)
