"""Where a table keeps its sample ids: wherever the other tables' ids are found."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from omigauge.data.account import few
from omigauge.data.ids import loosest
from omigauge.data.options import Options
from omigauge.data.spelling import fold, id_columns
from omigauge.data.table import Table
from omigauge.errors import InputError

MOST_ID_COLUMNS = 20
MOST_IDS_COMPARED = 5000


@dataclass(frozen=True)
class Place:
    """Somewhere that ids may be: a column, or the header if `column` is None."""

    column: int | None
    ids: list[str]
    row_numbers: bool = False
    rivals: dict[str, list[str]] = field(default_factory=dict)  # to row numbers, by column name
    labelled_by: str | None = None  # beside row numbers, a column that tells every row apart

    @cached_property
    def keys(self) -> set[str]:
        return set(map(loosest, set(self.ids))) - {""}

    def counts(self, start: int) -> bool:
        """Whether these are row numbers that run from `start` in order."""
        return self.row_numbers and all(s == str(i) for i, s in enumerate(self.ids, start))


def id_places(table: Table, options: Options) -> list[Place]:
    """The places that may hold a table's ids, the likeliest first."""
    header = [Place(None, table.header)]
    if options.samples_in == "columns":
        return header
    if options.id_column is not None:
        column = table.find(options.id_column, f"--id-column {options.name}=")
        return [Place(column, table.text(column))]
    named = sorted(id_columns(table.header), key=lambda j: "sample" not in fold(table.header[j]))
    places, text = [], table.text_columns()
    for j in list(dict.fromkeys([*named, 0, *text]))[:MOST_ID_COLUMNS]:
        ids = table.text(j)
        if j == 0 and table.numbers_rows():
            labels = (name for name, _ in _distinct(table, named + text))
            places.append(Place(j, ids, True, _rivals(table, named), next(labels, None)))
        elif j == 0 or j in named or 2 * len(set(ids)) > len(ids):
            places.append(Place(j, ids))
    return places if options.samples_in == "rows" else places + header


def _rivals(table: Table, named: list[int]) -> dict[str, list[str]]:
    """The columns that may be the ids, if R or pandas put the row numbers before them."""
    second = table.numbers[:, 1]
    whole = np.unique(second[second == second.round()])
    numbered = [1] if len(whole) == len(second) and len(table.header) > 2 else []
    return dict(_distinct(table, named + numbered))


def _distinct(table: Table, columns: list[int]) -> Iterator[tuple[str, list[str]]]:
    """The names and cells of those columns that tell every row apart."""
    for j in dict.fromkeys(columns):
        if len(set(ids := table.text(j))) == len(ids):
            yield table.header[j], ids


def outcome_place(table: Table, places: list[Place], blocks: Collection[list[Place]]) -> Place:
    """The outcome's column of ids: the one that the blocks share most."""

    def merit(place: Place) -> tuple[bool, int]:
        shared = sum(_best(others, place)[1] for others in blocks)
        return shared > 0 and not place.row_numbers, shared

    best = max((place for place in places if place.column is not None), key=merit)
    if not merit(best)[1] and 2 * merit(Place(None, table.header))[1] > len(table.header) > 4:
        raise InputError(
            f"{table.source} has the sample ids in its header. Transpose it: the outcome table "
            "needs a row for each sample."
        )
    return best


def block_place(table: Table, places: list[Place], outcome: Place, options: Options) -> Place:
    """Where a block has the outcome's ids."""
    place, shared = _best(places, outcome)
    if not shared:
        found = " and ".join(
            f"{describe_place(table, p)} has {_some(p)}"
            for p in ([places[0], places[-1]] if len(places) > 1 else places)
        )
        raise InputError(
            f"{table.source} has no sample ids in common with the outcome, whose ids are "
            f"{_some(outcome)}. Here {found}. If the ids are in another column, name it with "
            f"--id-column {options.name}=COLUMN or --id-column outcome=COLUMN."
        )
    _refuse_both_ways(table, places, place, outcome, options)
    _refuse_row_numbers(place, outcome, table.source, options.name)
    _refuse_row_numbers(outcome, place, "The outcome table", "outcome")
    if place.row_numbers and outcome.row_numbers:
        _refuse_positions(place, outcome, table.source)
    return place


def _best(places: list[Place], outcome: Place) -> tuple[Place, int]:
    """The place with most of the outcome's ids, and how many it has."""
    # Respelling 60,000 feature names is slow, and needless once the samples are found.
    short = [place for place in places if len(place.ids) <= MOST_IDS_COMPARED]
    if len(short) < len(places) and any(
        not place.row_numbers and 2 * len(place.keys & outcome.keys) > len(outcome.keys)
        for place in short
    ):
        places = short
    shared = [len(place.keys & outcome.keys) for place in places]
    # Row numbers agree between any two files, so they are the last resort.
    last_resort = [place.row_numbers and not outcome.row_numbers for place in places]
    best = max(range(len(places)), key=lambda i: (shared[i] > 0 and not last_resort[i], shared[i]))
    return places[best], shared[best]


def _refuse_both_ways(
    table: Table, places: list[Place], chosen: Place, outcome: Place, options: Options
) -> None:
    """Numbered samples and numbered features can be told apart only by the user."""
    if table.in_memory or (
        chosen.column is not None and "sample" in fold(table.header[chosen.column])
    ):
        return
    across = [
        place
        for place in places
        if (place.column is None) != (chosen.column is None) and not place.row_numbers
    ]
    rivals = [p for p in across if len(outcome.keys.intersection(p.ids)) > 1]
    if any(2 * len(p.keys & outcome.keys) > len(chosen.keys & outcome.keys) for p in rivals):
        raise InputError(
            f"{table.source} has the outcome's ids both in its header and in a column. Say where "
            f"the samples are: --samples-in {options.name}=rows or "
            f"--samples-in {options.name}=columns."
        )


def _refuse_row_numbers(own: Place, other: Place, source: str, table: str) -> None:
    """Row numbers match any numeric ids, and would pair samples with the outcomes of others."""
    for name, ids in own.rivals.items():
        if other.row_numbers:
            theirs = dict(zip(other.ids, other.rivals.get(name, ()), strict=False))
            pairs = zip(own.ids, ids, strict=True)
            doubt = any(loosest(theirs.get(row, s)) != loosest(s) for row, s in pairs)
        else:
            shared = other.keys.intersection(map(loosest, ids))
            doubt = ids != own.ids and 2 * len(shared) > min(len(ids), len(other.keys))
        if doubt:
            raise InputError(
                f"{source} would be matched by its row numbers, but its column {name!r} pairs the "
                f'samples in another way. If that holds the ids, add --id-column {table}="{name}". '
                "If the row numbers are the ids, name their column sample_id."
            )
    if own.counts(0) and not other.row_numbers and "0" not in other.keys:
        raise InputError(
            f"{source} has row numbers from 0 where another table has the ids {_some(other)}. "
            f"Give it the same ids, or name their column with --id-column {table}=COLUMN."
        )


def _refuse_positions(block: Place, outcome: Place, source: str) -> None:
    """Two tables' row numbers are ids only if nothing shows that each was numbered by itself."""
    remedy = (
        "Give the tables the same ids. If the row numbers are the ids, name their column sample_id."
    )
    for name, place in ((source, block), ("The outcome table", outcome)):
        if place.labelled_by is not None:
            raise InputError(
                f"{name} would be matched by position: no other table shares the ids in its "
                f"column {place.labelled_by!r}. {remedy}"
            )
    if block.ids != outcome.ids and all(p.counts(0) or p.counts(1) for p in (block, outcome)):
        raise InputError(
            f"{source} numbers its rows from {block.ids[0]} to {block.ids[-1]}, and the outcome "
            f"table from {outcome.ids[0]} to {outcome.ids[-1]}, so a number may not mean the same "
            f"sample in both. {remedy}"
        )


def _some(place: Place) -> str:
    return few([sample for sample in place.ids if sample]) or "only blanks"


def describe_place(table: Table, place: Place) -> str:
    if place.column is None:
        return "the header"
    if name := table.header[place.column]:
        return f"the column {name!r}"
    return "the index" if table.in_memory else "the first column"
