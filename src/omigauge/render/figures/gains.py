"""The gain over the best single block: as rows, curves or maps, by the number of axes."""

from collections.abc import Iterable, Sequence
from math import isfinite, isqrt

from omigauge.analysis.estimates import ROUNDING
from omigauge.analysis.results import Results
from omigauge.render.basis import basis_note, qualified
from omigauge.render.document import Plot
from omigauge.render.drawing.charts import Dot, Panel, Series, curves, heading, legend, rows
from omigauge.render.drawing.maps import Axis, Tile, maps
from omigauge.render.drawing.sheet import WHITE, Sheet
from omigauge.render.drawing.styles import BLUE, ORACLE, VERMILION, Style, tint, verdict_style
from omigauge.render.figures.dots import MOST_STRATEGIES, REACH, dot, failures
from omigauge.render.figures.palette import strategy_styles
from omigauge.render.verdicts import MEANINGS, addition_groups
from omigauge.render.view import CELL, Row, View, grouped, left_out, spaced, view_of
from omigauge.render.wording import MOST_PLACES, fixed, interval_places, paragraph

MOST_LEVELS, MOST_MAPS, MOST_TILES = 20, 24, 1500
WORDY_ACROSS, WORDY_TILES = 5, 300
NEUTRAL = "#eceef0"


@Plot
def gain(results: Results, sheet: Sheet) -> str:
    view = view_of(results).as_given
    names = view.strategies[:MOST_STRATEGIES]
    quantity = f"gain in {view.metric} over the best single block"
    form = (_as_rows, _as_curves, _as_maps)[min(len(view.axes), 2)]
    cells, reading = form(view, sheet, names, quantity)
    return paragraph(
        f"The {quantity}. {reading}",
        basis_note(view),
        left_out(
            "verdicts",
            cells=(cells, len(view.cells)),
            strategies=(len(names), len(view.strategies)),
        ),
    )


@Plot
def additions(results: Results, sheet: Sheet) -> str:
    view = view_of(results).as_given
    if "additions" not in view.tables:
        return ""
    names = view.strategies[:MOST_STRATEGIES]
    groups = addition_groups(view, 12 * len(view.strategies))
    panels = [Panel(title, [_verdicts(view, own, names)]) for title, own in groups.items()]
    shown = [row for own in groups.values() for row in own if row["strategy"] in names]
    legend(sheet, _key(view, shown))
    rows(sheet, [[name] for name in names], panels, f"gain in {view.metric}", reach=REACH)
    return paragraph(
        f"The gain in {view.metric} from adding blocks to others, with 95% intervals.",
        left_out("additions", comparisons=(len(shown), len(view.tables["additions"]))),
    )


def _key(view: View, found: Iterable[Row], *, oracle: bool = True) -> dict[str, Style]:
    called = {row["verdict"] for row in found if isfinite(row["gain"])}
    key = {verdict: verdict_style(verdict) for verdict in MEANINGS if verdict in called}
    return key | ({qualified(view, "oracle"): ORACLE} if oracle and "oracle" in view.tables else {})


def _marked(view: View, at: int, row: Row) -> Dot:
    colour = strategy_styles(view)[row["strategy"]].colour
    return dot(at, row, "gain", verdict_style(row["verdict"], colour))


def _verdicts(view: View, found: Iterable[Row], names: Sequence[str]) -> Series:
    dots = [_marked(view, names.index(r["strategy"]), r) for r in found if r["strategy"] in names]
    return Series(Style(BLUE), dots)


def _as_rows(view: View, sheet: Sheet, names: list[str], quantity: str) -> tuple[int, str]:
    found = view.rows("verdicts", view.cells, strategy=names)
    oracle = Series(ORACLE, [Dot(i, row["oracle_gain"]) for i, row in enumerate(found)])
    legend(sheet, _key(view, found))
    names = [row["strategy"] for row in found]
    labels = [(row["strategy"], row["verdict"]) for row in found]
    rows(sheet, labels, [Panel("", [oracle, _verdicts(view, found, names)])], quantity, reach=REACH)
    return 1, "Lines are 95% intervals."


def _as_curves(view: View, sheet: Sheet, names: list[str], quantity: str) -> tuple[int, str]:
    cells = spaced(view.cells, 2 * MOST_LEVELS)
    found = view.rows("verdicts", cells, strategy=names)
    levels, styles = [", ".join(view.values(cell)) for cell in cells], strategy_styles(view)
    panels = []
    for name, own in grouped(found, "strategy").items():
        oracle = Series(ORACLE, [Dot(cells.index(r[CELL]), r["oracle_gain"]) for r in own])
        gains = Series(styles[name], [_marked(view, cells.index(r[CELL]), r) for r in own])
        panels.append(Panel(name, [oracle, gains], levels, ", ".join(view.columns)))
    legend(sheet, _key(view, found))
    curves(sheet, panels, quantity, reach=REACH)
    return len(cells), "Vertical lines are 95% intervals. Levels are evenly spaced."


def _as_maps(view: View, sheet: Sheet, names: list[str], quantity: str) -> tuple[int, str]:
    def levels(columns: Sequence[str]) -> list[tuple[str, ...]]:
        return list(dict.fromkeys(view.values(cell, columns) for cell in view.cells))

    across, up, *others = sorted(view.axes, key=lambda axis: -len(levels(axis)))
    rest = [column for column in view.columns if any(column in axis for axis in others)]
    slices = spaced(levels(rest), MOST_MAPS // (len(names) + 1))
    count = len(slices) * (len(names) + 1)
    side = min(isqrt(MOST_TILES // count), MOST_LEVELS)
    xs, ys = spaced(levels(across), side), spaced(levels(up), side)
    wordy = len(xs) <= WORDY_ACROSS and count * len(xs) * len(ys) <= WORDY_TILES
    places = {
        cell: (xs.index(x), ys.index(y))
        for cell in view.cells
        if (x := view.values(cell, across)) in xs
        and (y := view.values(cell, up)) in ys
        and view.values(cell, rest) in slices
    }
    found = view.rows("verdicts", places, strategy=names)
    sizes = [abs(row[column]) for row in found for column in ("gain", "oracle_gain")]
    top = max([size for size in sizes if size <= 1] + [2 * view.about.margin, 1e-3])

    heading(sheet, quantity + ", ± its 95% interval" * wordy)
    if not wordy:
        shades = {
            fixed(v, 3, signed=True): Style(_shade(v, top), form="bar")
            for v in (-top, top / 2, top)
        }
        legend(sheet, _key(view, found, oracle=False) | shades)
    for chosen in slices:
        own = [row for row in found if view.values(row[CELL], rest) == chosen]
        panels = {
            name: {places[row[CELL]]: _tile(view, row, top, wordy) for row in some}
            for name, some in grouped(own, "strategy").items()
        }
        panels[qualified(view, "the oracle")] = {
            places[row[CELL]]: Tile(_shade(value, top), [fixed(value, signed=True)] * wordy)
            for row in own
            for value in [row["oracle_gain"]]
        }
        if rest:
            heading(sheet, view.label(own[0][CELL], rest), bold=True)
        maps(sheet, panels, _axis(across, xs), _axis(up, ys))
    reading = (
        "Each tile gives the gain, the half-width of its 95% interval, and the verdict."
        if wordy
        else "Markers give the verdict, and a black corner a failure; verdicts.csv has intervals."
    )
    return len(places), f"{reading} Gains are blue and losses orange, darker when larger."


def _axis(columns: Sequence[str], levels: Sequence[Sequence[str]]) -> Axis:
    return Axis(", ".join(columns), [", ".join(values) for values in levels])


def _shade(value: float, top: float) -> str:
    if abs(value) < ROUNDING:
        return NEUTRAL
    return tint(BLUE if value > 0 else VERMILION, 0.14 + 0.46 * min(abs(value) / top, 1))


def _tile(view: View, row: Row, top: float, wordy: bool) -> Tile:
    value, verdict = row["gain"], row["verdict"]
    # Only a verdict earns a colour: one that rescales or is unclear must not look like a gain.
    plain = WHITE if verdict == "unclear" else NEUTRAL
    fill = _shade(value, top) if verdict in ("gains", "loses") else plain
    if not wordy:
        style = verdict_style(verdict) if isfinite(value) else None
        return Tile(fill, style=style, flagged=bool(row["failed"]))
    if not isfinite(value):
        return Tile(fill, ["–", failures(row) or "no score"])
    digits = interval_places(row["low"], row["high"], view.about.margin)
    # "0.03 ±0.03" would leave the reader to guess whether the interval holds 0.
    digits += (
        digits < MOST_PLACES
        and abs(value) > ROUNDING
        and fixed(abs(value), digits) == fixed(row["high"] - value, digits)
    )
    half = f"±{fixed(row['high'] - value, digits)}" * isfinite(row["high"])
    lines = [fixed(value, digits, signed=True), half, verdict, failures(row)]
    return Tile(fill, [line for line in lines if line])
