"""Tables in, one aligned data set out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from omigauge.arrays import Floats, Ints
from omigauge.data.account import Account, as_frame, count
from omigauge.data.block import Block, finish_block, raw_block
from omigauge.data.cohort import Cohort
from omigauge.data.frames import sample_annotation
from omigauge.data.ids import index_samples, match
from omigauge.data.layout import arrange, id_places, outcome_place
from omigauge.data.options import Options, check_choice
from omigauge.data.outcome import TYPES, encode, outcome_columns
from omigauge.data.sources import is_mudata, open_mudata, read_table
from omigauge.errors import InputError

BLOCK_NAME = re.compile(r"[A-Za-z0-9_-]+")
RESERVED_NAMES = ("outcome", "samples")  # the account's other subjects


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
    sources = _sources(blocks, outcome)
    names = [name for name in sources if name != "outcome"]
    accounts = {name: Account(name) for name in [*sources, "samples"]}
    for flag, given, allowed in (
        ("--assay", assay, names),
        ("--samples-in", samples_in, names),
        ("--id-column", id_column, sources),
        ("--sheet", sheet, sources),
        ("--decimal", decimal, sources),
    ):
        if not isinstance(given, Mapping | None):
            raise InputError(f"{flag} needs a table's name, as in {flag} {names[0]}={given}.")
        for name in given or ():
            check_choice(f"The name in {flag}", name, allowed)
    options = {
        name: Options(
            name,
            *((given or {}).get(name) for given in (assay, samples_in, id_column, sheet, decimal)),
        )
        for name in sources
    }
    options = {
        name: replace(
            own,
            repeats=repeats,
            sample_type=None if sample_type is None else str(sample_type).zfill(2),
            missing=_texts(missing),
            exclude=_texts(exclude),
        )
        for name, own in options.items()
    }

    tables = {name: read_table(sources[name], options[name], accounts[name]) for name in sources}
    places = {name: id_places(tables[name], options[name]) for name in sources}
    table = tables.pop("outcome")
    place = outcome_place(places.pop("outcome"), places.values())
    roles = outcome_columns(table, place.column, column, event, groups)
    cohort = Cohort(
        table, place, roles, options["outcome"], accounts["outcome"], accounts["samples"]
    )

    layouts, rows = {}, {}
    for name in names:
        own, account = options[name], accounts[name]
        layout = layouts[name] = arrange(tables.pop(name), places[name], place, own, account)
        samples = index_samples(layout.ids, layout.table.source, own, account)
        rows[name] = match(samples, cohort.index, own, account)
    del layout
    for feature in _texts(exclude):
        if not any(feature in layout.table.header for layout in layouts.values()):
            raise InputError(f"--exclude names {feature!r}, but no block has such a feature.")
    cohort.keep_matched(rows)

    raw: dict[str, Block] = {}
    for name in names:
        # Popped, so that each table is freed as soon as its block is made.
        raw[name] = raw_block(layouts.pop(name), rows[name], cohort, options[name], accounts[name])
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
    codes = cohort.groups()
    accounts["samples"].add(
        "matched", f"{count(len(cohort.samples), 'sample')} have the outcome and every block."
    )
    return Dataset(
        cohort.samples,
        prepared,
        features,
        encoded.y,
        encoded.family,
        encoded.classes,
        codes,
        as_frame(accounts.values()),
    )


def _sources(blocks: Any, outcome: Any) -> dict[str, Any]:
    """Each block's source and then the outcome's, with every MuData taken apart."""
    mudata = None
    if is_mudata(blocks):
        mudata = open_mudata(blocks)
        blocks = dict(mudata.mod)
    if not isinstance(blocks, Mapping) or not blocks:
        raise InputError("Give each block as --block NAME=FILE, or all of them as one .h5mu file.")
    sources, opened = {}, {}
    for name, source in blocks.items():
        if not isinstance(name, str) or not BLOCK_NAME.fullmatch(name) or name in RESERVED_NAMES:
            raise InputError(
                f"{name!r} cannot name a block. Use letters, digits, _ and -, and a name other "
                f"than {' and '.join(RESERVED_NAMES)}."
            )
        if is_mudata(source):
            if str(source) not in opened:
                opened[str(source)] = open_mudata(source)
            mudata = opened[str(source)]
            if name not in mudata.mod and len(mudata.mod) != 1:
                raise InputError(
                    f"{source} has no modality {name!r}. "
                    f"Name the block after one of: {', '.join(mudata.mod)}."
                )
            source = mudata.mod[name if name in mudata.mod else next(iter(mudata.mod))]
        sources[name] = source
    if is_mudata(outcome):
        mudata, outcome = open_mudata(outcome), None
    if outcome is None and mudata is None:
        raise InputError("Give the table that holds the outcome with --outcome FILE.")
    return sources | {"outcome": sample_annotation(mudata) if outcome is None else outcome}


def _texts(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(map(str, given))
