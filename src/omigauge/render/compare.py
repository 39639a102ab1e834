"""The report of a comparison on real data."""

from collections.abc import Iterator

from omigauge.analysis.results import Results
from omigauge.render import figures, findings, methods
from omigauge.render.account import account_table, warnings
from omigauge.render.document import Caution, Kind, Note, Part, Section, Table
from omigauge.render.health import checks_and_failures, health
from omigauge.render.scores import score_table
from omigauge.render.verdicts import KEY, addition_table, verdict_table
from omigauge.render.view import Row, View, left_out, spaced, view_of
from omigauge.render.wording import (
    aligned,
    count,
    fixed,
    general,
    interval,
    listed,
    paragraph,
    places,
    share,
)

TERMINAL_ROWS, PAGE_ROWS = 48, 300
LITTLE_ROOM = 0.98


def lead(results: Results) -> Iterator[str]:
    whole = view_of(results)
    view = whole.as_given
    yield from findings.partial(view)
    yield from findings.answer(view)
    yield from warnings(view.tables["account"])
    yield from _best_block(view)
    yield from _added(view)
    yield from health(whole)
    yield Note(
        f"{findings.small_print(view)} The {count(view.about.replicates, 'split')} share "
        f"{view.about.data['samples']:,} samples, and the intervals allow for that (Nadeau and "
        "Bengio): past a point, only more samples can narrow them."
    )


def _best_block(view: View) -> Iterator[str]:
    singles = view.rows("summary", [0], strategy=view.named("learner"), metric=view.metrics)
    if scored := [row for row in singles if row["replicates"]]:
        row = max(scored, key=lambda row: row["mean"])
        digits = max(places(row["mcse"]), 2)
        crowded = row["metric"] == "auc" and row["mean"] > LITTLE_ROOM
        sentence = (
            f"The best single-block fit is {row['strategy']}, with {view.metric} "
            f"{fixed(row['mean'], max(digits, 3 * crowded))} "
            f"(standard error {fixed(row['mcse'], max(digits, 3 * crowded))})"
        )
        yield (
            Caution(f"{sentence}, so there is little room to gain.") if crowded else f"{sentence}."
        )


def _added(view: View) -> Iterator[str]:
    if "additions" not in view.tables:
        return
    found, clinical = view.rows("additions", [0]), view.about.data["clinical"]
    to_rest = [
        row
        for row in found
        if "+" not in row["added"] and row["added_to"].count("+") == len(view.blocks) - 2
    ]

    def largest(rows: list[Row]) -> str:
        row = max(rows, key=lambda row: row["gain"])
        return (
            f"{'largest ' * (len(rows) > 1)}gain is {findings.gain_in_words(view, row)}, by "
            f"{row['strategy']} on adding {listed(row['added'].split('+'))}."
        )

    others = "other block" if len(view.blocks) == 2 else "others"
    if gains := [row for row in to_rest if row["verdict"] == "gains"]:
        blocks = list(dict.fromkeys(row["added"] for row in gains))
        verb = f"adds to the {others}" if len(blocks) == 1 else f"each add to the {others}"
        often = share(len(gains), len(to_rest), "comparison")
        sentences = [
            f"With at least one strategy, {listed(blocks)} {verb} ({often}).",
            f"The {largest(gains)}",
        ]
    else:
        sentences = [f"No block is shown to add to the {others}."]
    if over := [row for row in found if (row["added_to"], row["verdict"]) == (clinical, "gains")]:
        often = share(len(over), sum(row["added_to"] == clinical for row in found), "comparison")
        sentences.append(f"Over {clinical} alone, a gain is shown in {often}; the {largest(over)}")
    elif clinical:
        sentences.append(f"Nothing is shown to add to {clinical} alone.")
    yield paragraph(*sentences)


def _stress_table(view: View, most: int) -> Table:
    """Only the heaviest noise, for the terminal."""
    heaviest = view.tables["response"]["to_noise"].max()
    found = view.rows("response", view.cells, strategy=view.strategies, to_noise=[heaviest])
    shown = found[:most]
    changes = [interval(row["mean"], row["low"], row["high"], signed=True) for row in shown]
    rows = [
        [row["block"], row["strategy"], change, ends, f"{row['failed']:,}"]
        for row, change, (_, ends) in zip(
            shown, aligned([c for c, _ in changes]), changes, strict=True
        )
    ]
    header = ["noise added to", "strategy", "change", "95% interval", "failed"]
    caption = (
        f"Change in {view.metric} under noise of {general(heaviest)} times each feature's variance"
    )
    return Table(
        caption, header, rows, header[2:], left_out("response", rows=(len(shown), len(found)))
    )


def _most_selected(view: View) -> Iterator[str]:
    table = view.tables["selection"]
    if names := [name for name in view.strategies if name in set(table["strategy"])]:
        own = table[table["strategy"] == names[0]]
        top = own.head(5)
        features = [f"{r.feature} ({r.block}, {r.selected:.0%})" for r in top.itertuples()]
        tied = (own["selected"][len(top) :] == top["selected"].min()).sum()
        yield paragraph(
            f"Selected most often by {names[0]}: {listed(features, 5)}.",
            f"It selected {count(tied, 'more feature')} as often as the last." * bool(tied),
        )


def glance(results: Results) -> Iterator[str | Table]:
    whole = view_of(results)
    view = whole.as_given
    yield verdict_table(view, view.cells)
    if "additions" in view.tables:
        yield addition_table(view, TERMINAL_ROWS)
    if len(whole.tables["response"]):
        yield _stress_table(whole, TERMINAL_ROWS)
    yield from _most_selected(view)
    yield Note(findings.NOT_CAUSE)


def _stress(view: View) -> Iterator[Part]:
    if view.columns:
        yield figures.response
        cells = spaced(view.cells, PAGE_ROWS // len(view.strategies))
        yield verdict_table(view, cells, "Verdicts with noise added to one block")


def sections(results: Results) -> Iterator[Section]:
    whole = view_of(results)
    view = whole.as_given
    yield Section("Input", [account_table(view.tables["account"])])
    yield Section("Gain", [figures.gain, verdict_table(view, view.cells), Note(KEY)])
    yield Section("Performance", [figures.performance, score_table(view, PAGE_ROWS)])
    if "additions" in view.tables:
        yield Section("Adding a block", [figures.additions, addition_table(view, PAGE_ROWS)])
    yield Section("Why", [findings.NOT_CAUSE, figures.reliance, figures.selection])
    yield Section("Stress test", _stress(whole))
    yield Section("Checks", checks_and_failures(whole))
    yield Section("Methods", [methods.cohort_methods(whole), *methods.reproduction(whole)])


KIND = Kind(
    findings.QUESTION,
    lead,
    glance,
    sections,
    (
        figures.gain,
        figures.performance,
        figures.additions,
        figures.reliance,
        figures.selection,
        figures.response,
    ),
)
