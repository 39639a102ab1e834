"""A block's table turned so that its samples are in rows, without its annotation."""

import re
from dataclasses import dataclass

from omigauge.data.account import Account, count
from omigauge.data.ids import loosest
from omigauge.data.options import Options
from omigauge.data.places import Place, block_place, describe_place
from omigauge.data.spelling import fold
from omigauge.data.table import Table
from omigauge.errors import InputError

# Numeric columns that describe features, beside the columns of samples.
ANNOTATION = re.compile(
    r"(gene-|tx-|effective-)?(start|end|stop|length|width|strand|chr|chrom|chromosome)"
    r"|pos|position|entrez.*|.*gene-?id|(.*-)?id|genomic-coordinate|locus|gc|m-?z|rt|mass|"
)


@dataclass(frozen=True)
class Layout:
    """A block with its samples in rows."""

    table: Table
    ids: dict[int, str]  # by row
    features: list[int]  # the columns that may be features
    transposed: bool = False
    assay: str | None = None  # where the format says
    decoys: tuple[int, ...] = ()  # features that the format flags as false


def arrange(
    table: Table, places: list[Place], outcome: Place, options: Options, account: Account
) -> Layout:
    """Turn a block so that its samples are in rows."""
    place = block_place(table, places, outcome, options)
    if place.column is None:
        layout = _samples_in_columns(table, outcome, account)
    else:
        layout = _samples_in_rows(table, place, place.column, outcome, account)
    shape = f"{count(len(layout.ids), 'sample')} × {count(len(layout.features), 'feature')}"
    way = "columns" if layout.transposed else "rows"
    account.add(
        "layout", f"{shape}, with samples in {way} and ids in {describe_place(table, place)}."
    )
    if (place.row_numbers and outcome.row_numbers) or place.counts(1) or outcome.counts(1):
        account.add(
            "warning",
            "The ids here or in the outcome look like row numbers. "
            "Check that a number means the same sample in both.",
        )
    return layout


def _samples_in_rows(
    table: Table, place: Place, column: int, outcome: Place, account: Account
) -> Layout:
    if loosest(name := table.header[column]) in outcome.keys - place.keys:
        raise InputError(
            f"{table.source} starts with the sample {name!r}. Add a row of column names above it."
        )
    # A DataFrame's default index is no column of the user's.
    unused = {column, 0} if table.in_memory and table.numbers_rows() else {column}
    features = [j for j in range(len(table.header)) if j not in unused]
    return Layout(table, dict(enumerate(place.ids)), features)


def _samples_in_columns(table: Table, outcome: Place, account: Account) -> Layout:
    header, text = table.header, table.text_columns()
    wanted = {j for j, name in enumerate(header) if loosest(name) in outcome.keys}
    described = {j for j, name in enumerate(header) if ANNOTATION.fullmatch(fold(name))}
    annotation = {0, *text, *described} - wanted
    if intensities := _maxquant_columns(header):
        annotation = set(range(len(header))) - set(intensities)

    naming = [j for j in dict.fromkeys([0, *text]) if j in annotation]
    if len(naming) > 1 and table.numbers_rows():
        del naming[0]
    names = table.text(naming[0]) if naming else [""] * len(table.numbers)
    aside = [header[j] for j in sorted(annotation - set(naming[:1])) if header[j]]
    account.name("set aside", "column", "of annotation", aside)

    return Layout(
        table.transposed(names),
        {j: name for j, name in enumerate(header) if j not in annotation},
        list(range(len(names))),
        transposed=True,
        assay="intensity" if intensities else None,
        decoys=_maxquant_decoys(table) if intensities else (),
    )


def _maxquant_decoys(table: Table) -> tuple[int, ...]:
    flags = ("reverse", "potential-contaminant", "contaminant", "only-identified-by-site")
    columns = [table.text(j) for j, name in enumerate(table.header) if fold(name) in flags]
    return tuple(i for i, marks in enumerate(zip(*columns, strict=True)) if "+" in marks)


def _maxquant_columns(header: list[str]) -> list[int]:
    """The columns of samples in MaxQuant's proteinGroups, which has many for each sample."""
    names = list(map(fold, header))
    if "majority-protein-ids" not in names and "protein-ids" not in names:
        return []
    normalised = [j for j, name in enumerate(names) if name.startswith("lfq-intensity-")]
    return normalised or [j for j, name in enumerate(names) if name.startswith("intensity-")]
