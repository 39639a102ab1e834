"""Which factors feed which blocks and the outcome."""

from math import hypot

from omigauge.analysis.results import Results
from omigauge.render import design
from omigauge.render.document import Plot
from omigauge.render.drawing.sheet import INK, MUTED, SMALL, WHITE, Point, Sheet
from omigauge.render.drawing.styles import GREY, tint
from omigauge.render.figures.palette import block_styles
from omigauge.render.view import View, view_of
from omigauge.render.wording import level, paragraph

MOST_NODES = 10
NODE, STEP, TOP = 25.0, 32.0, 14.0
# Each column's left edge and width, as shares of the sheet.
OUTCOME, FACTORS, BLOCKS = (0.005, 0.19), (0.275, 0.27), (0.665, 0.33)


@Plot
def diagram(results: Results, sheet: Sheet) -> str:
    view = view_of(results)
    every = design.named(view, "factors"), design.named(view, "blocks")
    factors, blocks = (dict(list(own.items())[:MOST_NODES]) for own in every)
    height = STEP * max(len(factors), len(blocks))

    def centres(names: dict[str, design.Settings]) -> dict[str, float]:
        first = TOP + (height - STEP * (len(names) - 1)) / 2
        return {name: first + STEP * i for i, name in enumerate(names)}

    def edges(column: tuple[float, float]) -> tuple[float, float]:
        return column[0] * sheet.width, sum(column) * sheet.width

    def node(column: tuple[float, float], y: float, lines: list[str], fill: str, rim: str) -> None:
        left, right = edges(column)
        sheet.box(left, y - NODE / 2, right - left, NODE, fill, rim)
        middle, room = (left + right) / 2, right - left - 2
        sheet.text(middle, y - 4.5, lines[0], "middle", room=room)
        sheet.text(middle, y + 5.5, lines[1], "middle", room=room, size=7, colour=MUTED)

    for title, column in (("factors", FACTORS), ("blocks", BLOCKS)):
        sheet.text(sum(edges(column)) / 2, 6, title, "middle", size=SMALL, colour=MUTED)
    at, causes, styles = centres(factors), _causes(view), block_styles(view)
    middle = TOP + height / 2
    for name, y in at.items():
        if name in causes:
            _arrow(sheet, (edges(FACTORS)[0], y), (edges(OUTCOME)[1], middle), INK)
    for (name, block), y in zip(blocks.items(), centres(blocks).values(), strict=True):
        colour = styles[name].colour if name in styles else GREY
        fed = {f for score in block["scores"] for f, share in score["shares"].items() if share}
        for factor in at:
            if factor in fed or "loadings" in block:
                _arrow(sheet, (edges(FACTORS)[1], at[factor]), (edges(BLOCKS)[0], y), colour)
        detail = "calibrated" if "loadings" in block else design.features(block)
        node(BLOCKS, y, [name, detail], tint(colour, 0.13), colour)
    for name, y in at.items():
        copies, effect = factors[name]["copies"], factors[name]["effect"]
        role = (
            f"effect {level(effect)}" if effect else "non-linear" if name in causes else "nuisance"
        )
        title = name if copies == 1 else f"{name} × {copies}"
        node(FACTORS, y, [title, role], WHITE, INK if name in causes else GREY)
    node(OUTCOME, middle, ["outcome", design.outcome(view)["type"]], "#eceef0", INK)
    sheet.height = TOP + height + 2
    return paragraph(
        "Which factors feed the outcome and each block.",
        f"Only the first {MOST_NODES} factors and blocks are drawn; study.toml has them all."
        * (max(map(len, every)) > MOST_NODES),
    )


def _causes(view: View) -> set[str]:
    causes = {name for name, factor in design.named(view, "factors").items() if factor["effect"]}
    causes |= {name for term in design.terms(view, "interactions") for name in term["factors"]}
    return causes | {term["factor"] for term in design.terms(view, "thresholds")}


def _arrow(sheet: Sheet, start: Point, target: Point, colour: str) -> None:
    # Arrows to one node land apart, on the side that they come from.
    x, y = target[0], target[1] + max(-9, min(9, (start[1] - target[1]) / 6))
    size = hypot(x - start[0], y - start[1])
    dx, dy = (x - start[0]) / size, (y - start[1]) / size
    back = x - 5 * dx, y - 5 * dy
    sheet.line([start, back], colour, 0.8)
    wings = [(back[0] + side * dy, back[1] - side * dx) for side in (-1.8, 1.8)]
    sheet.polygon([(x, y), *wings], colour)
