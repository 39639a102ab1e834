"""A sheet of marks. Lengths are in points, from the top left corner."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from omigauge.render.wording import printable, shortened

WIDE, NARROW = 500.0, 290.0  # two columns of a journal; a phone
SIZE, SMALL = 8.5, 7.5
LINE = 11.0  # from one line of text to the next
INK, MUTED, FAINT, WHITE = "#1c2126", "#5b6570", "#e1e4e8", "#ffffff"
FONTS = ("Arial", "Liberation Sans", "DejaVu Sans")
DASH = (3.5, 2.0)

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]


@dataclass(frozen=True)
class Label:
    x: float
    y: float  # of the baseline
    text: str
    size: float
    colour: str
    anchor: Anchor
    bold: bool
    upright: bool  # reads from bottom to top


@dataclass(frozen=True)
class Shape:
    points: Sequence[Point]
    stroke: str | None
    fill: str | None  # a filled shape is closed
    width: float
    dashed: bool = False


@dataclass
class Sheet:
    width: float
    height: float = 0.0  # each chart starts here, and moves it down
    shapes: list[Shape] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)  # lie over the shapes
    caption: str = ""

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: Anchor = "start",
        *,
        room: float | None = None,
        size: float = SIZE,
        colour: str = INK,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """One line, centred on `y`, and shortened to fit `room`."""
        text = " ".join(printable(text).split())
        if room is not None:
            text = fitted(text, room, size * (1.1 if bold else 1))
        if text:
            x, y = (x + 0.35 * size, y) if upright else (x, y + 0.35 * size)
            self.labels.append(Label(x, y, text, size, colour, anchor, bold, upright))

    def line(
        self, points: Sequence[Point], colour: str = INK, width: float = 0.6, dashed: bool = False
    ) -> None:
        if len(points) > 1:
            self.shapes.append(Shape(points, colour, None, width, dashed))

    def polygon(self, points: Sequence[Point], fill: str, stroke: str | None = None) -> None:
        self.shapes.append(Shape(points, stroke, fill, 0.8))

    def box(
        self, x: float, y: float, width: float, height: float, fill: str, stroke: str | None = None
    ) -> None:
        corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]
        self.polygon(corners, fill, stroke)


def length(text: str, size: float = SIZE) -> float:
    """Generous, since the reader's fonts are unknown."""
    return size * sum(map(_advance, text))


@lru_cache(maxsize=1024)
def _advance(character: str) -> float:
    if character in "iljI.,:;'|! ":
        return 0.3
    if character in "frt()[]-/²":
        return 0.39
    if character in "mwMW%@…" or unicodedata.east_asian_width(character) in "WF":
        return 1.0
    if character in "=<>&#":
        return 0.84
    return 0.74 if character.isupper() or character in "+−±" else 0.61


def fitted(text: str, room: float, size: float = SIZE) -> str:
    most = min(len(text), int(room / size / 0.3) + 1)
    while most > 1 and length(shortened(text, most), size) > room + 1e-6:
        most -= 1
    return shortened(text, most)


def wrapped(text: str, room: float, *, most: int = 4, by_clause: bool = False) -> list[str]:
    """Lines that fit, broken after commas where that is enough, and else at spaces."""
    lines: list[str] = []
    for clause in text.replace(", ", ",\0").split("\0"):
        for i, piece in enumerate([clause] if length(clause) <= room else clause.split(" ")):
            joins = lines and (i or not by_clause) and length(f"{lines[-1]} {piece}") <= room
            if joins or len(lines) == most:
                lines[-1] += f" {piece}"
            else:
                lines.append(piece)
    return [fitted(line, room) for line in lines if line]
