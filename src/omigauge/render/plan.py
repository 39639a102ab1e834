"""The report of a plan."""

from collections.abc import Callable, Iterator
from math import inf

import pandas as pd

from omigauge.analysis.results import POWER, Results
from omigauge.render import findings, methods
from omigauge.render.basis import basis_note
from omigauge.render.document import Caution, Kind, Note, Section, Table
from omigauge.render.health import checks_and_failures, health
from omigauge.render.plan_figures import FIGURES, bounds, plan_view
from omigauge.render.view import CELL, Row, View, grouped, left_out, spaced
from omigauge.render.wording import MISSING, count, general, interval, listed, paragraph, share

TERMINAL_ROWS, PAGE_ROWS = 48, 300
MOST_BLOCKS = 4
Columns = dict[str, Callable[[Row], str]]  # each header, and how a row gives its text


def lead(results: Results) -> Iterator[str]:
    view = plan_view(results)
    yield from findings.partial(view)
    # A study lists the assay in question last.
    by_block = list(grouped(view.rows("plan", view.cells), "added").values())[::-1]
    for rows in by_block[:MOST_BLOCKS]:
        best = [min(own, key=_rank) for own in grouped(rows, CELL).values()]
        if len(best) > 1:
            yield _across_cells(view, best)
        else:
            yield _answer(best[0])
            yield from filter(None, [_details(view, best[0])])
    if len(by_block) > MOST_BLOCKS:
        yield f"plan.csv has the answers for {count(len(by_block) - MOST_BLOCKS, 'more block')}."
    if chosen := [column for column in view.about.grid if column not in view.columns]:
        yield f"All of this is at {view.label(0, chosen)}."
    if note := basis_note(view, marked=True):
        yield note
    yield from health(view)
    calibrated = view.tables["plan"]["oracle_gain_low"].notna().any()
    if view.tables["plan"]["misfit"].any():
        yield Caution(
            "The pilot's classes are as far apart as the model can put them, or further. These "
            "gains may be overstated, so no block is said to pay: check them by running "
            "omigauge compare on the pilot."
        )
    if calibrated and view.about.replicates < 20:
        yield Caution("A 90% range needs 20 replicates or more; with fewer it is too narrow.")
    yield Note(
        f"A block pays when the expected gain in {view.metric} from it is above "
        f"{general(view.about.margin)} across the whole interval. Sizes are training samples, "
        "but a chance is that of omigauge compare showing the gain on so many samples in all. "
        + (
            "Intervals hold the middle 90% of the pilot's resamples, and the Monte Carlo error."
            if calibrated
            else "Intervals hold the Monte Carlo error only: the study is taken as true."
        )
    )


def _rank(row: Row) -> tuple[float, ...]:
    """The strategy that pays soonest comes first."""
    sizes = (row[name] for name in ("break_even_high", "break_even", "break_even_low"))
    return *(inf if pd.isna(n) else n for n in sizes), inf if pd.isna(row["gain"]) else -row["gain"]


def _adding(row: Row) -> str:
    return f"Adding {row['added']} to {listed(row['added_to'].split('+'))}"


def _from(row: Row) -> str:
    size = f"{row['break_even']:,} samples"
    if not row["answer"].removeprefix("perhaps ").startswith("by"):
        return f"from about {size}"
    sure = row["pays"] and row["break_even_high"] == row["break_even"]
    return f"{'already at' if sure else 'from about'} {size}, the fewest tried"


def _span(row: Row) -> str:
    if pd.isna(low := row["break_even_low"]):
        return MISSING
    if pd.isna(high := row["break_even_high"]):
        return f"{low:,} to over {row['largest_n']:,}"
    return f"{low:,}" + f" to {high:,}" * bool(high > low)


def _answer(row: Row) -> str:
    adding = _adding(row)
    if row["answer"] == "unknown":
        return f"{adding} cannot be judged: no comparison has scores."
    if pd.isna(row["break_even"]):
        doubt = "" if pd.isna(row["break_even_low"]) else ", though that cannot be ruled out"
        return f"{adding} is not expected to pay, or {row['answer']} samples{doubt}."
    span = "" if _rank(row)[0] == _rank(row)[2] else f" (interval {_span(row)})"
    if row["pays"]:
        return f"{adding} pays {_from(row)}{span}, with {row['strategy']}."
    return f"{adding} is not shown to pay: with {row['strategy']} it may do so {_from(row)}{span}."


def _details(view: View, row: Row) -> str:
    if pd.isna(row["gain"]):
        return ""
    gain, ends = interval(row["gain"], *bounds(row), signed=True)
    curve = view.rows("gains", [row[CELL]], strategy=[row["strategy"]], added=[row["added"]])
    sentences = [
        f"At {row['planned_n']:,} samples the gain in {view.metric} is {gain} ({ends}) with "
        f"{row['strategy']}, where the oracle gains {findings.oracle_gain(view, row)}."
    ]
    if pd.isna(row["break_even"]):
        if any(own["gain"] > view.about.margin for own in curve):
            sentences.append(
                "The block holds nothing new, so a gain in the fits comes from the fitting alone, "
                "and does not count."
            )
    else:
        if curve[-1]["gain"] <= view.about.margin:
            sentences.append(f"By {row['largest_n']:,} samples it is no longer above the margin.")
        if pd.notna(row["chance"]):
            sentences.append(
                f"The chance that one study of {row['planned_n']:,} samples shows the gain is "
                f"{_chance(row)}; {_power(row)}."
            )
    if pd.notna(row["noise_limit"]):
        sentences.append(
            f"The block's noise is {general(row['noise_now'])}; the gain at {row['planned_n']:,} "
            f"samples falls to the margin at a noise of {_noise_limit(row)}."
        )
    return paragraph(*sentences)


def _power(row: Row) -> str:
    if pd.isna(row["powered_n"]):
        return f"it is still under 80% at {row['largest_n']:,} samples"
    return f"it reaches 80% by {row['powered_n']:,} samples"


def _noise_limit(row: Row) -> str:
    limit = general(row["noise_limit"], 2)
    low = row["noise_now"] if pd.isna(row["noise_limit_low"]) else row["noise_limit_low"]
    sooner = row["noise_limit"] > low and general(low, 2) != limit
    return (
        "over " * bool(row["outlasts"])
        + limit
        + f" (perhaps only {general(low, 2)})" * bool(sooner)
    )


def _across_cells(view: View, best: list[Row]) -> str:
    cells = count(len(best), "cell")
    paying = sorted((row for row in best if row["pays"]), key=lambda row: row["break_even"])
    if not paying:
        return f"{_adding(best[0])} is not shown to pay in any of the {cells}, at the sizes tried."
    soonest, latest = paying[0], paying[-1]
    opening = f"{_adding(soonest)} pays in {share(len(paying), len(best), 'cell')}"
    if len(paying) > 1 and len({_from(row) for row in paying}) == 1:
        names = list(dict.fromkeys(row["strategy"] for row in paying))
        which = listed(names, word="or") + ", depending on the cell" * (len(names) > 1)
        return f"{opening}, {_from(soonest)}, with {which}."
    first, last = (
        f"{view.at(row[CELL])} ({_from(row)}, with {row['strategy']})" for row in (soonest, latest)
    )
    return f"{opening}:{first}." if soonest is latest else f"{opening}: first{first}, last{last}."


def _percent(chance: float) -> str:
    """To the nearest 5: the chance is an approximation."""
    if pd.isna(chance):
        return MISSING
    if not 0.05 <= chance <= 0.95:
        return "under 5%" if chance < 0.05 else "over 95%"
    # The same sentence says where the chance reaches 80%, so it must not be rounded up to that.
    return "nearly 80%" if POWER - 0.025 <= chance < POWER else f"{5 * round(20 * chance)}%"


def _chance(row: Row) -> str:
    ends = _percent(row["chance_low"]), _percent(row["chance_high"])
    return _percent(row["chance"]) + (f" ({ends[0]} to {ends[1]})" if ends[0] != ends[1] else "")


def _size(size: int) -> str:
    return MISSING if pd.isna(size) else f"{size:,}"


def _table(
    view: View, name: str, caption: str, most: int, columns: Columns, note: str = ""
) -> Table:
    """Rows under a heading for each cell and addition."""
    found = view.rows(name, view.cells)
    groups = list(grouped(found, CELL, "added").values())
    shown = spaced(groups, most // len(groups[0]))
    rows: list[list[str] | str] = []
    for own in shown:
        rows.append(f"{_adding(own[0])}{view.at(own[0][CELL])}")
        rows += [[row["strategy"], *(text(row) for text in columns.values())] for row in own]
    header = ["strategy", *columns]
    numeric = [name for name in columns if name not in ("pays", "against")]
    note = paragraph(note, left_out(name, rows=(sum(map(len, shown)), len(found))))
    return Table(caption, header, rows, numeric, note)


def plan_table(view: View, most: int) -> Table:
    columns: Columns = {
        "pays": lambda row: row["answer"],
        "interval": _span,
        "80% chance by": lambda row: _size(row["powered_n"]),
        "oracle gain": lambda row: findings.oracle_gain(view, row),
    }
    note = paragraph(
        "Perhaps: the expected gain passes the margin, but the block is not shown to pay."
        * bool(view.tables["plan"]["answer"].str.startswith("perhaps").any()),
        "A dash: not shown at the sizes tried."
        * bool(view.tables["plan"]["powered_n"].isna().any()),
    )
    return _table(view, "plan", "The sample size from which a block pays", most, columns, note)


def _gain_table(view: View) -> Table:
    columns: Columns = {
        "against": lambda row: row["baseline"],
        "samples": lambda row: _size(row["planned_n"]),
        "gain": lambda row: interval(row["gain"], *bounds(row), signed=True)[0],
        "interval": lambda row: interval(row["gain"], *bounds(row))[1],
        "chance": _chance,
        "failed": lambda row: _size(row["failed"]),
    }
    return _table(view, "gains", f"The gain in {view.metric} at each size", PAGE_ROWS, columns)


def _noise_table(view: View) -> Table:
    columns: Columns = {
        "samples": lambda row: _size(row["planned_n"]),
        "noise now": lambda row: general(row["noise_now"]),
        "limit": _noise_limit,
        "oracle's limit": lambda row: general(row["oracle_noise_limit"], 2),
    }
    caption = "The added block's noise at which its gain falls to the margin"
    note = "A dash: no gain is shown at that size." * bool(
        view.tables["plan"]["noise_limit"].isna().any()
    )
    return _table(view, "plan", caption, PAGE_ROWS, columns, note)


def sections(results: Results) -> Iterator[Section]:
    view = plan_view(results)
    gain_by_size, learning_curves, tolerance = FIGURES
    yield Section("Answer", [gain_by_size, plan_table(view, PAGE_ROWS)])
    yield Section("Learning curves", [learning_curves])
    meaning = (
        "A real gain is often too small for one study to show. The table gives the chance that "
        "omigauge compare, on one data set of each size, says that the block gains."
    )
    yield Section("One real study", [meaning, _gain_table(view)])
    yield Section("Noise", [tolerance, _noise_table(view)])
    yield Section("Failed fits", checks_and_failures(view))
    method = (
        f"We simulated {count(view.about.replicates, 'replicate')} of nested training sets, with "
        "the same held-out subjects at every size. The gain from a block is the mean paired "
        f"difference in {view.metric} between a strategy on all blocks and the best of its "
        "baselines without that block: the strategy given the other blocks, its learner on each, "
        "and the training mean. Between sizes, gains are interpolated linearly in 1/n."
    )
    yield Section("Methods", [method, *methods.reproduction(view)])


KIND = Kind(
    "From what sample size does another block pay?",
    lead,
    lambda results: [plan_table(plan_view(results), TERMINAL_ROWS)],
    sections,
    FIGURES,
)
