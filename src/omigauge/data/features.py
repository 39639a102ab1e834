"""A block's columns as numeric features: numbers stay, classes become indicators."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.data.account import Account, few
from omigauge.data.cells import MISSING_AMONG_NUMBERS
from omigauge.data.columns import Column
from omigauge.data.layout import Layout
from omigauge.data.options import Options
from omigauge.data.spelling import TOTAL_NAMES, fold, id_columns, name_order
from omigauge.data.table import Table, pieces
from omigauge.errors import InputError

# Rows and columns of totals, and those in which HTSeq and STAR count reads of no gene.
TOTAL = re.compile(
    rf"{TOTAL_NAMES}|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)", re.IGNORECASE
)
DATE_NAME = re.compile(r"(?i:(?<![a-z])date(?![a-z0-9]))|[a-z]Date(?![a-z])")
# With more numeric columns than this a table is an assay, and its few text columns annotate it.
MOST_CLINICAL_NUMBERS = 100


@dataclass(frozen=True)
class Features:
    """Samples × features, as measured. The last `indicators` columns stand for classes."""

    values: Floats
    names: list[str]
    indicators: int


def extract(
    layout: Layout,
    rows: dict[str, list[int]],
    outcome: Sequence[Column],
    options: Options,
    account: Account,
) -> Features:
    """The features of the samples in `rows`, which are also the samples of `outcome`."""
    table = layout.table
    sizes = np.array([len(found) for found in rows.values()])
    positions = np.concatenate(list(rows.values()))
    column = partial(Column.of, table, rows=positions, samples=[layout.ids[i] for i in positions])
    owners = np.repeat(np.arange(len(rows)), sizes)

    noun = "row" if layout.transposed else "column"

    def names_of(columns: Iterable[int]) -> list[str]:
        return [table.header[j] or f"{noun} {j + 1}" for j in columns]

    aside = _aside_by_name(layout, options)
    for own in outcome:
        name = own.name.lower()
        namesakes = [j for j in layout.features if table.header[j].lower() == name]
        copies = [j for j in namesakes if _same(column(j), own, owners)]
        aside |= dict.fromkeys(copies, "that the outcome table also holds")
    text = []
    for j in _wordy_columns(table, positions, set(layout.features) - aside.keys(), account):
        if (cells := column(j)).holds_numbers():
            cells.as_numbers(f' To do without the feature, add --exclude "{cells.name}".')
        elif why := _no_classes(cells):
            aside[j] = why
        else:
            text.append(j)
    taken = aside.keys() | text
    numeric = np.array([j for j in layout.features if j not in taken], dtype=np.intp)
    if len(numeric) > max(len(text), 0 if layout.transposed else MOST_CLINICAL_NUMBERS):
        aside |= dict.fromkeys(text, "of text that annotates the samples")
        text = []

    for cells in map(column, text):
        if cells.holds_quantities():
            row = cells.word_rows[0]
            raise InputError(
                f"{cells.place(row)} is {cells.text[row]!r}. Write the numbers without their "
                f'unit, or do without the feature: --exclude "{cells.name}".'
            )

    for why in dict.fromkeys(aside.values()):
        account.name("set aside", noun, why, names_of(j for j in aside if aside[j] == why))
    account.name("preparation", noun, "of text turned into 0/1 indicators", names_of(text))
    if not len(numeric) and not text:
        reasons = [f"{names_of([j])[0]} (a {noun} {why})" for j, why in aside.items()]
        raise InputError(f"{table.source} has no features, only {few(['ids', *reasons])}.")

    # By name, because a forest's splits and added noise depend on the order of the features.
    def by_name(columns: list[int]) -> list[int]:
        return sorted(columns, key=lambda j: name_order(table.header[j]))

    numeric = np.array(by_name(numeric.tolist()), dtype=np.intp)
    names, indicators = names_of(numeric.tolist()), []
    for cells in map(column, by_name(text)):
        # Of two classes, the second says all.
        classes = cells.classes[1:] if len(cells.classes) == 2 else cells.classes
        names += [f"{cells.name}={label}" for label in classes]
        indicators.append(cells.indicators(classes))
    values = np.empty((len(positions), len(names)))
    _gather(table.numbers, positions, numeric, values[:, : len(numeric)])
    if indicators:
        values[:, len(numeric) :] = np.hstack(indicators)
    names = _unique(names, account)
    _blank_infinities(values, names, account)
    values = _average_repeats(values, sizes)
    _sort_namesakes(values, names, [table.header[j] for j in numeric.tolist()])
    return Features(values, names, len(names) - len(numeric))


def _gather(numbers: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """Copy some rows and columns, reading along the way in which `numbers` lies in memory."""
    if numbers.flags.c_contiguous:
        for target, row in zip(out, rows, strict=True):
            target[:] = numbers[row][columns]
    else:
        for piece in pieces(np.arange(len(columns)), len(numbers)):
            out[:, piece[0] : piece[-1] + 1] = numbers[:, columns[piece]][rows]


def _sort_namesakes(values: Floats, names: list[str], header: list[str]) -> None:
    """Order by their values, in place, the neighbours that had one name or none in the file."""
    if len(set(header)) == len(header):
        return
    for _, run in groupby(range(len(header)), header.__getitem__):
        if len(old := list(run)) > 1:
            new = sorted(old, key=lambda j: values[:, j].tobytes())
            values[:, old] = values[:, new]
            names[old[0] : old[-1] + 1] = [names[j] for j in new]


def _aside_by_name(layout: Layout, options: Options) -> dict[int, str]:
    """The columns whose names or flags show that they are no features, each with the reason."""
    header = layout.table.header
    aside = {j: "of totals" for j in layout.features if TOTAL.fullmatch(header[j])}
    aside |= dict.fromkeys(layout.decoys, "flagged as decoy or contaminant")
    if not layout.transposed:
        unnamed = [0] if fold(header[0]) in ("", "unnamed-0") else []
        aside |= dict.fromkeys(unnamed + id_columns(header), "of identifiers")
        # Each round through R or pandas can add a column of them.
        leading = range(min(len(header), 4))
        aside |= dict.fromkeys(filter(layout.table.numbers_rows, leading), "of row numbers")
        # A spreadsheet may have turned dates into numbers.
        aside |= {j: "of dates" for j, name in enumerate(header) if DATE_NAME.search(name)}
    aside |= {j: "named by --exclude" for j in layout.features if header[j] in options.exclude}
    return {j: aside[j] for j in sorted(aside.keys() & layout.features)}


def _wordy_columns(table: Table, rows: Ints, columns: set[int], account: Account) -> list[int]:
    """Those of `columns` that hold words, other than a dash or the like among numbers."""
    words = table.word_counts(rows)
    wordy = np.array(sorted(columns.intersection(np.flatnonzero(words).tolist())), dtype=np.intp)
    gaps = table.word_counts(rows, MISSING_AMONG_NUMBERS)[wordy] == words[wordy]
    gaps &= ~np.isnan(table.numbers[:, wordy][rows]).all(axis=0)
    named = [table.header[j] for j in wordy[gaps]]
    account.name("missing", "feature", "where a dash, ND or the like is read as missing", named)
    return [int(j) for j in wordy[~gaps]]


def _no_classes(cells: Column) -> str | None:
    """Why a column of text cannot become indicators, if so."""
    if cells.holds_dates():
        return "of dates"
    if not cells.holds_classes() and not cells.holds_quantities():
        return "of identifiers or free text"
    return "of one repeated word" if len(cells.classes) == 1 else None


def _same(cells: Column, outcome: Column, owners: Ints) -> bool:
    """Whether a column of the outcome's name is that column. A gene can share a marker's name."""
    text = np.array([label.casefold() for label in cells.labels])
    agree = text == np.array([label.casefold() for label in outcome.labels])[owners]
    agree |= np.isclose(cells.numbers, outcome.numbers[owners], rtol=1e-3)
    return bool(agree[text != ""].sum() >= 0.9 * (text != "").sum())


def _unique(names: list[str], account: Account) -> list[str]:
    taken = set(names)
    if len(taken) == len(names):
        return names
    seen: Counter[str] = Counter()
    unique = []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        unique.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    repeated = [name for name, times in seen.items() if times > 1]
    account.name("renamed", "feature name", "repeated", repeated, "All are kept, and numbered.")
    return unique


def _blank_infinities(values: Floats, names: list[str], account: Account) -> None:
    infinite = np.isinf(values)
    if infinite.any():
        values[infinite] = np.nan
        named = [names[j] for j in np.flatnonzero(infinite.any(axis=0))]
        account.name("warning", "feature", "with infinite values, read as missing", named)


def _average_repeats(values: Floats, sizes: Ints) -> Floats:
    if sizes.max() == 1:
        return values
    starts = np.cumsum(sizes) - sizes
    means = values[starts]
    for i in np.flatnonzero(sizes > 1):
        # Sorted, so that the order of the file's rows cannot change the rounding.
        repeats = np.sort(values[starts[i] : starts[i] + sizes[i]], axis=0)
        with np.errstate(invalid="ignore"):
            means[i] = np.nansum(repeats, axis=0) / (~np.isnan(repeats)).sum(axis=0)
    return np.asarray(means)
