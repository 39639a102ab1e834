"""Verdicts as tables."""

from collections.abc import Sequence

import pandas as pd

from omigauge.render.basis import basis_note
from omigauge.render.document import Table
from omigauge.render.findings import lacking, needed, oracle_gain, rounded
from omigauge.render.view import CELL, Row, View, grouped, left_out, records
from omigauge.render.wording import MISSING, aligned, paragraph

MEANINGS = {
    "gains": "the interval is above 0 against every baseline",
    "ties": "it lies inside the margin",
    "rescales": "the rule helped, and the other blocks did not",
    "loses": "it is below 0",
    "unclear": "none of these yet",
}
KEY = paragraph(*(f"{verdict}: {meaning}." for verdict, meaning in MEANINGS.items()))
NUMERIC = ("gain", "95% interval", "oracle", "failed")
MOST_STRATEGIES = 40


def verdict_table(view: View, cells: Sequence[int], caption: str = "") -> Table:
    rows = view.rows("verdicts", cells, strategy=view.strategies[:MOST_STRATEGIES])
    groups = {view.label(cell): own for cell, own in grouped(rows, CELL).items()}
    hidden = left_out("verdicts", comparisons=(len(rows), len(view.tables["verdicts"])))
    caption = caption or f"Gain in {view.metric} over the best single block"
    return _table(view, caption, groups, paragraph(basis_note(view, marked=True), hidden))


def addition_groups(view: View, most: int) -> dict[str, list[Row]]:
    """The comparisons by what was added to what, with those over the clinical block first."""
    clinical = view.about.data["clinical"]
    groups = grouped(view.rows("additions", [0]), "added", "added_to")
    order = sorted(groups, key=lambda sides: sides[1] != clinical)

    def title(added: str, to: str) -> str:
        whole = len(f"{added}+{to}".split("+")) == len(view.blocks)
        added = "all the others" if added.count("+") > 1 else added
        return f"{added} added to {'the others' if whole and to.count('+') > 1 else to}"

    kept = order[: max(1, most // len(view.strategies))]
    return {title(*sides): groups[sides] for sides in kept}


def addition_table(view: View, most: int) -> Table:
    groups = addition_groups(view, most)
    shown = sum(map(len, groups.values())), len(view.tables["additions"])
    caption = f"Gain in {view.metric} from adding a block"
    return _table(view, caption, groups, left_out("additions", comparisons=shown), baseline=False)


def _table(
    view: View, caption: str, groups: dict[str, list[Row]], note: str, *, baseline: bool = True
) -> Table:
    found = [row for own in groups.values() for row in own]
    intervals = [rounded(view, row) for row in found]
    settle = f"{lacking(view)} needed"
    columns = {
        "strategy": [row["strategy"] for row in found],
        "verdict": [row["verdict"] for row in found],
        "gain": aligned([gain for gain, _ in intervals]),
        "95% interval": [ends for _, ends in intervals],
        "baseline": [row["baseline"] * baseline for row in found],
        "oracle": aligned([oracle_gain(view, row) * ("oracle" in view.tables) for row in found]),
        "rides on": [row.get("rides_on", "") for row in found],
        "failed": [f"{row['failed']:,}" * bool(row["failed"]) for row in found],
        settle: [needed(row[f"{lacking(view)}_needed"]) for row in found],
    }
    # A column with nothing to say would only take room from the names.
    columns = {name: cells for name, cells in columns.items() if any(cells)}
    lines = zip(*columns.values(), strict=True)
    rows: list[Sequence[str] | str] = []
    for title, own in groups.items():
        rows += [title] * bool(title) + [next(lines) for _ in own]
    keys = {
        "oracle": "Oracle: the gain with unlimited training data, which a fitted gain can pass.",
        "rides on": "Rides on: the only block that the strategy relies on by more than the margin, "
        "if that reliance has an interval above 0.",
        settle: "Needed: the total that would settle the verdict, if the estimates hold.",
    }
    limited = any(row["verdict"] == "unclear" and row["limited_by"] for row in found)
    said = [text for name, text in keys.items() if name in columns]
    said += [
        "An unclear verdict with an interval above 0 has yet to beat another baseline."
    ] * limited
    return Table(caption, list(columns), rows, [*NUMERIC, settle], paragraph(*said, note))


def tally_table(view: View) -> Table:
    """A line for each strategy, however large the grid."""
    verdicts = view.tables["verdicts"]
    counts = pd.crosstab(verdicts["strategy"], verdicts["verdict"])
    counts = counts.reindex(columns=list(MEANINGS), fill_value=0)
    by_strategy = verdicts.groupby("strategy")

    def line(name: str) -> list[str]:
        own = by_strategy.get_group(name)
        ends = (
            records(own.dropna(subset="gain").sort_values("gain").iloc[[0, -1]])
            if own["gain"].notna().any()
            else []
        )
        gains = [rounded(view, row)[0] for row in ends]
        tallies = [f"{n:,}" for n in (*counts.loc[name], own["failed"].sum())]
        return [name, *tallies, *(gains or [MISSING] * 2)]

    shown = view.strategies[:MOST_STRATEGIES]
    header = ["strategy", *MEANINGS, "failed", "lowest", "highest"]
    note = paragraph(
        f"Failed counts {view.unit}s. verdicts.csv has every cell's verdict and interval.",
        left_out("verdicts", strategies=(len(shown), len(view.strategies))),
    )
    caption = f"Verdicts in {len(view.cells):,} cells, and the range of estimates in {view.metric}"
    return Table(caption, header, [line(name) for name in shown], header[1:], note)
