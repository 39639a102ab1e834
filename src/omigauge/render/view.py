"""The tables of a result, read cell by cell."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from omigauge.analysis.results import About, Results
from omigauge.render.wording import level, metric_name

Row = dict[str, Any]
Item = TypeVar("Item")
CELL = "cell #"  # no axis can have this name
# With --stress, these tables tell of the data as given in their first cell only.
STRESSED = ("verdicts", "summary", "reliance", "additions")


class View:
    """Cells are known by their position in the grid."""

    def __init__(self, about: About, tables: dict[str, pd.DataFrame]) -> None:
        self.about, self.tables = about, tables
        self._numbered: dict[str, pd.DataFrame] = {}
        keys = dict.fromkeys(self._runs(tables["blocks" if "blocks" in tables else "verdicts"])[0])
        self._position = {key: i for i, key in enumerate(keys)}
        self.levels = [dict(zip(about.grid, map(level, key), strict=True)) for key in keys]
        self.cells = range(len(keys))
        self.columns = [c for c in about.grid if len({own[c] for own in self.levels}) > 1]
        # Only those that vary, each by its columns.
        self.axes = [
            varied
            for columns in about.axes.values()
            if (varied := [column for column in columns if column in self.columns])
        ]

    def _runs(self, table: pd.DataFrame) -> tuple[list[tuple[Any, ...]], list[int]]:
        """A cell's rows lie together: the levels of each run of rows, and where it starts."""
        labels = table[self.about.grid]
        changes = np.arange(len(table)) == 0
        for column in self.about.grid:
            values = labels[column].to_numpy()
            changes[1:] |= values[1:] != values[:-1]
        keys = labels[changes].to_numpy(dtype=object).tolist()
        return [*map(tuple, keys)], np.flatnonzero(changes).tolist()

    def table(self, name: str) -> pd.DataFrame:
        """With each row's cell in the column `CELL`."""
        if name not in self._numbered:
            table = self._numbered[name] = self.tables[name].copy(deep=False)
            keys, starts = self._runs(table)
            cells = np.array([self._position[key] for key in keys], dtype=int)
            table[CELL] = np.repeat(cells, np.diff([*starts, len(table)]).astype(int))
        return self._numbered[name]

    def rows(self, name: str, cells: Iterable[int], **among: Iterable[Any]) -> list[Row]:
        """The rows in these cells, whose named columns hold one of the given values."""
        if name not in self.tables:
            return []
        table = self.table(name)
        for column, values in {CELL: cells, **among}.items():
            table = table[table[column].isin(list(values))]
        return records(table)

    def values(self, cell: int, columns: Sequence[str] | None = None) -> tuple[str, ...]:
        return tuple(self.levels[cell][c] for c in (self.columns if columns is None else columns))

    def label(self, cell: int, columns: Sequence[str] | None = None) -> str:
        """As in "q = 0.4, r = 0.4"; empty without a grid."""
        shown = self.columns if columns is None else columns
        return ", ".join(f"{column} = {self.levels[cell][column]}" for column in shown)

    def at(self, cell: int) -> str:
        return f" at {self.label(cell)}" if self.columns else ""

    def named(self, role: str) -> list[str]:
        table = self.tables["strategies"]
        return list(table.loc[table["role"] == role, "strategy"])

    @cached_property
    def strategies(self) -> list[str]:
        return self.named("strategy")

    @cached_property
    def blocks(self) -> list[str]:
        if "blocks" in self.tables:
            present = set(self.tables["blocks"]["block"].unique())
            return [name for name in self.about.study["blocks"] if name in present]
        return str(self.tables["strategies"]["blocks"].iloc[0]).split("+")

    @cached_property
    def _by_cell(self) -> list[Row]:
        return records(
            self.table("oracle" if "oracle" in self.tables else "verdicts").drop_duplicates(CELL)
        )

    @cached_property
    def metrics(self) -> list[str]:
        """Each cell's, as `summary` and `oracle` name it."""

        def of(row: Row) -> str:
            found = (name for name in ("auc", "concordance") if pd.notna(row.get(name)))
            return str(next(found, row.get("metric", "r2"))).removesuffix("_exact")

        return [of(row) for row in self._by_cell]

    @cached_property
    def metric(self) -> str:
        """In words."""
        return metric_name(self.metrics)

    @property
    def no_skill(self) -> float:
        """The score of a fit that has learned nothing."""
        return 0.0 if "r2" in self.metrics else 0.5

    @cached_property
    def bases(self) -> list[str]:
        """What the oracle's figures stand for in each cell."""
        return [row.get("basis", "exact") for row in self._by_cell]

    @property
    def unit(self) -> str:
        return "split" if self.about.data else "replicate"

    @cached_property
    def as_given(self) -> "View":
        """Real data without the cells of the stress test. A study as it is."""
        if not (self.about.data and self.about.axes):
            return self
        given = {
            name: self.tables[name][self.table(name)[CELL] == 0]
            for name in STRESSED
            if name in self.tables
        }
        return View(replace(self.about, axes={}), self.tables | given)


_views: WeakKeyDictionary[Results, View] = WeakKeyDictionary()


def view_of(results: Results) -> View:
    """Made once, since every sentence and figure needs it."""
    if results not in _views:
        _views[results] = View(results.about, results.tables)
    return _views[results]


def records(table: pd.DataFrame) -> list[Row]:
    """As `to_dict("records")`, at a fraction of its cost."""
    names = list(table.columns)
    return [dict(zip(names, row, strict=True)) for row in table.to_numpy(dtype=object).tolist()]


def grouped(rows: Iterable[Row], *columns: str) -> dict[Any, list[Row]]:
    """By one column's value, or by a tuple of several."""
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        key = tuple(row[column] for column in columns)
        groups.setdefault(key if len(key) > 1 else key[0], []).append(row)
    return groups


def spaced(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many, evenly spread from the first to the last."""
    if len(items) <= most or most <= 1:
        return list(items[: max(most, 1)])
    return [items[round(i * (len(items) - 1) / (most - 1))] for i in range(most)]


def left_out(table: str, **parts: tuple[int, int]) -> str:
    """Says what a cap hid. Each part is the number shown and the number that there are."""
    cut = [f"{n:,} of {of:,} {what}" for what, (n, of) in parts.items() if n < of]
    return f"Showing {' and '.join(cut)}; {table}.csv has them all." if cut else ""
