"""A table as LaTeX, for the booktabs package."""

from math import isfinite
from typing import Any

import pandas as pd

from omigauge.analysis.results import Results
from omigauge.errors import InputError
from omigauge.render.view import Row, records
from omigauge.render.wording import (
    MISSING,
    fixed,
    general,
    interval_places,
    level,
    places,
    printable,
)

PAGE_ROWS = 45  # a longer table needs the longtable package
ESTIMATES = {"mean", "mcse", "sd", "gain", "low", "high"}
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or `\\` would take it as an option
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "–": "--",
        "∞": r"$\infty$",
        "η": r"$\eta$",
        "ε": r"$\varepsilon$",
        "λ": r"$\lambda$",
        "×": r"$\times$",
        "²": "$^2$",
        "…": r"\ldots{}",
        "\ufffd": "?",
    }
)


def latex(results: Results, name: str) -> str:
    if name not in results.tables:
        raise InputError(f'there is no table "{name}"; choose from {", ".join(results.tables)}')
    table, grid = results.tables[name], results.about.grid
    # As the oracle's gain on real data: a column that is empty throughout only takes room.
    kept = [c for c in table if not len(table) or (table[c].notna() & table[c].ne("")).any()]
    alignment = "".join("r" if pd.api.types.is_numeric_dtype(table[c]) else "l" for c in kept)
    long = len(table) > PAGE_ROWS
    environment = "longtable" if long else "tabular"
    body = [
        _line([level(row[c]) if c in grid else _cell(row, c) for c in kept])
        for row in records(table[kept])
    ]
    return "\n".join(
        [
            rf"% \usepackage{{booktabs{',longtable' * long}}}",
            rf"\begin{{{environment}}}{{{alignment}}}",
            r"\toprule",
            _line([str(column) for column in kept]),
            r"\midrule" + r"\endhead" * long,
            *body,
            r"\bottomrule",
            rf"\end{{{environment}}}",
        ]
    )


def _line(cells: list[str]) -> str:
    texts = (" ".join(printable(cell).split()).translate(ESCAPES) for cell in cells)
    return " & ".join(texts) + r" \\"


def _cell(row: Row, column: str) -> str:
    value: Any = row[column]
    if pd.isna(value):
        return MISSING
    if not isinstance(value, float):
        return level(value)
    if column in ESTIMATES and isfinite(row.get("low", float("nan"))):
        return fixed(value, interval_places(row["low"], row["high"]))
    if column in ESTIMATES and "mcse" in row:
        return fixed(value, places(row["mcse"]))
    return fixed(value) if column == "oracle_gain" else general(value, 4)
