"""What the figures share in turning a table's rows into a chart."""

from collections.abc import Sequence
from dataclasses import replace
from math import nan

from omigauge.render.drawing.charts import Dot
from omigauge.render.drawing.styles import Style
from omigauge.render.view import Row, View

MOST_STRATEGIES = 20  # where each has a row or a panel
MOST_SERIES = 7  # where only colour and marker tell them apart
MOST_ROWS = 24
# A fit that blows up would flatten all the others; a score beyond this is written, not drawn.
REACH = 2.0


def dot(at: int, row: Row, column: str = "mean", style: Style | None = None) -> Dot:
    """With the row's interval, and its count of failed fits."""
    low, high = row.get("low", nan), row.get("high", nan)
    return Dot(at, row[column], low, high, style=style, remark=failures(row))


def named_dot(at: int, row: Row, column: str = "mean") -> Dot:
    """Among other strategies' dots, where a count of failures must say whose it is."""
    remark = f"{row['strategy']}: {failures(row)}" * bool(row["failed"])
    return replace(dot(at, row, column), remark=remark)


def failures(row: Row) -> str:
    return f"{row['failed']:,} failed" if row.get("failed") else ""


def cell_labels(view: View, cells: Sequence[int]) -> list[tuple[str, ...]]:
    return [view.values(cell) for cell in cells]
