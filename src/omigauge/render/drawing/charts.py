"""Panels of points, intervals and bars: as rows under each other, or as curves."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from math import ceil, inf, isfinite, nan

from omigauge.render.drawing.scale import Scale
from omigauge.render.drawing.sheet import (
    FAINT,
    INK,
    LINE,
    MUTED,
    SMALL,
    WHITE,
    Anchor,
    Point,
    Sheet,
    length,
    wrapped,
)
from omigauge.render.drawing.styles import GREY, Style, tint
from omigauge.render.wording import general

GAP = 14.0
EDGE = 2.0
NARROWEST_PANEL = 78.0
CURVE_HEIGHT = 96.0


@dataclass(frozen=True)
class Dot:
    at: int  # the position of its row or level
    value: float
    low: float = nan
    high: float = nan
    spread: float = nan  # a pale band, this far to each side
    style: Style | None = None  # in place of its series'
    remark: str = ""  # beside it, as for failed fits


@dataclass(frozen=True)
class Series:
    style: Style
    dots: Sequence[Dot]


@dataclass(frozen=True)
class Panel:
    title: str
    series: Sequence[Series]  # bars are stacked, and points are set side by side
    levels: Sequence[str] = ()  # of curves, evenly spaced
    axis: str = ""  # what the levels are


def legend(sheet: Sheet, entries: Mapping[str, Style]) -> None:
    x, y = EDGE, sheet.height + LINE / 2
    for name, style in entries.items():
        key = 18 if style.form == "dashes" else 11
        width = min(key + length(name), sheet.width - 2 * EDGE)
        if x + width > sheet.width:
            x, y = EDGE, y + LINE + 1
        if style.form == "dashes":
            sheet.line([(x, y), (x + 14.5, y)], style.colour, 0.9, dashed=True)
        elif style.form == "bar":
            sheet.box(x, y - 4, 8, 8, style.colour)
        else:
            style.mark(sheet, x + 4, y)
        sheet.text(x + key, y, name, room=width - key)
        x += width + 9
    sheet.height = y + LINE + 2


def heading(sheet: Sheet, text: str, *, bold: bool = False) -> None:
    for line in wrapped(text, 0.9 * sheet.width):
        sheet.text(EDGE, sheet.height + LINE / 2, line, colour=INK if bold else MUTED, bold=bold)
        sheet.height += LINE
    sheet.height += 3


def bands(
    sheet: Sheet, titles: Sequence[str], left: float, narrowest: float, widest: float = 1000
) -> Iterator[tuple[list[tuple[int, float]], float]]:
    """Titled panels, as many abreast as fit: each band's (index, x) pairs, and their width."""
    room = sheet.width - left - 3 * EDGE + GAP
    fit = max(1, int(room // (narrowest + GAP)))
    across = ceil(len(titles) / ceil(len(titles) / fit))
    if fit > 3 and len(titles) % across and len(titles) % (across - 1) == 0 and across > 3:
        across -= 1  # a full last band reads as a grid
    width = min(room / across - GAP, widest)
    lines = [wrapped(title, width + 4, most=6) for title in titles]
    if any(len(own) > title.count(", ") > 0 for own, title in zip(lines, titles, strict=True)):
        # One title needs a line for each clause, so all get that, and read alike.
        lines = [wrapped(title, width + 4, most=6, by_clause=True) for title in titles]
    for first in range(0, len(titles), across):
        some = range(first, min(first + across, len(titles)))
        placed = [(i, left + (i - first) * (width + GAP)) for i in some]
        sheet.height += LINE * max(len(lines[i]) for i in some) + 2
        for i, x in placed:
            for up, line in enumerate(reversed(lines[i])):
                sheet.text(x, sheet.height - 2 - LINE * (up + 0.5), line)
        yield placed, width


def rows(
    sheet: Sheet,
    labels: Sequence[Sequence[str]],
    panels: Sequence[Panel],
    quantity: str,
    *,
    header: Sequence[str] = (),
    base: float = 0.0,
    least: float = 0.0,
    reach: float = inf,
) -> None:
    """A row per label, with values across. Labels may have several columns, under `header`.

    The scale holds `base` and `least`. It leaves out values larger than `reach`, which are written.
    """
    columns = _label_columns(sheet, [*labels, header] if header else labels)
    left = EDGE + sum(columns) + 2
    crowd = max(sum(s.style.form == "point" for s in panel.series) for panel in panels)
    step = max(LINE + (5 if len(panels) * len(labels) <= 12 else 1), 4.0 * crowd + 4)
    scale = _scale(panels, [base, max(base, least)], reach)

    def write(cells: Sequence[str], y: float, colour: str) -> None:
        for i, cell in enumerate(cells):
            x = EDGE + sum(columns[: i + 1]) - 6
            sheet.text(x, y, cell, "end", room=columns[i] - 6, size=SMALL, colour=colour)

    for placed, width in bands(sheet, [panel.title for panel in panels], left, NARROWEST_PANEL):
        sheet.height += LINE * (bool(header) and not panels[0].title)
        top, bottom = sheet.height, sheet.height + step * len(labels)
        write(header, top - 2 - LINE / 2, MUTED)
        for i, cells in enumerate(labels):
            write(cells, top + step * (i + 0.5), MUTED)
        for index, x in placed:
            frame = _Frame(scale, (x, top), (width, 0), (0, step), len(labels))
            for i in range(0, len(labels), 2):
                sheet.box(x, top + step * i, width, step, "#f6f7f8")
            _ticks_below(sheet, frame, base, bottom)
            _plot(sheet, frame, panels[index], joined=False)
        sheet.height = bottom + LINE + 8
    sheet.height -= 6
    for line in wrapped(quantity, sheet.width - left - EDGE):
        sheet.text((left + sheet.width) / 2, sheet.height + LINE / 2, line, "middle", colour=MUTED)
        sheet.height += LINE
    sheet.height += 3


def curves(
    sheet: Sheet, panels: Sequence[Panel], quantity: str, *, base: float = 0.0, reach: float = inf
) -> None:
    """Levels across and values up, on one scale."""
    heading(sheet, quantity)
    scale = _scale(panels, [base], reach)
    ticks = scale.ticks(6)
    left = EDGE + max(length(text, SMALL) for _, text in ticks) + 4
    needed = max(len(p.levels) * (max(length(t, SMALL) for t in p.levels) + 3) for p in panels)
    titles = [panel.title for panel in panels]
    for placed, width in bands(sheet, titles, left, min(max(needed, 115), 220), 300):
        bottom = sheet.height + CURVE_HEIGHT
        for index, x in placed:
            panel = panels[index]
            step = width / len(panel.levels)
            frame = _Frame(scale, (x, bottom), (0, -CURVE_HEIGHT), (step, 0), len(panel.levels))
            for value, text in ticks:
                frame.rule(sheet, value, base)
                if x == left:
                    y = frame.place(0, value)[1]
                    sheet.text(x - 3, y, text, "end", size=SMALL, colour=MUTED)
            levels_below(sheet, x, bottom, width, panel.levels, panel.axis)
            _plot(sheet, frame, panel, joined=True)
        sheet.height = bottom + 2 * LINE + 9


def levels_below(
    sheet: Sheet, x: float, y: float, width: float, levels: Sequence[str], axis: str
) -> None:
    step = width / len(levels)
    longest = min(max(length(text, SMALL) for text in levels) + 2, 34)
    every = ceil(longest / step)
    for i in range(0, len(levels), every):
        middle = x + step * (i + 0.5)
        room = min(step * every - 2, 2 * (x + width + GAP / 2 - middle), 2 * (middle - x) + GAP)
        sheet.text(middle, y + 7, levels[i], "middle", room=room, size=SMALL, colour=MUTED)
    sheet.text(x + width / 2, y + 7 + LINE, axis, "middle", room=width, size=SMALL, colour=MUTED)


@dataclass(frozen=True)
class _Frame:
    """Where a panel lies, whichever way it is turned."""

    scale: Scale
    origin: Point
    span: Point  # of the whole scale
    step: Point  # from one row or level to the next
    count: int

    def place(self, at: float, value: float) -> Point:
        share, (x, y) = min(max(self.scale.share(value), 0), 1), self.origin
        return (
            x + share * self.span[0] + (at + 0.5) * self.step[0],
            y + share * self.span[1] + (at + 0.5) * self.step[1],
        )

    def shifted(self, steps: float) -> "_Frame":
        (x, y), (dx, dy) = self.origin, self.step
        return replace(self, origin=(x + steps * dx, y + steps * dy))

    def across(self, value: float, first: float, last: float) -> list[Point]:
        return [self.place(first, value), self.place(last, value)]

    def rule(self, sheet: Sheet, value: float, base: float) -> None:
        colour = GREY if abs(value - base) < 1e-12 else FAINT
        sheet.line(self.across(value, -0.5, self.count - 0.5), colour, 0.5)


def _label_columns(sheet: Sheet, labels: Sequence[Sequence[str]]) -> list[float]:
    widths = [max(length(cell, SMALL) for cell in own) + 6 for own in zip(*labels, strict=True)]
    while sum(widths) > 0.46 * sheet.width:
        widths[widths.index(max(widths))] *= 0.95
    return widths


def _ticks_below(sheet: Sheet, frame: _Frame, base: float, y: float) -> None:
    free, right = frame.origin[0] - GAP / 2, frame.origin[0] + frame.span[0] + 3 * EDGE
    for value, text in frame.scale.ticks(min(int(frame.span[0] / 24), 8)):
        frame.rule(sheet, value, base)
        x, half = frame.place(0, value)[0], length(text, SMALL) / 2
        if free <= x - half and x + half <= right:
            sheet.text(x, y + 7, text, "middle", size=SMALL, colour=MUTED)
            free = x + half + 1


def _stacked(panel: Panel) -> Iterator[tuple[Style, int, float, float]]:
    """Each bar's start and end. Negative ones stack away from 0 on their own side."""
    ends: dict[tuple[int, bool], float] = {}
    for series in panel.series:
        for dot in series.dots if series.style.form == "bar" else ():
            if isfinite(dot.value):
                start = ends.get(side := (dot.at, dot.value < 0), 0.0)
                ends[side] = start + dot.value
                yield dot.style or series.style, dot.at, start, ends[side]


def _scale(panels: Sequence[Panel], held: Sequence[float], reach: float) -> Scale:
    values = [end for panel in panels for *_, end in _stacked(panel)]
    for dot in (dot for panel in panels for series in panel.series for dot in series.dots):
        if abs(dot.value) <= reach:
            ends = dot.low, dot.high, dot.value - dot.spread, dot.value + dot.spread
            # Cut off any sooner, a long interval would pass for a short one.
            values += [dot.value, *(min(max(end, -reach), reach) for end in ends if isfinite(end))]
    return Scale.over([*held, *(value for value in values if abs(value) <= reach)])


def _plot(sheet: Sheet, frame: _Frame, panel: Panel, *, joined: bool) -> None:
    for style, at, start, end in _stacked(panel):
        corners = frame.across(start, at - 0.36, at + 0.36) + frame.across(
            end, at + 0.36, at - 0.36
        )
        sheet.polygon(corners, style.colour)
    for series in panel.series:
        if series.style.form == "dashes":
            _reference(sheet, frame, series, joined)
    points = [series for series in panel.series if series.style.form == "point"]
    dodge = min((2.2 if joined else 4) / sum(frame.step), 0.8 / max(len(points), 1))
    for i, series in enumerate(points):
        shift = (i - (len(points) - 1) / 2) * dodge
        radius = 2.2 if len(points) == 1 and sum(frame.step) > 8 else 1.7
        _points(sheet, frame.shifted(shift), series, joined, radius)
    _remarks(sheet, frame, panel, joined)


def _reference(sheet: Sheet, frame: _Frame, series: Series, joined: bool) -> None:
    dots = [dot for dot in series.dots if isfinite(dot.value)]
    if joined and len(dots) > 1:
        lines = [[frame.place(dot.at, dot.value) for dot in dots]]
    else:
        runs = [list(run) for _, run in groupby(dots, lambda dot: dot.value)]
        lines = [frame.across(run[0].value, run[0].at - 0.5, run[-1].at + 0.5) for run in runs]
    for line in lines:
        sheet.line(line, series.style.colour, 0.9, dashed=True)


def _points(sheet: Sheet, frame: _Frame, series: Series, joined: bool, radius: float) -> None:
    place = frame.place
    dots = sorted((d for d in series.dots if frame.scale.holds(d.value)), key=lambda dot: dot.at)
    # A line stops at a level that has no value.
    for _, run in groupby(enumerate(dots if joined else ()), lambda pair: pair[1].at - pair[0]):
        sheet.line([place(dot.at, dot.value) for _, dot in run], series.style.colour, 0.8)
    for dot in dots:
        style = dot.style or series.style
        if isfinite(dot.spread):
            ends = [place(dot.at, dot.value + side * dot.spread) for side in (-1, 1)]
            sheet.line(ends, tint(style.colour, 0.3), 5)
        if isfinite(dot.low) and isfinite(dot.high):
            sheet.line([place(dot.at, dot.low), place(dot.at, dot.high)], style.colour, 1.1)
        style.mark(sheet, *place(dot.at, dot.value), radius)


def _remarks(sheet: Sheet, frame: _Frame, panel: Panel, upright: bool) -> None:
    """What a row or a level cannot show: values off the scale, and its dots' own remarks."""
    scale = frame.scale
    values: dict[int, list[float]] = defaultdict(list)
    said: dict[int, list[str]] = defaultdict(list)
    for _, at, start, end in _stacked(panel):
        values[at] += [start, end]
    for series in panel.series:
        for dot in series.dots:
            values[dot.at] += [dot.value] * (series.style.form != "bar" and isfinite(dot.value))
            said[dot.at] += [dot.remark] * bool(dot.remark)
    for at, own in values.items():
        if beyond := [value for value in own if not scale.holds(value)]:
            said[at].insert(0, f"off scale: {general(max(beyond, key=abs), 2)}")
        if said[at]:
            # It goes to the end of the scale that has more room.
            shares = [scale.share(value) for value in own if scale.holds(value)] or [1.0]
            far = min(shares) < 1 - max(shares)
            _remark(sheet, frame, at, ", ".join(dict.fromkeys(said[at])), far, upright)


def _remark(sheet: Sheet, frame: _Frame, at: int, text: str, far: bool, upright: bool) -> None:
    x, y = frame.place(at, frame.scale.high if far else frame.scale.low)
    room = abs(sum(frame.span))
    if upright:
        x -= max(min(8, frame.step[0] / 2 - 4), 0)
    else:
        backing = min(0.9 * length(text, 7), room)
        sheet.box(x - backing * far, y - 4.5, backing, 9, WHITE)
    anchor: Anchor = "end" if far else "start"
    sheet.text(x, y, text, anchor, room=room, size=7, colour=MUTED, upright=upright)
