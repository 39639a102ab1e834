"""The file of a calibrated block: a row per feature, with its loadings and its two variances."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from omigauge.errors import InputError
from omigauge.identity import digest, digest_bytes
from omigauge.model.scenario import Loadings
from omigauge.model.settings import Block, Factor

VARIANCES = ["private", "noise"]
LAYOUT = "its columns are feature, one per factor, private and noise, separated by commas"


def read_loadings(path: Path) -> tuple[str, Loadings]:
    """The arrays, and a key that identifies them by content."""
    try:
        table = pd.read_csv(path, converters={0: str}, float_precision="round_trip")
    except (OSError, ValueError) as error:
        raise InputError(f"loadings: {path} cannot be read: {error}") from None
    table = table.rename(columns=str.strip).dropna(how="all", subset=None)
    if table.shape[1] < 3 or not set(VARIANCES) <= set(table.columns[1:]):
        raise InputError(f"loadings: {path} lacks the column private or noise; {LAYOUT}")
    table = table.set_index(table.columns[0])
    table = table[(table.index != "") | table.notna().any(axis=1)]
    values = table.apply(pd.to_numeric, errors="coerce").astype(float)
    bad = ~np.isfinite(values) | (values.lt(0) & values.columns.isin(VARIANCES))
    if table.empty or bad.any(axis=None):
        row, column = np.argwhere(bad)[0] if len(table) else (0, 0)
        raise InputError(
            f"loadings: {path}, feature {row + 1}, column {table.columns[column]}: write a number, "
            "and for a variance one that is 0 or above"
        )
    factors = tuple(name for name in table.columns if name not in VARIANCES)
    arrays = values[list(factors)].to_numpy(), *(values[name].to_numpy() for name in VARIANCES)
    key = digest(list(table.index), factors, [digest_bytes(array.tobytes()) for array in arrays])
    return key, Loadings(tuple(table.index), factors, *arrays)


def check_loadings(
    place: str, block: Block, loadings: Loadings, factors: Mapping[str, Factor]
) -> None:
    if block.features not in (None, len(loadings.features)):
        raise InputError(
            f"{place}.features is {block.features}, but {block.loadings} has "
            f"{len(loadings.features)}; remove the key"
        )
    for name in loadings.factors:
        if name not in factors or factors[name].copies != 1:
            raise InputError(
                f'{place}: {block.loadings} has a column "{name}"; list it under [factors], '
                "with one copy"
            )
