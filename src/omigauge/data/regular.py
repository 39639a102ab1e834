"""Many rows with nothing unusual in them, which Arrow's CSV reader takes much faster."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from omigauge.data.cells import Batch, CellReader
from omigauge.data.records import COMMENT_MARKS

FEWEST_ROWS = 300  # with fewer, its cost for each column outweighs what it saves on the cells
# Where these are met, Arrow and `records` may split a line differently, or a row may be no data.
UNUSUAL_CELL = '["\t\n]'
UNUSUAL_START = rf"^([^!-~]*$|{'|'.join(COMMENT_MARKS)})"


def read_regular(text: str, separator: str, reader: CellReader) -> Batch | None:
    """None if the text holds anything that `reader` has not met in these columns before."""
    if separator == " " or len(text) < FEWEST_ROWS * text.find("\n"):
        return None
    if '"' in text and text.count('"') % 2:  # Arrow would close a cell that was cut short.
        return None
    wordy = np.flatnonzero(reader.wordy)
    types = {str(j): pa.string() if own else pa.float64() for j, own in enumerate(reader.wordy)}
    try:
        table = csv.read_csv(
            pa.py_buffer(text.encode()),
            csv.ReadOptions(column_names=list(types), block_size=2**21),
            csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=types,
                null_values=["", *reader.spellings],
                decimal_point="," if reader.decimal == "comma" else ".",
            ),
        )
    except pa.ArrowInvalid:
        return None
    columns = table.columns
    cells = pa.concat_arrays([part for j in wordy for part in columns[j].chunks])
    if _matches(cells, UNUSUAL_CELL) or _matches(columns[0], UNUSUAL_START):
        return None
    numbers = np.empty((reader.width, len(table)))
    for j in np.flatnonzero(~reader.wordy):
        numbers[j] = columns[j].to_numpy()
        # Arrow reads "nan" and "inf" as numbers, where the account must name them.
        if np.count_nonzero(np.isfinite(numbers[j])) + columns[j].null_count < len(table):
            return None
    places = (wordy[:, None] + reader.width * np.arange(len(table))).ravel()
    order = places.argsort(kind="stable")
    return reader.completed(numbers.T.ravel(), cells.take(order), places[order])


def _matches(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(cells, pattern)).as_py())
