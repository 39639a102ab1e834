"""A table as LaTeX, for the booktabs package."""

from math import isfinite
from typing import Any

import pandas as pd

from omigauge.analysis.results import Results
from omigauge.errors import InputError
from omigauge.render.basis import MARKS, NAMES
from omigauge.render.tex import escaped
from omigauge.render.view import Row, records
from omigauge.render.wording import (
    MISSING,
    fixed,
    general,
    interval_places,
    level,
    places,
    shortened,
)

PAGE_ROWS = 40  # a longer table needs the longtable package
# A cell of more characters is wrapped, and then cut: TeX cannot break a page within one.
LONGEST_LINE, LONGEST_CELL = 50, 600
ESTIMATES = {"mean", "mcse", "sd", "gain", "low", "high"}
# The columns of a wide table that fit a page, beside the grid's.
VERDICT = "strategy added added_to baseline gain low high verdict failed"
PRINTED = {
    "verdicts": f"{VERDICT} oracle_gain",
    "additions": VERDICT,
    "plan": "strategy added added_to answer break_even_low break_even_high powered_n failed",
}


def latex(results: Results, name: str) -> str:
    if name not in results.tables:
        raise InputError(f'there is no table "{name}"; choose from {", ".join(results.tables)}')
    table, grid = results.tables[name], results.about.grid
    # As the oracle's gain on real data: a column that is empty throughout only takes room.
    kept = [c for c in table if not len(table) or (table[c].notna() & table[c].ne("")).any()]
    if name in PRINTED:
        kept = [c for c in kept if c in (*grid, *PRINTED[name].split())]
        kept = [c for c in kept if c != "failed" or table[c].any()]
    margin = results.about.margin
    rows = [
        [level(row[c]) if c in grid else _cell(row, c, margin) for c in kept]
        for row in records(table)
    ]
    wraps = [any(len(row[i]) > LONGEST_LINE for row in rows) for i in range(len(kept))]
    alignment = "".join(
        "p{7cm}" if wrap else "r" if pd.api.types.is_numeric_dtype(table[c]) else "l"
        for c, wrap in zip(kept, wraps, strict=True)
    )
    body = [*map(_line, rows)]
    # Counted in commands, wrapped text is overrated; a table too tall for its page loses rows.
    lines = sum(1 + any(wraps) * len(line) // LONGEST_LINE for line in body)
    bases = set(table["basis"]) if "oracle_gain" in kept and len(table) else set()
    notes = [f"{MARKS[basis]} Oracle: {text}" for basis, text in NAMES.items() if basis in bases]
    notes += ["From a partial run"] * bool(results.about.missing)
    long = lines > PAGE_ROWS
    environment = "longtable" if long else "tabular"
    return "\n".join(
        [
            rf"% \usepackage{{booktabs{',longtable' * long}}}",
            rf"\begin{{{environment}}}{{{alignment}}}",
            r"\toprule",
            _line([c if c in grid else c.replace("_", " ") for c in map(str, kept)]),
            r"\midrule" + r"\endhead" * long,
            *body,
            r"\bottomrule",
            *(_across(len(kept), note) for note in notes),
            rf"\end{{{environment}}}",
        ]
    )


def _across(columns: int, note: str) -> str:
    return rf"\multicolumn{{{columns}}}{{l}}{{{escaped(note)}}}\tabularnewline"


def _line(cells: list[str]) -> str:
    return " & ".join(escaped(shortened(cell, LONGEST_CELL)) for cell in cells) + r" \\"


def _cell(row: Row, column: str, margin: float) -> str:
    value: Any = row[column]
    if pd.isna(value):
        return MISSING
    if not isinstance(value, float):
        return level(value)
    if column in ESTIMATES and isfinite(row.get("low", float("nan"))):
        return fixed(value, interval_places(row["low"], row["high"], margin))
    if column in ESTIMATES and "mcse" in row:
        return fixed(value, places(row["mcse"]))
    return fixed(value) + MARKS[row["basis"]] if column == "oracle_gain" else general(value, 4)
