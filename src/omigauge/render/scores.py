"""Each strategy's score, beside those of the single blocks."""

from collections.abc import Sequence

from omigauge.render.document import Table
from omigauge.render.view import CELL, Row, View, grouped, left_out, spaced
from omigauge.render.wording import aligned, fixed, paragraph, places

MOST_STRATEGIES, MOST_LEARNERS = 20, 8


def contenders(view: View) -> list[str]:
    """The strategies, then the learners on one block: of many, the most frequent baselines."""
    learners = view.named("learner")
    times = view.tables["verdicts"]["baseline"].value_counts()
    kept = sorted(learners, key=lambda name: -times.get(name, 0))[:MOST_LEARNERS]
    return [*view.strategies[:MOST_STRATEGIES], *(name for name in learners if name in kept)]


def scores(view: View, cells: Sequence[int], names: Sequence[str]) -> tuple[list[Row], str]:
    """A row for each cell and name, and how they were scored: all exactly, or all held out."""
    rows = view.rows("summary", cells, strategy=names, metric=["r2_exact", *view.metrics])
    held_out = [row for row in rows if row["metric"] == view.metrics[row[CELL]]]
    exact = {(r[CELL], r["strategy"]): r for r in rows if r["metric"] == "r2_exact"}
    if exact and all((r[CELL], r["strategy"]) in exact for r in held_out if r["replicates"]):
        return [exact.get((row[CELL], row["strategy"]), row) for row in held_out], "exact"
    return held_out, "held-out"


def hidden_scores(view: View, cells: Sequence[int], names: Sequence[str]) -> str:
    every = len(view.strategies) + len(view.named("learner"))
    return left_out("summary", cells=(len(cells), len(view.cells)), fits=(len(names), every))


def score_table(view: View, most: int) -> Table:
    names = contenders(view)
    cells = spaced(view.cells, most // len(names))
    found, how = scores(view, cells, names)
    numbers = [
        aligned([fixed(row[column], places(row["mcse"])) for row in found])
        for column in ("mean", "mcse", "sd")
    ]
    lines = zip(*numbers, strict=True)
    rows: list[Sequence[str] | str] = []
    for cell, own in grouped(found, CELL).items():
        rows += [view.label(cell)] * bool(view.columns)
        rows += [
            [row["strategy"], *next(lines), f"{row['replicates']:,}", f"{row['failed']:,}"]
            for row in own
        ]
    error = "SE" if view.about.data else "MCSE"
    header = ["strategy", "mean", error, "SD", f"{view.unit}s", "failed"]
    note = paragraph(
        "Means are rounded to their standard error.", hidden_scores(view, cells, names)
    )
    return Table(f"Mean {how} {view.metric}", header, rows, header[1:], note)
