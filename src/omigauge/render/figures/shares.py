"""Where the explained variance lies, and where the error comes from."""

from dataclasses import replace
from math import isfinite

from omigauge.analysis.estimates import ROUNDING
from omigauge.analysis.results import Results
from omigauge.render.basis import basis_note, latent_note, qualified
from omigauge.render.document import Plot
from omigauge.render.drawing.charts import Dot, Panel, Series, legend, rows
from omigauge.render.drawing.sheet import MUTED, Sheet
from omigauge.render.drawing.styles import BLOCK_COLOURS, Style
from omigauge.render.figures.dots import MOST_ROWS, cell_labels, dot
from omigauge.render.figures.palette import block_styles
from omigauge.render.view import CELL, Row, grouped, left_out, spaced, view_of
from omigauge.render.wording import paragraph

OVERLAP = Style("#c3c8ce", form="bar")
OTHERS = Style("#39424b", form="bar")
# From what no one can mend, to what more samples would.
SOURCES = {
    "from_outcome": ("outcome noise", "#d5d9dd"),
    "from_unseen": ("unseen by the blocks", "#98a1aa"),
    "from_rule": ("given away by the rule", "#ee7733"),
    "from_estimation": ("estimation", "#223a5e"),
}
MOST_PANELS, MOST_CELLS = 12, 12


@Plot
def variance(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    if len(view.blocks) < 2 or not (view.tables["overlap"]["r2"] > ROUNDING).any():
        return ""
    cells, blocks = spaced(view.cells, MOST_ROWS), view.blocks[: len(BLOCK_COLOURS)]
    styles = {name: replace(style, form="bar") for name, style in block_styles(view).items()}
    parts: dict[str, tuple[Style, list[Dot]]] = {}
    for row in view.rows("blocks", cells):
        name = row["block"]
        own = (
            (f"unique to {name}", styles[name]) if name in blocks else ("unique to another", OTHERS)
        )
        parts.setdefault(own[0], (own[1], []))[1].append(
            dot(cells.index(row[CELL]), row, "unique_r2")
        )
    # A cell's last row is that of all its blocks.
    whole = [own[-1] for own in grouped(view.rows("overlap", cells), CELL).values()]
    parts["overlap"] = OVERLAP, [dot(cells.index(row[CELL]), row, "overlap_r2") for row in whole]
    legend(sheet, {name: style for name, (style, _) in parts.items()})
    panel = Panel("", [Series(style, dots) for style, dots in parts.values()])
    quantity = qualified(view, "the oracle's R²")
    rows(sheet, cell_labels(view, cells), [panel], quantity, header=view.columns)
    return paragraph(
        "The variance that all blocks explain, split into each block's unique part and their "
        "overlap. An overlap below 0 is synergy, and comes off the total.",
        latent_note(view),
        basis_note(view),
        left_out("blocks", cells=(len(cells), len(view.cells))),
    )


@Plot
def overlap(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    table = view.tables["overlap"].dropna(subset="block_correlation")
    if not (table["block_correlation"] > ROUNDING).any():
        return ""
    strongest = table.groupby("blocks", sort=False)["block_correlation"].max()
    pairs = list(strongest.nlargest(max(MOST_ROWS // len(view.cells), 3)).index)
    cells = spaced(view.cells, MOST_ROWS // len(pairs))
    found = view.rows("overlap", cells, blocks=pairs)
    if not found:
        return ""

    def panel(title: str, column: str, style: Style) -> Panel:
        return Panel(title, [Series(style, [dot(i, row, column) for i, row in enumerate(found)])])

    def label(row: Row) -> tuple[str, ...]:
        return (*view.values(row[CELL]), *[row["blocks"]] * by_pair)

    by_pair = len(strongest) > 1 or not view.columns
    panels = [
        panel("block correlation", "block_correlation", Style(MUTED, form="bar")),
        panel("overlap in R²", "overlap_r2", OVERLAP),
    ]
    header = [*view.columns, *["blocks"] * by_pair]
    quantity = qualified(view, "in the population")
    rows(sheet, [*map(label, found)], panels, quantity, header=header, least=1.0)
    return paragraph(
        "The first canonical correlation of two blocks, beside the R² that they have in common, "
        "which cannot pass that of either alone. Blocks that correlate with no overlap at all "
        "share a nuisance: they are not redundant.",
        latent_note(view),
        basis_note(view),
        left_out(
            "overlap", cells=(len(cells), len(view.cells)), pairs=(len(pairs), len(strongest))
        ),
    )


@Plot
def error_split(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    names, cells = view.strategies[:MOST_PANELS], spaced(view.cells, MOST_CELLS)
    found = [r for r in view.rows("error_split", cells, strategy=names) if isfinite(r["mse"])]
    if not found:
        return ""
    styles = {column: Style(colour, form="bar") for column, (_, colour) in SOURCES.items()}

    def panel(title: str, placed: list[tuple[int, Row]]) -> Panel:
        return Panel(
            title, [Series(s, [dot(i, r, c) for i, r in placed]) for c, s in styles.items()]
        )

    labels = cell_labels(view, cells)
    if len(view.cells) == 1:
        labels = [(row["strategy"],) for row in found]
        panels = [panel("", list(enumerate(found)))]
    else:
        panels = [
            panel(name, [(cells.index(row[CELL]), row) for row in own])
            for name, own in grouped(found, "strategy").items()
        ]
    legend(sheet, {SOURCES[column][0]: style for column, style in styles.items()})
    reach = 3 * max(row["mse"] - row["from_estimation"] for row in found) or float("inf")
    quantity = "mean squared error"
    rows(sheet, labels, panels, quantity, header=view.columns, reach=reach)
    passed = any(row["from_estimation"] < -ROUNDING for row in found)
    return paragraph(
        "Each strategy's mean squared error, split four ways. Only the last part can shrink with "
        "more samples.",
        basis_note(view),
        "It is below 0 where a fit passed its rule's linear limit, or seemed to by chance."
        * passed,
        "Cells without an exact oracle for a continuous outcome have no split."
        * (len({row[CELL] for row in found}) < len(cells)),
        left_out(
            "error_split",
            cells=(len(cells), len(view.cells)),
            strategies=(len(names), len(view.strategies)),
        ),
    )
