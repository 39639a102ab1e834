"""Tables in, one aligned data set out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from omigauge.arrays import Floats, Ints
from omigauge.data.account import Account, as_frame, count
from omigauge.data.block import finish_block, raw_block
from omigauge.data.cohort import Cohort
from omigauge.data.files import read_table
from omigauge.data.ids import index_samples, match
from omigauge.data.layout import Layout, arrange
from omigauge.data.options import Options, check_choice, table_options
from omigauge.data.outcome import TYPES, encode, outcome_columns, warn_of_unused_event
from omigauge.data.places import id_places, outcome_place
from omigauge.data.sources import gather
from omigauge.data.spelling import tidy
from omigauge.errors import InputError


@dataclass(frozen=True)
class Dataset:
    """Blocks and an outcome for the same samples, in the same order."""

    samples: list[str]  # the outcome table's ids, sorted
    blocks: dict[str, Floats]  # samples × features; prepared, NaN where missing, not scaled
    features: dict[str, list[str]]
    y: Floats  # as the family encodes it
    family: str
    classes: list[str]  # for two classes, [negative, positive]
    groups: Ints | None
    account: pd.DataFrame  # subject, topic, note, items


def load(
    blocks: Any,
    outcome: Any = None,
    *,
    column: str | None = None,
    event: str | None = None,
    groups: str | None = None,
    type: str | None = None,
    positive: str | None = None,
    assay: Mapping[str, str] | None = None,
    samples_in: Mapping[str, str] | None = None,
    id_column: Mapping[str, str] | None = None,
    sheet: Mapping[str, str] | None = None,
    decimal: Mapping[str, str] | None = None,
    repeats: str | None = None,
    sample_type: str | None = None,
    missing: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> Dataset:
    """Read blocks and an outcome, match their samples by id, and prepare each block.

    `blocks` maps names to paths or DataFrames, or is a MuData or the path of an .h5mu file.
    `outcome` is a path, a DataFrame or a Series; without it, the MuData's `obs` is used.
    Options that are mappings go by a block's name or, where it makes sense, by "outcome".
    Bad or ambiguous input raises `InputError`, which names the option that settles it.
    """
    check_choice("--type", type, TYPES)
    sources = gather(blocks, outcome)
    names = [name for name in sources if name != "outcome"]
    options = table_options(
        names,
        {"assay": assay, "samples_in": samples_in},
        {"id_column": id_column, "sheet": sheet, "decimal": decimal},
        repeats=repeats,
        sample_type=None if sample_type is None else str(sample_type).zfill(2),
        missing=as_texts(missing),
        exclude=tuple(map(tidy, as_texts(exclude))),
    )
    accounts = {name: Account(name) for name in [*sources, "samples"]}
    layouts, cohort = _read(sources, (column, event, groups), options, accounts)

    rows = {}
    for name in names:
        own = options[name], accounts[name]
        samples = index_samples(layouts[name].ids, layouts[name].table.source, *own)
        rows[name] = match(samples, cohort.index, *own)
    cohort.keep_matched(rows)
    ids = [c for name in names for c in cohort.id_columns(layouts[name].table, rows[name])]
    # Each step pops its input, so that only one block is ever in memory twice.
    raw = {
        name: raw_block(layouts.pop(name), rows[name], cohort, options[name], accounts[name])
        for name in names
    }
    for name in names:
        cohort.leave_out(raw[name].empty_samples(), f"with no values in {name}")

    cells = cohort.columns()
    case = None if positive is None else str(positive)
    encoded = encode(cells["value"], cells.get("event"), type, case, accounts["outcome"])
    prepared, features = {}, {}
    for name in names:
        prepared[name], features[name] = finish_block(
            raw.pop(name), cohort.samples, encoded, options[name], accounts[name]
        )
    accounts["samples"].add(
        "used", f"{count(len(cohort.samples), 'sample')} have the outcome and every block."
    )
    return Dataset(
        samples=cohort.samples,
        blocks=prepared,
        features=features,
        y=encoded.y,
        family=encoded.family,
        classes=encoded.classes,
        groups=cohort.groups(ids),
        account=as_frame(accounts.values()),
    )


def _read(
    sources: Mapping[str, Any],
    columns: tuple[str | None, str | None, str | None],
    options: Mapping[str, Options],
    accounts: Mapping[str, Account],
) -> tuple[dict[str, Layout], Cohort]:
    """Read every table, and find where each keeps its samples."""
    tables = {name: read_table(sources[name], options[name], accounts[name]) for name in sources}
    pa.default_memory_pool().release_unused()  # or Arrow would keep the pages it has freed
    places = {name: id_places(tables[name], options[name]) for name in sources}
    outcome = tables.pop("outcome")
    ids = outcome_place(outcome, places.pop("outcome"), places.values())
    roles = outcome_columns(outcome, ids.column, *columns)
    warn_of_unused_event(outcome, roles, accounts["outcome"])
    layouts = {
        name: arrange(table, places[name], ids, options[name], accounts[name])
        for name, table in tables.items()
    }
    _check_excluded(options["outcome"].exclude, list(layouts.values()))
    cohort = Cohort(
        outcome, ids, roles, options["outcome"], accounts["outcome"], accounts["samples"]
    )
    return layouts, cohort


def _check_excluded(features: Sequence[str], layouts: Sequence[Layout]) -> None:
    def known(name: str) -> bool:
        return any(name in layout.table.header for layout in layouts)

    for feature in features:
        if not known(feature):
            column = re.sub(r"=.*| \(\d+\)$", "", feature)  # of "sex=male" or "AKT1 (2)"
            advice = f' Write its name in the file: --exclude "{column}".' if known(column) else ""
            raise InputError(
                f"--exclude names {feature!r}, but no block has such a feature.{advice}"
            )


def as_texts(given: Sequence[str]) -> tuple[str, ...]:
    return (str(given),) if isinstance(given, str | int | float) else tuple(map(str, given))
