"""The answer in sentences. Every figure is a table's entry, or a count of its rows."""

from collections.abc import Iterator

import pandas as pd

from omigauge.render.basis import MARKS, basis_note, qualified
from omigauge.render.document import Caution, Note
from omigauge.render.view import CELL, Row, View, records
from omigauge.render.wording import METRICS, count, fixed, interval, listed, paragraph, share

# With no gain anywhere, up to this share of comparisons may still be called one.
FALSE_GAINS = 0.05
NEVER = 10**6
QUESTION = "Does integration beat the best single block?"
NOT_CAUSE = "What a strategy relies on describes prediction, not biological cause."


def partial(view: View) -> Iterator[str]:
    about = view.about
    if about.missing:
        yield Caution(
            f"This run is partial: {about.missing:,} of its {about.fits:,} fits are missing, so "
            "what follows may change. Run the same command again to finish it."
        )


def answer(view: View) -> Iterator[str]:
    verdicts = view.table("verdicts")
    gains = verdicts[verdicts["verdict"] == "gains"]
    if len(gains):
        yield _some_gain(view, verdicts, gains)
        yield from _by_chance(verdicts, gains)
        yield paragraph(_largest(view, gains), _most_often(view, gains), _where(view, gains))
        yield from _other_learner(view, gains)
        yield from _by_choosing(view, gains)
    else:
        yield _no_gain(view, verdicts)
        if allowed := _allowed(view, verdicts):
            yield allowed
    yield from filter(None, (say(view, verdicts) for say in (_losses, _rescaled, _unclear)))
    if note := basis_note(view, marked=True):
        yield note


def small_print(view: View) -> Note:
    return Note(
        "A strategy is compared with its own learner on the best single block. Intervals are 95%, "
        "per comparison, and not adjusted for multiplicity. "
        f"The margin, the least gain that matters, is {view.about.margin:g}."
    )


def rounded(view: View, row: Row) -> tuple[str, str]:
    """A verdict's gain and interval, the same in every sentence and table."""
    return interval(row["gain"], row["low"], row["high"], view.about.margin, signed=True)


def gain_in_words(view: View, row: Row) -> str:
    gain, ends = rounded(view, row)
    return f"{gain} in {METRICS[row['metric']]} (95% interval {ends})"


def oracle_gain(view: View, row: Row) -> str:
    return fixed(row["oracle_gain"]) + MARKS[view.bases[row[CELL]]]


def lacking(view: View) -> str:
    """What an unclear verdict needs more of."""
    return "samples" if view.about.data else "replicates"


def needed(number: int) -> str:
    return "" if pd.isna(number) else f"{number:,}" if number <= NEVER else f"over {NEVER:,}"


def _names(rows: pd.DataFrame) -> str:
    return listed(list(rows["strategy"].unique()))


def _cells(view: View, number: int) -> str:
    return share(number, len(view.cells), "cell")


def _extreme(rows: pd.DataFrame, column: str, *, largest: bool = True) -> Row:
    return records(rows.loc[[rows[column].idxmax() if largest else rows[column].idxmin()]])[0]


def _some_gain(view: View, verdicts: pd.DataFrame, gains: pd.DataFrame) -> str:
    cells = gains[CELL].nunique()
    claim = "Integration beats the best single block"
    if len(view.cells) == 1:
        some = f" ({len(gains)} of {len(verdicts)} strategies)" if len(verdicts) > 1 else ""
        return f"{claim}, with {_names(gains)}{some}."
    tried = verdicts[CELL].isin(gains[CELL]).sum()
    caveat = ", though not with every strategy" if len(gains) < tried else ""
    return f"{claim} in {_cells(view, cells)}{caveat}."


def _no_gain(view: View, verdicts: pd.DataFrame) -> str:
    unclear = (verdicts["verdict"] == "unclear").sum()
    where = " in any cell" * (len(view.cells) > 1)
    if verdicts["low"].isna().all():
        return f"There is no verdict: no comparison has scores from two or more {view.unit}s."
    if unclear == len(verdicts):
        subject = "These data" if view.about.data else "This run"
        return f"{subject} cannot tell whether integration beats the best single block."
    if unclear:
        return (
            f"No strategy is shown to gain from integration{where}, but {unclear:,} of "
            f"{len(verdicts):,} comparisons {'is' if unclear == 1 else 'are'} unclear."
        )
    return f"No strategy that was tried gains from integration{where}."


def _largest(view: View, gains: pd.DataFrame) -> str:
    row = _extreme(gains, "gain")
    oracle = (
        f", where the oracle gains {oracle_gain(view, row)}" if pd.notna(row["oracle_gain"]) else ""
    )
    failed = f" It leaves out {count(row['failed'], f'failed {view.unit}')}." * bool(row["failed"])
    return (
        f"The {'largest ' * (len(gains) > 1)}gain is {gain_in_words(view, row)}, by "
        f"{row['strategy']} over {row['baseline']}{view.at(row[CELL])}{oracle}.{failed}"
    )


def _most_often(view: View, gains: pd.DataFrame) -> str:
    if len(view.cells) == 1 or len(view.strategies) == 1 or len(gains) == 1:
        return ""
    times = gains["strategy"].value_counts()
    best = [name for name in view.strategies if times.get(name) == times.max()]
    if best == view.strategies:
        return ""
    return f"Gaining most often, in {_cells(view, times.max())}: {listed(best)}."


def _where(view: View, gains: pd.DataFrame) -> str:
    """By the shorter list, if either is short."""
    gaining = set(gains[CELL])
    without = [cell for cell in view.cells if cell not in gaining]
    for cells, words in ((without, "No gain is shown"), (sorted(gaining), "Gains are shown only")):
        if without and len(cells) <= 4 and len(cells) == min(len(without), len(gaining)):
            return f"{words} {listed([view.at(cell).strip() for cell in cells], comma='; ')}."
    return ""


def _by_chance(verdicts: pd.DataFrame, gains: pd.DataFrame) -> Iterator[str]:
    if len(gains) <= FALSE_GAINS * len(verdicts):
        yield Caution(
            f"Only {len(gains):,} of {len(verdicts):,} comparisons show a gain. Chance alone "
            "could give as many, so trust only one whose interval lies well above 0."
        )


def _other_learner(view: View, gains: pd.DataFrame) -> Iterator[str]:
    """A matched gain says nothing of a single block under another learner."""
    summary = view.table("summary")
    scores = summary[summary["metric"] == summary[CELL].map(dict(enumerate(view.metrics)))]
    others = scores[scores["strategy"].isin(view.named("learner"))].dropna(subset="mean")
    best = others.sort_values("mean").drop_duplicates(CELL, keep="last").sort_values(CELL)
    gaining = scores.merge(gains[[CELL, "strategy"]]).groupby(CELL)["mean"].max()
    best = best[best["mean"] > best[CELL].map(gaining)]
    learner = view.tables["strategies"].set_index("strategy")["method"]
    # Under the same learner the paired verdict stands, whatever a noisier mean says.
    matched = set(zip(gains[CELL], gains["baseline"].map(learner), strict=True))
    ahead = [row for row in records(best) if (row[CELL], learner[row["strategy"]]) not in matched]
    if ahead:
        where = f"In {_cells(view, len(ahead))}, a" if len(view.cells) > 1 else "A"
        names = listed(list(dict.fromkeys(row["strategy"] for row in ahead)))
        yield Caution(
            f"{where} single block under another learner ({names}) has a higher mean score than "
            "every strategy that gains."
        )


def _by_choosing(view: View, gains: pd.DataFrame) -> Iterator[str]:
    table = view.tables["strategies"]
    chosen = gains["strategy"].isin(table.loc[table["rule"] == "select", "strategy"])
    if alone := set(gains.loc[chosen, CELL]) - set(gains.loc[~chosen, CELL]):
        where = f"In {_cells(view, len(alone))}, the" if len(view.cells) > 1 else "The"
        yield Caution(f"{where} only gain comes from selecting one block, not from combining any.")


def _allowed(view: View, verdicts: pd.DataFrame) -> str:
    if verdicts["oracle_gain"].isna().all():
        return ""
    row = _extreme(verdicts, "oracle_gain")
    most = "at most " * (len(view.cells) > 1)
    subject = qualified(view, "The oracle")
    return f"{subject} gains {most}{oracle_gain(view, row)} in {METRICS[row['metric']]}."


def _how_often(rows: pd.DataFrame, verdicts: pd.DataFrame) -> str:
    return f"{share(len(rows), len(verdicts), 'comparison')} ({_names(rows)})"


def _losses(view: View, verdicts: pd.DataFrame) -> str:
    rows = verdicts[verdicts["verdict"] == "loses"]
    if not len(rows):
        return ""
    row = _extreme(rows, "gain", largest=False)
    return (
        f"Integration does worse than the best single block in {_how_often(rows, verdicts)}; "
        f"the {'worst' if len(rows) > 1 else 'difference'} is {gain_in_words(view, row)}"
        f"{', by ' + row['strategy'] if len(rows) > 1 else ''}{view.at(row[CELL])}."
    )


def _rescaled(view: View, verdicts: pd.DataFrame) -> str:
    rows = verdicts[verdicts["verdict"] == "rescales"]
    if not len(rows):
        return ""
    return (
        f"In {_how_often(rows, verdicts)} the rule only rescales: the score rises, but the other "
        "blocks are not the reason, so that is no gain from integration."
    )


def _unclear(view: View, verdicts: pd.DataFrame) -> str:
    rows = verdicts[verdicts["verdict"] == "unclear"]
    unscored, rows = rows[rows["low"].isna()], rows[rows["low"].notna()]
    sentences = []
    if len(rows):
        sentences.append(f"The verdict is unclear in {_how_often(rows, verdicts)}.")
        if not (verdicts["verdict"] == "gains").any():
            row = _extreme(rows, "gain")
            sentences.append(
                f"The {'highest ' * (len(rows) > 1)}estimate is {gain_in_words(view, row)}, by "
                f"{row['strategy']} over {row['baseline']}{view.at(row[CELL])}."
            )
        if len(totals := rows[f"{lacking(view)}_needed"].dropna()):
            span = " to ".join(dict.fromkeys([needed(totals.min()), needed(totals.max())]))
            which = "the verdict" if len(rows) == 1 else "these verdicts"
            which = which if len(totals) == len(rows) else f"some of {which}"
            sentences.append(f"If the estimates hold, {span} {lacking(view)} would settle {which}.")
    if 0 < len(unscored) < len(verdicts):
        sentences.append(f"There are too few scores to judge {_how_often(unscored, verdicts)}.")
    return paragraph(*sentences)
