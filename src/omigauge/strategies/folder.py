"""The folder of CSV files that `simulate` writes and that a command plug-in reads."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
from pyarrow import csv

from omigauge.arrays import Floats
from omigauge.solvers.families import FAMILIES

ID_COLUMN = "sample_id"


def sample_ids(part: str, rows: range) -> list[str]:
    return [f"{part}_{row + 1}" for row in rows]


def outcome_columns(y: Floats, family: str) -> dict[str, Floats]:
    if family == "cox":
        return {"time": y[:, 0], "event": y[:, 1].astype(int)}
    return {"outcome": FAMILIES[family].strata(y) if FAMILIES[family].classes else y}


def append(path: Path, ids: list[str], names: Sequence[str], columns: Iterable[Floats]) -> None:
    """Add rows to a table, or start it. A missing value is an empty cell."""
    path.parent.mkdir(parents=True, exist_ok=True)
    arrays = [pa.array(ids), *(pa.array(column, from_pandas=True) for column in columns)]
    options = csv.WriteOptions(include_header=not path.exists())
    with path.open("ab") as file:
        csv.write_csv(pa.table(arrays, names=[ID_COLUMN, *names]), file, options)
