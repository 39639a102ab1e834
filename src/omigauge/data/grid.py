"""Records of cells, from a text file or a sheet, made into a table."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from statistics import median_low

import pyarrow as pa
import pyarrow.compute as pc

from omigauge.data.account import Account
from omigauge.data.cells import Batch, CellReader, decimal_mark
from omigauge.data.header import find_header
from omigauge.data.options import Options
from omigauge.data.records import COMMENT_MARKS, Record, Text
from omigauge.data.regular import read_regular
from omigauge.data.spelling import id_columns, tidy, tidy_all
from omigauge.data.table import Table
from omigauge.errors import InputError

# The header and the decimal mark are found in this corner of the table.
HEAD_ROWS, HEAD_COLUMNS = 60, 200
BATCH_CHARACTERS = 1 << 20


def read_grid(lines: Text, options: Options, account: Account) -> Table:
    source, separator = lines.source, lines.separator
    head = _without_gct_metadata(_head(lines.records()), account)
    corner = [
        list(map(str.strip, text.split("\t", HEAD_COLUMNS)[:HEAD_COLUMNS])) for _, text in head
    ]
    if not any(map(any, corner)):
        raise InputError(f"{source} is empty.")
    top = find_header(corner)
    titles = [tidy(text) for _, text in head[:top] if text.strip()]
    account.name("set aside", "line", "above the header", [title[:200] for title in titles])

    body = [text for _, text in head[top + 1 :] if text.strip() and not _is_note(text)]
    if not body:
        raise InputError(f"{source} has a header and no rows below it.")
    header = _column_names(head[top][1], body)
    if len(header) < 2:
        raise InputError(
            f"{source} has a single column, {header[0][:60]!r}. It needs ids and values, "
            "separated by commas, tabs, semicolons or spaces."
        )
    verbatim = verbatim_columns(header, options)
    decimal = decimal_mark([row[1:] for row in corner[top + 1 :]], separator, source, options)
    if decimal == "comma":
        account.add("file", "Commas are read as decimal marks.")

    reader = CellReader(len(header), verbatim, decimal, options.missing)
    rows = _Body(reader, lines)
    table = reader.table(rows.batches(head[top + 1 :]), source, header, account)
    account.name("set aside", "comment", "below the header", rows.notes)
    advice = "Their last cells are read as missing."
    account.name("warning", "row", "shorter than the header", rows.short, advice)
    return table


def verbatim_columns(header: list[str], options: Options) -> list[int]:
    """The columns that may hold ids, even if those look like numbers."""
    named = [header.index(options.id_column)] if options.id_column in header else []
    return [0, *id_columns(header), *named]


def head_of(lines: Iterator[str]) -> list[str]:
    """The first lines, not counting comments, which can run to hundreds."""
    return [text for _, text in _head(enumerate(lines))]


def _head(records: Iterator[Record]) -> list[Record]:
    head = []
    for record in records:
        head.append(record)
        if record[1].strip() and not record[1].startswith(COMMENT_MARKS):
            break
    return head + list(islice(records, HEAD_ROWS))


def _without_gct_metadata(head: list[Record], account: Account) -> list[Record]:
    """GCT gives its version, then its sizes. Version 1.3 has rows that describe the samples."""
    if len(head) < 3 or head[0][1].strip() not in ("#1.2", "#1.3"):
        return head
    sizes = head[1][1].split()
    described = int(sizes[3]) if len(sizes) == 4 and sizes[3].isdigit() else 0
    names = [text.partition("\t")[0] for _, text in head[3 : 3 + described]]
    account.name("set aside", "row", "of GCT sample annotation", names)
    return [head[2], *head[3 + described :]]


def _column_names(text: str, body: list[str]) -> list[str]:
    header = tidy_all(text.split("\t"))
    # R's write.table leaves out the name of the first column.
    longer = [row for row in body if row.count("\t") == len(header)]
    if median_low(row.count("\t") for row in body) == len(header) and any(
        row.rpartition("\t")[2].strip() for row in longer
    ):
        return ["", *header]
    return header


def _is_note(text: str) -> bool:
    return text.startswith(COMMENT_MARKS) and "\t" not in text.rstrip()


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    reader: CellReader
    text: Text
    short: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def batches(self, first: Iterable[Record]) -> Iterator[Batch]:
        yield from self._read(chain(first, self.text.waiting))
        for chunk in self.text.chunks():
            if batch := read_regular(chunk, self.text.separator, self.reader):
                self.text.lines += len(batch.numbers) // self.reader.width
                yield batch
            else:
                yield from self._read(self.text.split(chunk))

    def _read(self, records: Iterable[Record]) -> Iterator[Batch]:
        def parse(rows: list[str]) -> Batch:
            return self.reader.read(pc.split_pattern(pa.array(rows, pa.string()), "\t").flatten())

        batches = iter(partial(_next_batch, self._even(records)), [])
        first = list(islice(batches, 2))
        if len(first) < 2:  # Starting a thread would cost more than the parsing.
            yield from map(parse, first)
            return
        # Arrow parses in other threads while this one splits lines.
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            yield from pool.map(parse, chain(first, batches))

    def _even(self, records: Iterable[Record]) -> Iterator[str]:
        """The rows that are not empty, each with as many cells as the header."""
        width = self.reader.width
        for number, text in records:
            if not text or text.isspace():
                continue
            if _is_note(text):
                self.notes.append(tidy(text))
                continue
            lacking = width - 1 - text.count("\t")
            if lacking < 0:
                text, *extra = text.rsplit("\t", -lacking)
                if "".join(extra).strip():
                    remedy = "Name every column, and quote a cell that holds the separator."
                    raise self._uneven(number, width - lacking, remedy)
            elif lacking and self.text.separator == " ":
                remedy = "Spaces cannot show which cell is empty. Write NA there, or use tabs."
                raise self._uneven(number, width - lacking, remedy)
            elif lacking:
                self.short.append(f"line {number}")
            yield text + "\t" * lacking

    def _uneven(self, line: int, cells: int, remedy: str) -> InputError:
        found = f"{cells} cells, but the header has {self.reader.width}"
        return InputError(f"{self.text.source}, line {line}: {found}. {remedy}")


def _next_batch(rows: Iterator[str]) -> list[str]:
    batch, size = [], 0
    while size < BATCH_CHARACTERS and (row := next(rows, None)) is not None:
        batch.append(row)
        size += len(row)
    return batch
