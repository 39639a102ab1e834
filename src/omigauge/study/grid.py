"""The grid: its axes, their crossing, and each level's place in the study."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from math import isnan, prod
from typing import Any

from omigauge.errors import InputError
from omigauge.study.limits import within_limit
from omigauge.study.names import check_names
from omigauge.validation import suggest

Level = float | str | bool
Place = tuple[str | int, ...]

# Text under these keys names something else, never an axis.
LITERAL_KEYS = {"strategies", "use", "command", "learner", "order", "factor"}


@dataclass(frozen=True)
class Axis:
    name: str
    levels: tuple[dict[str, Level], ...]  # each sets one or more names

    @property
    def columns(self) -> list[str]:
        return list(self.levels[0])


@dataclass(frozen=True)
class Grid:
    axes: tuple[Axis, ...]
    places: dict[Place, str]  # where the study uses a name

    @property
    def columns(self) -> list[str]:
        return [column for axis in self.axes for column in axis.columns]

    def points(self) -> Iterator[dict[str, Level]]:
        for levels in product(*(axis.levels for axis in self.axes)):
            yield {name: value for level in levels for name, value in level.items()}

    def fill(self, document: Any, point: Mapping[str, Level], at: Place = ()) -> Any:
        """The study with each name replaced by its level."""
        if isinstance(document, dict):
            return {key: self.fill(value, point, (*at, key)) for key, value in document.items()}
        if isinstance(document, list):
            return [self.fill(value, point, (*at, i)) for i, value in enumerate(document)]
        return point[self.places[at]] if at in self.places else document

    def moved(self, axis: Axis) -> list[Place]:
        """The places whose value changes along an axis."""
        varied = {c for c in axis.columns if len({level[c] for level in axis.levels}) > 1}
        return [place for place, name in self.places.items() if name in varied]

    def noisy_blocks(self, axis: Axis) -> list[str]:
        """The blocks whose measurement noise an axis moves."""
        return [str(place[1]) for place in self.moved(axis) if _is_noise(place)]


def read_grid(table: Any, document: dict[str, Any]) -> Grid:
    if not isinstance(table, dict):
        raise InputError("grid must be a table of axes, as in [grid] noise = [0.25, 1, 4]")
    axes = tuple(_axis(name, levels) for name, levels in table.items())
    within_limit("cells", prod(len(axis.levels) for axis in axes))
    columns = [column for axis in axes for column in axis.columns]
    blocks = document["blocks"] if isinstance(document.get("blocks"), dict) else {}
    check_names("axis", columns, "grid", taken=[f"snr_{block}" for block in blocks])
    if twice := next((c for c in columns if columns.count(c) > 1), None):
        raise InputError(f'grid: two axes set "{twice}"; keep it in one')
    texts = dict(_texts(document))
    grid = Grid(axes, {place: text for place, text in texts.items() if text in columns})
    for column in columns:
        if column not in grid.places.values():
            spelt = suggest(column, [text for text in texts.values() if text not in columns])
            hint = f" ({spelt})" if spelt.endswith("?") else ""
            raise InputError(
                f'grid.{column}: nothing uses this axis{hint}; write "{column}" in place of a '
                "number, or remove the axis"
            )
    for key in ("replicates", "margin"):
        if (key,) in grid.places:
            raise InputError(
                f"{key} holds for the whole study and cannot be an axis; give a number"
            )
    for axis in axes:
        _refuse_confounded(grid, axis, blocks)
    return grid


def _axis(name: str, levels: Any) -> Axis:
    if not isinstance(levels, list) or not levels:
        raise InputError(f"grid.{name} must be a list of levels, as in {name} = [0.25, 1, 4]")
    within_limit("cells", len(levels))
    tables = [level if isinstance(level, dict) else {name: level} for level in levels]
    seen = set()
    for i, table in enumerate(tables, start=1):
        if not table or table.keys() != tables[0].keys():
            raise InputError(f"grid.{name}[{i}] must set the same names as the first level")
        values = tuple(table[column] for column in tables[0])
        if not all(
            isinstance(v, str) or (isinstance(v, int | float) and not isnan(v)) for v in values
        ):
            raise InputError(f"grid.{name}[{i}] must hold only numbers, text, true or false")
        if values in seen:
            raise InputError(f"grid.{name}[{i}] repeats an earlier level; remove it")
        seen.add(values)
    return Axis(name, tuple({column: table[column] for column in tables[0]} for table in tables))


def _texts(node: Any, at: Place = ()) -> Iterator[tuple[Place, str]]:
    if isinstance(node, str):
        yield at, node
    elif isinstance(node, dict | list):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            names_a_thing = at[-1:] not in (("shares",), ("blocks",), ("factors",), ("strategy",))
            literal = key in LITERAL_KEYS or (key == "factors" and at[:1] == ("outcome",))
            if not (literal and names_a_thing):
                yield from _texts(value, (*at, key))


def _is_noise(place: Place) -> bool:
    return place[0] == "blocks" and place[2:] in (("noise",), ("snr",))


def _is_signal(place: Place) -> bool:
    if place[0] == "blocks":
        return place[2:] == ("signal",) or place[4:5] in (("shares",), ("loading",))
    return place == ("outcome", "noise") or (place[0] != "strategy" and place[-1] == "effect")


def spell(place: Place) -> str:
    return "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in place)[1:]


def _refuse_confounded(grid: Grid, axis: Axis, blocks: dict[str, Any]) -> None:
    moved = grid.moved(axis)
    signal = [place for place in moved if _is_signal(place)]
    why = "so the study could not show which of them mattered"
    if signal and (noise := [place for place in moved if _is_noise(place)]):
        raise InputError(
            f"grid.{axis.name} moves both the noise ({spell(noise[0])}) and the signal "
            f"({spell(signal[0])}), {why}; split it into two axes, one for each"
        )
    for place in signal:
        if place[0] == "blocks" and place[2:] == ("signal",) and "snr" in blocks[str(place[1])]:
            raise InputError(
                f"grid.{axis.name} moves the signal ({spell(place)}) and, since that block is "
                f"given by snr, its noise too, {why}; split it: give the block a noise in place "
                "of snr, with an axis of its own"
            )
