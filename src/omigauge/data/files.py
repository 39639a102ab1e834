"""One reader for each file format."""

import bz2
import gzip
import lzma
import os
import warnings
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import pyarrow as pa

from omigauge.data.account import Account, count
from omigauge.data.frames import object_table, parquet_table
from omigauge.data.grid import head_of, read_grid
from omigauge.data.options import Options
from omigauge.data.records import SEPARATORS, Text, find_separator
from omigauge.data.regular import FEWEST_ROWS
from omigauge.data.spelling import cell_text
from omigauge.data.table import Table
from omigauge.errors import InputError

SMALL_BYTES = 600_000  # a smaller file with few rows is quickest in one piece
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_table(source: Any, options: Options, account: Account) -> Table:
    """Read a path, a DataFrame, a Series or an AnnData."""
    if not isinstance(source, str | os.PathLike):
        return object_table(source, options, account)
    path = _existing(source)
    try:
        return READERS.get(path.suffix.lower(), _read_text)(path, options, account)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, pa.ArrowException) as error:
        raise _unreadable(path, error) from None


def read_mudata(source: str | os.PathLike[str]) -> Any:
    path = _existing(source)
    # The library warns of changes to its own interface, and of names that modalities share.
    with warnings.catch_warnings(action="ignore"):
        mudata = _extra("mudata", "h5mu", path)
        try:
            return mudata.read_h5mu(path)
        except (OSError, KeyError, ValueError) as error:
            raise _unreadable(path, error) from None


def _read_text(path: Path, options: Options, account: Account) -> Table:
    try:
        with OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as file:
            head = head_of(file)
            separator = find_separator(head)
            account.add("file", f"{path}: text, separated by {SEPARATORS[separator]}.")
            few_rows = FEWEST_ROWS * max(map(len, head), default=0)
            if path.stat().st_size < min(SMALL_BYTES, few_rows):
                head.append(file.read())
            text = Text(str(path), separator, file=file)
            text.waiting = text.split("".join(head))
            return read_grid(text, options, account)
    except UnicodeDecodeError:
        raise InputError(
            f'{path} is not UTF-8 text. Save it as "CSV UTF-8", or give an .xlsx, .parquet or '
            ".h5mu file, or text compressed as .gz, under that ending."
        ) from None


def _read_workbook(path: Path, options: Options, account: Account) -> Table:
    calamine = _extra("python_calamine", "xlsx", path)
    try:
        book = calamine.CalamineWorkbook.from_path(str(path))
        names = [options.sheet] if options.sheet in book.sheet_names else book.sheet_names
        # It warns of a new default for merged cells, which are not used here.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheets = {name: book.get_sheet_by_name(name) for name in names}
    except calamine.CalamineError as error:
        raise _unreadable(path, error) from None
    # A sheet of notes has one row or one column.
    tables = [name for name, sheet in sheets.items() if min(sheet.height, sheet.width) > 1]
    if not tables:
        raise InputError(f"{path} holds no table with a header and rows of values.")
    if options.sheet not in tables and (options.sheet or len(tables) > 1):
        raise InputError(
            f"{path} has tables on the sheets {', '.join(map(repr, tables))}. "
            f"Choose one with --sheet {options.name}=SHEET."
        )
    name, sheet = tables[0], sheets[tables[0]]
    account.add(
        "file",
        f"{path}: sheet {name!r} of a workbook with {count(len(book.sheet_names), 'sheet')}.",
    )
    rows = (
        "\t".join([cell_text(cell).replace("\t", " ") for cell in row]) for row in sheet.to_python()
    )
    records = enumerate(rows, start=sheet.start[0] + 1)
    return read_grid(Text(f"{path}, sheet {name!r}", "\t", records), options, account)


def _read_parquet(path: Path, options: Options, account: Account) -> Table:
    account.add("file", f"{path}: Parquet.")
    return parquet_table(path, options, account)


READERS = {
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".xls": _read_workbook,
    ".ods": _read_workbook,
    ".parquet": _read_parquet,
    ".pq": _read_parquet,
}


def _existing(source: str | os.PathLike[str]) -> Path:
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file.")
    return path


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} cannot be read: {error}")


def _extra(module: str, extra: str, path: Path) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            f"Reading {path} needs the {extra} extra. In your clone of omigauge, run: "
            f'pip install ".[{extra}]"'
        ) from None
