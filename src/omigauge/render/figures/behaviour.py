"""What the fitted strategies lean on, and how they respond to noise."""

from collections.abc import Iterator
from dataclasses import replace

from omigauge.analysis.results import Results
from omigauge.render.design import named
from omigauge.render.document import Plot
from omigauge.render.drawing.charts import Dot, Panel, Series, curves, legend, rows
from omigauge.render.drawing.sheet import Sheet
from omigauge.render.drawing.styles import BLOCK_COLOURS
from omigauge.render.figures.dots import MOST_SERIES, REACH, cell_labels, dot, named_dot
from omigauge.render.figures.palette import block_styles, strategy_styles
from omigauge.render.view import CELL, Row, View, grouped, left_out, records, spaced, view_of
from omigauge.render.wording import general, paragraph

MOST_PANELS, MOST_CELLS, MOST_LEVELS, MOST_FEATURES = 12, 12, 12, 15


@Plot
def reliance(results: Results, sheet: Sheet) -> str:
    view = view_of(results).as_given
    table, styles = view.tables["reliance"], block_styles(view)
    if not len(table):
        return ""
    names, single = view.strategies[:MOST_PANELS], len(view.cells) == 1
    heaviest = table.groupby("block")["mean"].max().nlargest(20 if single else len(BLOCK_COLOURS))
    blocks = [block for block in view.blocks if block in heaviest]
    cells = spaced(view.cells, min(MOST_CELLS, 30 // len(blocks)))
    found = grouped(view.rows("reliance", cells, strategy=names, block=blocks), "strategy")

    def series(own: list[Row]) -> list[Series]:
        if single:
            dots = [dot(blocks.index(r["block"]), r, style=styles[r["block"]]) for r in own]
            return [Series(styles[blocks[0]], dots)]
        return [
            Series(styles[block], [dot(cells.index(row[CELL]), row) for row in some])
            for block, some in grouped(own, "block").items()
        ]

    if not found:
        return ""
    if not single:
        legend(sheet, {block: styles[block] for block in blocks})
    labels = [(block,) for block in blocks] if single else cell_labels(view, cells)
    panels = [Panel(name, series(own)) for name, own in found.items()]
    quantity = f"loss in {view.metric} when the block is shuffled"
    rows(sheet, labels, panels, quantity, header=view.columns, reach=2 * REACH)
    return paragraph(
        f"Reliance: the loss in {view.metric} when one block's held-out rows are shuffled, with "
        "95% intervals. A strategy can rely on a block that it could have done without.",
        left_out(
            "reliance",
            cells=(len(cells), len(view.cells)),
            strategies=(len(names), len(view.strategies)),
            blocks=(len(blocks), len(view.blocks)),
        ),
    )


@Plot
def response(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    names, styles = view.strategies[:MOST_SERIES], strategy_styles(view)
    lines = list(_noise_lines(view))
    if not lines:
        return ""
    panels, thinned = [], False
    for block, where, every in spaced(lines, MOST_PANELS):
        cells = spaced(every, MOST_LEVELS)
        thinned |= len(cells) < len(every)
        found = view.rows("response", cells, block=[block], strategy=names)
        noises = [found[0]["from_noise"], *sorted({row["to_noise"] for row in found})]
        series = [
            Series(
                styles[name],
                [Dot(0, 0.0)] * any(row["replicates"] for row in own)
                + [named_dot(noises.index(row["to_noise"], 1), row) for row in own],
            )
            for name, own in grouped(found, "strategy").items()
        ]
        axis = f"noise {'added to' if view.about.data else 'in'} {block}"
        panels.append(Panel(where, series, [general(noise) for noise in noises], axis))
    legend(sheet, {name: styles[name] for name in names})
    curves(sheet, panels, f"change in {view.metric}", reach=REACH)
    start = (
        "the data as given, as noise is added to one block; its variance is in multiples of each "
        "feature's own"
        if view.about.data
        else "the least noisy level, as one block's noise variance grows"
    )
    return paragraph(
        f"The paired change in {view.metric} from {start}. Vertical lines are 95% intervals, and "
        "levels are evenly spaced." + " Some levels are left out." * thinned,
        left_out(
            "response",
            panels=(len(panels), len(lines)),
            strategies=(len(names), len(view.strategies)),
        ),
    )


def _noise_lines(view: View) -> Iterator[tuple[str, str, list[int]]]:
    """Each run of cells along a noise axis: its blocks, the other axes' levels, and the cells."""
    written = named(view, "blocks")
    pairs = view.table("response")[[CELL, "block"]].drop_duplicates()
    for block, own in pairs.groupby("block", sort=False):
        given = written.get(block.split("+")[0], {})
        moved = given.get("snr", given.get("noise"))
        others = [c for axis in view.axes if given and moved not in axis for c in axis]
        lines: dict[str, list[int]] = {}
        for cell in own[CELL]:
            lines.setdefault(view.label(cell, others), []).append(cell)
        yield from ((block, where, cells) for where, cells in lines.items())


@Plot
def spread(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    names, styles = view.strategies[:MOST_SERIES], strategy_styles(view)
    cells = spaced(view.cells, MOST_CELLS)
    found = grouped(view.rows("spread", cells, strategy=names), "strategy")
    if not found:
        return ""
    panels = [
        Panel(
            f"{what}s",
            [
                Series(
                    styles[name],
                    [named_dot(cells.index(r[CELL]), r, f"{what}_spread") for r in own],
                )
                for name, own in found.items()
            ],
        )
        for what in ("coefficient", "prediction")
    ]
    legend(sheet, {name: styles[name] for name in found})
    rows(sheet, cell_labels(view, cells), panels, "spread across replicates", header=view.columns)
    return paragraph(
        "How much the standardised coefficients of linear fits vary across replicates, beside how "
        "much their predictions do. Collinear features move the first and leave the second.",
        "A cell is empty where no fit has an exact risk in two or more replicates."
        * (len({row[CELL] for own in found.values() for row in own}) < len(cells)),
        left_out(
            "spread",
            cells=(len(cells), len(view.cells)),
            strategies=(len(names), len(view.strategies)),
        ),
    )


@Plot
def selection(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    table = view.tables["selection"]
    names = [name for name in view.strategies if name in set(table["strategy"])]
    if not names:
        return ""
    styles = {name: replace(style, form="bar") for name, style in block_styles(view).items()}
    own = table[table["strategy"].isin(names[:4])]
    totals = own.groupby(["block", "feature"], sort=False)["selected"].sum()
    top = list(totals.nlargest(MOST_FEATURES).index)
    panels = []
    for name in names[:4]:
        found = records(own[own["strategy"] == name])
        dots = [
            Dot(top.index(key), row["selected"], style=styles[row["block"]])
            for row in found
            if (key := (row["block"], row["feature"])) in top
        ]
        panels.append(Panel(name, [Series(styles[view.blocks[0]], dots)]))
    labels = [(str(feature), block) for block, feature in top]
    rows(sheet, labels, panels, "share of splits in which the feature was selected")
    return paragraph(
        "The features that sparse strategies selected most often. Splits share most of their "
        "samples, so these shares overstate how often new data would select the same features.",
        left_out(
            "selection", features=(len(top), len(totals)), strategies=(len(panels), len(names))
        ),
    )
