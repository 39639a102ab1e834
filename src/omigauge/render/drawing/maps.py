"""Panels that are maps over two axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from omigauge.render.drawing.charts import EDGE, bands, levels_below
from omigauge.render.drawing.sheet import FAINT, INK, LINE, MUTED, SMALL, WHITE, Sheet, length
from omigauge.render.drawing.styles import Style

WORDY_TILE, BARE_TILE = 38.0, 11.0  # the least widths


@dataclass(frozen=True)
class Tile:
    fill: str
    lines: Sequence[str] = ()  # the first stands out
    style: Style | None = None  # where there is no room for words
    flagged: bool = False


@dataclass(frozen=True)
class Axis:
    name: str
    levels: Sequence[str]


def maps(
    sheet: Sheet, panels: Mapping[str, Mapping[tuple[int, int], Tile]], across: Axis, up: Axis
) -> None:
    """Each panel's tiles are keyed by their position across and up."""
    tiles = [tile for panel in panels.values() for tile in panel.values()]
    lines = max(len(tile.lines) for tile in tiles)
    height = 8.6 * lines + 5 if lines else BARE_TILE + 1
    narrowest = max((WORDY_TILE if lines else BARE_TILE) * len(across.levels), 80)
    left = EDGE + min(max(length(text, SMALL) for text in up.levels), 70) + 4 + LINE
    titles = list(panels)
    for placed, width in bands(sheet, titles, left, narrowest, max(1.6 * narrowest, 150)):
        step, bottom = width / len(across.levels), sheet.height + height * len(up.levels)
        middle, room = (sheet.height + bottom) / 2, bottom - sheet.height + 2 * LINE
        sheet.text(
            EDGE + 4, middle, up.name, "middle", room=room, size=SMALL, colour=MUTED, upright=True
        )
        for j, text in enumerate(up.levels):
            y = bottom - height * (j + 0.5)
            sheet.text(left - 4, y, text, "end", room=70, size=SMALL, colour=MUTED)
        for index, x in placed:
            for (i, j), tile in panels[titles[index]].items():
                _tile(sheet, tile, x + step * i, bottom - height * (j + 1), step, height)
            levels_below(sheet, x, bottom, width, across.levels, across.name)
        sheet.height = bottom + 2 * LINE + 9


def _tile(sheet: Sheet, tile: Tile, x: float, y: float, width: float, height: float) -> None:
    stroke = FAINT if tile.fill == WHITE else None
    sheet.box(x + 0.5, y + 0.5, width - 1, height - 1, tile.fill, stroke)
    middle, first = x + width / 2, y + height / 2 - 4.3 * (len(tile.lines) - 1)
    for i, line in enumerate(tile.lines):
        size = 7 if i else 8
        sheet.text(middle, first + 8.6 * i, line, "middle", room=width, size=size)
    if tile.style:
        tile.style.mark(sheet, middle, y + height / 2, 1.9)
    if tile.flagged:
        sheet.polygon(
            [(x + width - 4, y + 0.5), (x + width - 0.5, y + 0.5), (x + width - 0.5, y + 4)], INK
        )
