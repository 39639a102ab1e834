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
LAYOUT = "its columns are feature, one per factor, private and noise, named in its first line"


def read_loadings(path: Path) -> tuple[str, Loadings]:
    """The arrays, and a key that identifies them by content."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            separator = max(",;\t", key=file.readline().count)
        table = pd.read_csv(path, sep=separator, dtype=str, keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"loadings: {path} cannot be read: {error}") from None
    table = table.dropna(how="all").rename(columns=_heading)
    table = table.drop(
        columns=[c for c in table if c.startswith("Unnamed") and table[c].isna().all()]
    )
    if table.shape[1] < 3 or not set(VARIANCES) <= set(table.columns):
        raise InputError(f"loadings: {path} lacks the column private or noise; {LAYOUT}")
    table = table.set_index("feature" if "feature" in table else table.columns[0])
    if len(table) and str(table.index[-1]).strip().lower() in ("total", "sum"):
        raise InputError(f"loadings: {path} ends with a row of totals; remove it")
    values = table.apply(pd.to_numeric, errors="coerce").astype(float)
    bad = ~np.isfinite(values) | (values.lt(0) & values.columns.isin(VARIANCES))
    if table.empty or bad.any(axis=None):
        row, column = np.argwhere(bad)[0] if len(table) else (0, 0)
        raise InputError(
            f"loadings: {path}, feature {row + 1}, column {table.columns[column]}: write a number, "
            "and for a variance one that is 0 or above"
        )
    features = tuple(str(name).strip() for name in table.index)
    factors = tuple(name for name in table.columns if name not in VARIANCES)
    arrays = values[list(factors)].to_numpy(), *(values[name].to_numpy() for name in VARIANCES)
    key = digest(features, factors, [digest_bytes(array.tobytes()) for array in arrays])
    return key, Loadings(features, factors, *arrays)


def _heading(name: str) -> str:
    """A factor's name keeps its case, since the study spells it too."""
    name = name.strip()
    return name.lower() if name.lower() in ("feature", *VARIANCES) else name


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
