"""Typed columns, from a DataFrame, an AnnData or a Parquet file, made into tables."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from omigauge.arrays import Ints
from omigauge.data.account import Account
from omigauge.data.cells import CellReader
from omigauge.data.grid import verbatim_columns
from omigauge.data.options import Options
from omigauge.data.spelling import cell_text, tidy
from omigauge.data.table import Table, pieces
from omigauge.errors import InputError


class Columns(NamedTuple):
    """A frame that is taken a few columns at a time, so that it is never held twice."""

    rows: pd.Index
    names: list[Any]
    numeric: list[bool]
    take: Callable[[Ints], pd.DataFrame]


def object_table(source: Any, options: Options, account: Account) -> Table:
    """The table of a DataFrame, a Series or an AnnData."""
    name = f"The {options.name} table"
    if isinstance(source, pd.Series):
        source = source.to_frame(options.name if source.name is None else source.name)
    elif hasattr(source, "to_df"):
        if source.X is None:
            raise InputError(f"{name} has no matrix X. Copy the layer to use into X.")
        source = source.to_df()
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"{name} is a {type(source).__name__}. Give a path, or a DataFrame with sample ids."
        )
    numeric = [dtype.kind in "fiub" for dtype in source.dtypes]
    names = list(source.columns.to_flat_index())
    columns = Columns(source.index, names, numeric, lambda some: source.iloc[:, some])
    return replace(_table(columns, name, options, account), in_memory=True)


def parquet_table(path: Path, options: Options, account: Account) -> Table:
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
        if len(set(schema.names)) < len(schema):
            raise InputError(f"{path} repeats a column's name. Rename all but one.")
        index = file.read([], use_pandas_metadata=True)
        fields = [field for field in schema if field.name not in index.column_names]

        def take(some: Ints) -> pd.DataFrame:
            part = file.read([fields[j].name for j in some], use_threads=False)
            return part.replace_schema_metadata().to_pandas(integer_object_nulls=True)

        numeric = [pa.types.is_floating(f.type) or pa.types.is_integer(f.type) for f in fields]
        columns = Columns(index.to_pandas().index, [f.name for f in fields], numeric, take)
        return _table(columns, str(path), options, account)


def _table(columns: Columns, source: str, options: Options, account: Account) -> Table:
    """The table that holds a frame's index, then its columns."""
    if not len(columns.rows) or not columns.names:
        raise InputError(f"{source} is empty.")
    index = columns.rows.to_frame(index=False)
    levels = index.shape[1]
    names = [*columns.rows.names, *columns.names]
    header = ["" if name is None else tidy(str(name)) for name in names]
    verbatim = verbatim_columns(header, options)
    numeric = np.array([False] * levels + columns.numeric)
    numeric[verbatim] = False

    others = np.flatnonzero(~numeric)
    parts = [index, columns.take(others[levels:] - levels)]
    cells = np.hstack([part.to_numpy(object) for part in parts if part.shape[1]]).ravel()
    text = np.where(pd.isna(cells), "", np.frompyfunc(cell_text, 1, 1)(cells))
    kept = np.flatnonzero(np.isin(others, verbatim)).tolist()
    reader = CellReader(len(others), kept, options.decimal or "point", options.missing)
    words = reader.table([reader.read(pa.array(text, pa.string()))], source, header, account)

    numbers = np.empty((len(index), len(header)), order="F")
    for piece in pieces(np.flatnonzero(numeric), len(index)):
        numbers[:, piece] = columns.take(piece - levels).to_numpy(np.float64, na_value=np.nan)
    numbers[:, others] = words.numbers
    reader.blank_missing_numbers(numbers)
    return replace(words, numbers=numbers, word_columns=others[words.word_columns])
