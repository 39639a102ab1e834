"""Markers, and colours that colour-blind readers can tell apart (after Okabe and Ito, and Tol)."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import cos, pi, sin
from typing import Literal

from omigauge.render.drawing.sheet import INK, WHITE, Point, Sheet

BLUE, VERMILION, GREY = "#0072b2", "#d55e00", "#8a939c"
STRATEGY_COLOURS = (BLUE, "#e69f00", "#009e73", "#cc79a7", VERMILION, "#56b4e9", "#332288")
BLOCK_COLOURS = ("#44aa99", "#882255", "#c9b04c", "#6699cc", "#117733", "#cc6677")


def _regular(corners: int, radius: float, turn: float = 0.0) -> list[Point]:
    angles = [2 * pi * (i + turn) / corners for i in range(corners)]
    return [(radius * sin(angle), -radius * cos(angle)) for angle in angles]


MARKERS = {
    "circle": _regular(16, 1),
    "square": _regular(4, 1.25, 0.5),
    "diamond": _regular(4, 1.3),
    "up": _regular(3, 1.45),
    "down": _regular(3, 1.45, 0.5),
    "right": _regular(3, 1.35, 0.75),
    "left": _regular(3, 1.35, 0.25),
}
# Up and down are kept for verdicts.
SERIES_MARKERS = ("circle", "square", "diamond", "right", "left")


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str = "circle"
    hollow: bool = False
    form: Literal["point", "dashes", "bar"] = "point"

    def mark(self, sheet: Sheet, x: float, y: float, radius: float = 2.2) -> None:
        points = [(x + radius * dx, y + radius * dy) for dx, dy in MARKERS[self.marker]]
        sheet.polygon(points, WHITE if self.hollow else self.colour, self.colour)


ORACLE = Style(INK, form="dashes")
BASELINE = Style(GREY, hollow=True)


def verdict_style(verdict: str, colour: str = INK) -> Style:
    """Only a verdict with a direction is filled."""
    marker = {"gains": "up", "loses": "down", "ties": "square", "rescales": "diamond"}
    return Style(colour, marker.get(verdict, "circle"), hollow=verdict not in ("gains", "loses"))


def dealt(names: Iterable[str], colours: tuple[str, ...]) -> dict[str, Style]:
    """The cycles differ in length, so a pair of colour and marker takes long to come again."""
    return {
        name: Style(colours[i % len(colours)], SERIES_MARKERS[i % len(SERIES_MARKERS)])
        for i, name in enumerate(dict.fromkeys(names))
    }


def tint(colour: str, strength: float) -> str:
    """From white at 0 to the colour at 1."""
    channels = [int(colour[i : i + 2], 16) for i in (1, 3, 5)]
    return "#" + "".join(f"{round(255 + (c - 255) * strength):02x}" for c in channels)
