"""Records of cells, from a text file or a sheet, made into a table."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from statistics import median_low

import pyarrow as pa
import pyarrow.compute as pc

from omigauge.data.account import Account
from omigauge.data.cells import Batch, CellReader, decimal_mark
from omigauge.data.header import find_header
from omigauge.data.options import Options
from omigauge.data.records import COMMENT_MARKS, Record
from omigauge.data.spelling import id_columns, tidy
from omigauge.data.table import Table
from omigauge.errors import InputError

# The header and the decimal mark are found in this corner of the table.
HEAD_ROWS, HEAD_COLUMNS = 60, 200
BATCH_CHARACTERS = 1 << 20
MOST_THREADS = 4  # one reading thread cannot feed more


def read_grid(
    records: Iterator[Record], separator: str, source: str, options: Options, account: Account
) -> Table:
    head = _without_gct_metadata(_head(records), account)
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
    rows = _even_rows(chain(head[top + 1 :], records), len(header), separator, source, account)
    return reader.table(_read_batches(rows, reader), source, header, account)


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
    header = [tidy(cell) for cell in text.split("\t")]
    # R's write.table leaves out the name of the first column.
    longer = [row for row in body if row.count("\t") == len(header)]
    if median_low(row.count("\t") for row in body) == len(header) and any(
        row.rpartition("\t")[2].strip() for row in longer
    ):
        return ["", *header]
    return header


def _is_note(text: str) -> bool:
    return text.startswith(COMMENT_MARKS) and "\t" not in text.rstrip()


def _even_rows(
    records: Iterable[Record], width: int, separator: str, source: str, account: Account
) -> Iterator[str]:
    """The rows that are not empty, each with `width` cells."""
    short, notes = [], []
    for number, text in records:
        if not text or text.isspace():
            continue
        lacking = width - 1 - text.count("\t")
        if _is_note(text):
            notes.append(tidy(text))
            continue
        if lacking < 0:
            text, *extra = text.rsplit("\t", -lacking)
            if "".join(extra).strip():
                raise InputError(
                    f"{source}, line {number}: {width - lacking} cells, but the header has "
                    f"{width}. Name every column, and quote a cell that holds the separator."
                )
        elif lacking and separator == " ":
            raise InputError(
                f"{source}, line {number}: {width - lacking} cells, but the header has {width}. "
                "Spaces cannot show which cell is empty. Write NA there, or separate with tabs."
            )
        elif lacking:
            short.append(f"line {number}")
        yield text + "\t" * lacking
    account.name("set aside", "comment", "below the header", notes)
    account.name(
        "warning", "row", "shorter than the header", short, "Their last cells are read as missing."
    )


def _read_batches(rows: Iterator[str], reader: CellReader) -> Iterator[Batch]:
    """Arrow parses in other threads while this one reads on."""

    def parse(batch: list[str]) -> Batch:
        return reader.read(pc.split_pattern(pa.array(batch, pa.string()), "\t").flatten())

    threads = min(pa.cpu_count(), MOST_THREADS)
    jobs: deque[Future[Batch]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while batch := _next_batch(rows):
            jobs.append(pool.submit(parse, batch))
            if len(jobs) > 2 * threads:  # or the whole text would pile up in memory
                yield jobs.popleft().result()
    yield from (job.result() for job in jobs)


def _next_batch(rows: Iterator[str]) -> list[str]:
    batch, size = [], 0
    while size < BATCH_CHARACTERS and (row := next(rows, None)) is not None:
        batch.append(row)
        size += len(row)
    return batch
