"""DataFrames and the modalities of a MuData, made into tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from omigauge.data.account import Account
from omigauge.data.cells import CellReader
from omigauge.data.grid import verbatim_columns
from omigauge.data.options import Options
from omigauge.data.spelling import tidy
from omigauge.data.table import Table, pieces
from omigauge.errors import InputError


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
    return frame_table(source, name, options, account)


def frame_table(frame: pd.DataFrame, source: str, options: Options, account: Account) -> Table:
    """The table that holds a frame's index, then its columns."""
    if frame.empty:
        raise InputError(f"{source} is empty.")
    index = frame.index.to_frame(index=False)
    levels = index.shape[1]
    names = [*frame.index.names, *frame.columns.to_flat_index()]
    header = ["" if name is None else tidy(str(name)) for name in names]
    verbatim = verbatim_columns(header, options)
    numeric = np.array([False] * levels + [dtype.kind in "fiub" for dtype in frame.dtypes])
    numeric[verbatim] = False

    others = np.flatnonzero(~numeric)
    cells = np.hstack(
        [index.to_numpy(object), frame.iloc[:, others[levels:] - levels].to_numpy(object)]
    ).ravel()
    text = np.where(pd.isna(cells), "", np.frompyfunc(cell_text, 1, 1)(cells))
    kept = np.flatnonzero(np.isin(others, verbatim)).tolist()
    reader = CellReader(len(others), kept, options.decimal or "point", options.missing)
    words = reader.table([reader.read(pa.array(text, pa.string()))], source, header, account)

    numbers = np.empty((len(frame), len(header)), order="F")
    for piece in pieces(np.flatnonzero(numeric)):
        numbers[:, piece] = frame.iloc[:, piece - levels].to_numpy(np.float64, na_value=np.nan)
    numbers[:, others] = words.numbers
    reader.blank_missing_numbers(numbers)
    return replace(words, numbers=numbers, word_columns=others[words.word_columns], in_memory=True)


def cell_text(value: object) -> str:
    """A typed cell as a text file would hold it."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
