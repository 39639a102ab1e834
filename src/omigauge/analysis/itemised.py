"""The tables that go by sample, by feature or by replicate, with no averaging over replicates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from omigauge.analysis.cells import Cell
from omigauge.study.job import row_key
from omigauge.study.store import METRICS, Store


def tables(design: Mapping[str, Any], cell: Cell, store: Store) -> dict[str, pd.DataFrame]:
    """For the cell with no added noise."""
    cohort, entries = design["cohort"], cell.entries("strategy", "learner")
    keys = list(dict.fromkeys(row_key(cell.design["key"], entry["key"]) for entry in entries))
    found: dict[str, dict[int, dict[str, Any]]] = {key: {} for key in keys}
    columns = ["predictions", "selected"]
    for key, replicate, table in store.scan(keys, design["about"]["replicates"], columns):
        for i, r, row in zip(key.tolist(), replicate.tolist(), table.to_pylist(), strict=True):
            found[keys[i]][r] = row
    rows = {
        entry["name"]: dict(sorted(found[row_key(cell.design["key"], entry["key"])].items()))
        for entry in entries
    }
    return {
        "account": pd.DataFrame(cohort["account"]),
        "predictions": _predictions(cohort, rows, design["about"]["data"]),
        "selection": _selection(cohort["features"], rows),
    }


def _predictions(
    cohort: Mapping[str, Any], rows: Mapping[str, Mapping[int, Any]], data: Mapping[str, Any]
) -> pd.DataFrame:
    """Each sample's prediction from the split that held it out, in each repeat."""
    samples, classes = pd.DataFrame(cohort["samples"]), data["classes"]
    names = [f"prediction_{name}" for name in classes] if len(classes) > 2 else ["prediction"]
    columns = [samples.columns[0], "strategy", "repeat", "fold", *samples.columns[1:], *names]
    parts = []
    for strategy, by_replicate in rows.items():
        for replicate, row in by_replicate.items():
            if row["predictions"] is not None:
                repeat, fold = divmod(replicate, data["outer_folds"])
                held = np.array(cohort["held_out"][replicate])
                values = np.reshape(row["predictions"], (len(held), -1))
                where = np.tile([repeat, fold], (len(held), 1))
                parts.append((np.full(len(held), strategy, dtype=object), held, where, values))
    if not parts:
        return pd.DataFrame(columns=columns)
    strategies, held, where, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    table = samples.iloc[held].reset_index(drop=True).assign(strategy=strategies)
    table[["repeat", "fold"]], table[names] = where, values
    return (
        table[columns]
        .iloc[np.lexsort((held, where[:, 0], pd.factorize(strategies)[0]))]
        .reset_index(drop=True)
    )


def _selection(
    features: Mapping[str, list[str]], rows: Mapping[str, Mapping[int, Any]]
) -> pd.DataFrame:
    """The share of splits in which each feature had a coefficient, if it ever had one."""
    named = [(block, feature) for block, names in features.items() for feature in names]
    records = []
    for strategy, by_replicate in rows.items():
        chosen = [row["selected"] for row in by_replicate.values() if row["selected"] is not None]
        counts = np.bincount(np.array([j for some in chosen for j in some], dtype=np.intp))
        for j in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]:
            records.append((strategy, *named[j], counts[j] / len(chosen), len(chosen)))
    return pd.DataFrame(records, columns=["strategy", "block", "feature", "selected", "replicates"])


def replicate_rows(design: Mapping[str, Any], store: Store) -> pd.DataFrame:
    """The stored rows of this design, under each cell's labels and each strategy's name."""
    index = pd.DataFrame(
        cell["labels"] | {"strategy": entry["name"], "key ": row_key(cell["key"], entry["key"])}
        for cell in design["cells"]
        for entry in design["lineups"][cell["lineup"]]["entries"]
    )
    columns = ["key", "replicate", "error", *METRICS, "reliance"]
    found = store.scan(index["key "].unique().tolist(), design["about"]["replicates"], columns)
    parts = [table.to_pandas() for _, _, table in found] or [pd.DataFrame(columns=columns)]
    rows = pd.concat(parts).drop_duplicates(["key", "replicate"]).sort_values("replicate")
    rows = rows.drop(columns=[name for name in METRICS if rows[name].isna().all()])
    return index.merge(rows.rename(columns={"key": "key "}), on="key ").drop(columns="key ")
