"""A block's columns as numeric features: numbers stay, classes become indicators."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.data.account import Account
from omigauge.data.columns import Column
from omigauge.data.layout import Layout
from omigauge.data.options import Options
from omigauge.data.spelling import fold, id_columns
from omigauge.errors import InputError

# Rows and columns of totals, and those in which HTSeq and STAR count reads of no gene.
TOTAL = re.compile(
    r"(grand )?totals?|sum|__\w+|N_(unmapped|multimapping|noFeature|ambiguous)", re.IGNORECASE
)
# With more numeric columns than this a table is an assay, and its few text columns annotate it.
MOST_CLINICAL_NUMBERS = 100
COLUMNS_AT_ONCE = 512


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
    owners = np.repeat(np.arange(len(rows)), sizes)
    positions = np.concatenate(list(rows.values()))
    samples = [layout.ids[row] for row in positions]

    def column(j: int) -> Column:
        return Column.of(table, j, positions, samples)

    aside: dict[str, list[int]] = defaultdict(list)
    outcomes = {own.name.casefold(): own for own in outcome}
    identifiers = set() if layout.transposed else set(id_columns(table.header))
    if not layout.transposed and fold(table.header[0]) in ("", "unnamed-0"):
        identifiers.add(0)
    wordy = set(np.flatnonzero(table.word_counts(positions)).tolist())
    numeric, text = [], []
    for j in layout.features:
        name = table.header[j]
        if name in options.exclude:
            aside["named by --exclude"].append(j)
        elif (own := outcomes.get(name.casefold())) and _same(column(j), own, owners):
            aside["that the outcome table also holds"].append(j)
        elif j in identifiers:
            aside["of identifiers"].append(j)
        elif TOTAL.fullmatch(name):
            aside["of totals"].append(j)
        elif j not in wordy:
            numeric.append(j)
        elif (cells := column(j)).holds_numbers():
            cells.as_numbers(f' To do without the feature, add --exclude "{name}".')
            numeric.append(j)
        elif cells.holds_dates():
            aside["of dates"].append(j)
        elif not cells.holds_classes():
            aside["of identifiers or free text"].append(j)
        elif len(cells.classes) == 1:
            aside["of one repeated word"].append(j)
        else:
            text.append(j)
    if len(numeric) > max(len(text), 0 if layout.transposed else MOST_CLINICAL_NUMBERS):
        aside["of text that annotates the samples"], text = text, []

    def names_of(columns: list[int]) -> list[str]:
        return [table.header[j] or f"column {j + 1}" for j in columns]

    noun = "row" if layout.transposed else "column"
    for why, columns in aside.items():
        account.name("set aside", noun, why, names_of(columns))
    account.name("preparation", noun, "of text turned into 0/1 indicators", names_of(text))

    names, indicators = names_of(numeric), []
    for cells in map(column, text):
        # Of two classes, the second says all.
        classes = cells.classes[1:] if len(cells.classes) == 2 else cells.classes
        names += [f"{cells.name}={label}" for label in classes]
        indicators.append(cells.indicators(classes))
    if not names:
        reasons = [
            f"{noun}s {why}: {', '.join(names_of(js[:5]))}" for why, js in aside.items() if js
        ]
        raise InputError(
            f"{table.source} has no features. It has only ids{''.join('; ' + r for r in reasons)}."
        )

    values = np.empty((len(positions), len(names)))
    # Piece by piece, so that a transposed table is read from the processor's cache.
    for start in range(0, len(numeric), COLUMNS_AT_ONCE):
        piece = numeric[start : start + COLUMNS_AT_ONCE]
        values[:, start : start + len(piece)] = table.numbers[:, piece][positions]
    if indicators:
        values[:, len(numeric) :] = np.hstack(indicators)
    names = _unique(names, account)
    _blank_infinities(values, names, account)
    return Features(_average_repeats(values, sizes), names, len(names) - len(numeric))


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
