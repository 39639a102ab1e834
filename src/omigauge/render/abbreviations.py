"""Short forms of long names, where room is tight. Merely cut, two names could look the same."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, takewhile
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd

from omigauge.analysis.results import Results
from omigauge.render.wording import listed, shortened
from omigauge.validation import NAME

LONGEST, SHORT = 24, 16
NAME_COLUMNS = (
    "strategy block blocks baseline rides_on method added added_to fitted_by matched_with"
)

_known: WeakKeyDictionary[Results, tuple[Results, dict[str, str]] | None] = WeakKeyDictionary()


def abbreviated(results: Results) -> tuple[Results, dict[str, str]]:
    """The results under short names, and each long name's short form."""
    if results not in _known:
        short = short_forms(_names(results))
        _known[results] = (_renamed(results, short), short) if short else None
    return _known[results] or (results, {})


def key(short: Mapping[str, str], texts: Iterable[str]) -> str:
    """Spells out the short forms that these texts use."""
    drawn = "\n".join(texts)
    used = [f"{form} is {name}" for name, form in short.items() if form[:6] in drawn]
    return f"Names are shortened: {listed(used, 12, comma='; ')}." if used else ""


def short_forms(names: Iterable[str]) -> dict[str, str]:
    long = sorted({name for name in names if len(name) > LONGEST})
    forms: dict[str, str] = {}
    for i, name in enumerate(long):
        neighbours = long[max(i - 1, 0) : i] + long[i + 1 : i + 2]
        shared = max((_common_start(name, other) for other in neighbours), key=len, default="")
        # Keep the word at which it parts from the most similar name.
        start = len(re.sub(r"[^_-]{0,6}$", "", shared))
        form = f"{name[:5]}…{name[start : start + 10]}" if start > 5 else shortened(name, SHORT)
        forms[name] = f"{form}#{i + 1}" if form in forms.values() else form
    return forms


def _common_start(a: str, b: str) -> str:
    return "".join(x for x, _ in takewhile(lambda xy: xy[0] == xy[1], zip(a, b, strict=False)))


def _names(results: Results) -> list[str]:
    study, tables = results.about.study, results.tables
    fits = [
        tables[name]["strategy"].unique() for name in ("strategies", "curves") if name in tables
    ]
    written = [*results.about.grid, *study.get("blocks", ()), *study.get("factors", ())]
    return written + NAME.findall(" ".join(chain(*fits)))


def _renamed(results: Results, short: Mapping[str, str]) -> Results:
    def spelt(value: Any) -> Any:
        if isinstance(value, str):
            return NAME.sub(lambda name: short.get(name[0], name[0]), value)
        if isinstance(value, Mapping):
            return {spelt(name): spelt(own) for name, own in value.items()}
        return [*map(spelt, value)] if isinstance(value, list | tuple) else value

    def table(old: pd.DataFrame) -> pd.DataFrame:
        columns = {
            column: old[column].map({value: spelt(value) for value in old[column].unique()})
            for column in old.columns.intersection(NAME_COLUMNS.split())
        }
        return old.assign(**columns).rename(columns=short)

    about = results.about
    about = replace(about, axes=spelt(about.axes), study=spelt(about.study), data=spelt(about.data))
    return Results(about, {name: table(old) for name, old in results.tables.items()})
