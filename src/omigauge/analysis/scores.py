"""Stored rows, gathered by fit. Only the score that verdicts use is kept for every replicate."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omigauge.analysis.estimates import Estimate, estimate
from omigauge.arrays import Floats, Mask
from omigauge.study.store import FLAGS, METRICS, Store

# Rows are read this many at a time and put in order, so no result depends on how they lie on disk.
ROWS_AT_ONCE = 1_500_000
VECTORS = ("reliance", "coefficients", "directions")
DECISIVE = ("r2", "r2_exact", "auc", "concordance")


@dataclass(frozen=True, eq=False)
class Scores:
    """One fit in one cell, over the replicates."""

    stored: Mask
    failed: Mask
    errors: dict[str, list[int]]  # each message's count and first replicate
    by_replicate: dict[str, Floats] = field(default_factory=dict)  # NaN without a score
    means: dict[str, Estimate] = field(default_factory=dict)
    flags: dict[str, Estimate] = field(default_factory=dict)
    reliance: list[Estimate] = field(default_factory=list)  # by block
    spreads: dict[str, float] = field(default_factory=dict)

    @property
    def failures(self) -> int:
        return int(np.count_nonzero(self.failed))


def gather(store: Store, keys: Sequence[str], replicates: int, overlap: float) -> dict[str, Scores]:
    step = max(1, ROWS_AT_ONCE // replicates)
    scores: dict[str, Scores] = {}
    for first in range(0, len(keys), step):
        scores |= _gather(store, keys[first : first + step], replicates, overlap)
    return scores


def _gather(
    store: Store, keys: Sequence[str], replicates: int, overlap: float
) -> dict[str, Scores]:
    shape = len(keys), replicates
    stored, error = np.zeros(shape, dtype=bool), np.full(shape, -1, dtype=np.int32)
    messages: dict[str, int] = {}
    cubes: dict[tuple[str, int], Floats] = {}  # by column, and a vector's length

    def cube(name: str, *length: int) -> Floats:
        if (key := (name, *(length or (0,)))) not in cubes:
            cubes[key] = np.full((*shape, *length), np.nan)  # type: ignore[index]
        return cubes[key]  # type: ignore[index]

    for key, replicate, table in store.scan(
        keys, replicates, ["error", *METRICS, *FLAGS, *VECTORS]
    ):
        stored[key, replicate] = True
        if (failed := table["error"].is_valid().to_numpy()).any():
            said = table["error"].drop_null().to_pylist()
            codes = [messages.setdefault(message, len(messages)) for message in said]
            error[key[failed], replicate[failed]] = codes
        for name in (*METRICS, *FLAGS):
            if table[name].null_count < len(table):
                cube(name)[key, replicate] = table[name].to_numpy()
        for name in VECTORS:
            for rows, values in by_length(table[name]):
                cube(name, values.shape[1])[key[rows], replicate[rows]] = values

    def of(i: int) -> Scores:
        failed = error[i] >= 0
        codes, first, count = np.unique(error[i, failed], return_index=True, return_counts=True)
        texts, where = list(messages) if len(codes) else [], np.flatnonzero(failed)
        errors = {
            texts[c]: [int(n), int(where[f])] for c, f, n in zip(codes, first, count, strict=True)
        }
        scores = Scores(stored[i], failed, errors)
        for (name, length), values in cubes.items():
            if np.isnan(values[i]).all():
                continue
            if name == "reliance":
                scores.reliance.extend(estimate(column, overlap) for column in values[i].T)
            elif length:
                whole = values[i][~np.isnan(values[i, :, 0])]
                if len(whole) > 1:
                    scores.spreads[name] = float(np.sqrt(whole.var(axis=0, ddof=1).sum()))
            else:
                (scores.flags if name in FLAGS else scores.means)[name] = estimate(
                    values[i], overlap
                )
                if name in DECISIVE:
                    scores.by_replicate[name] = values[i]
        return scores

    return {key: of(i) for i, key in enumerate(keys)}


def by_length(column: pa.ChunkedArray) -> list[tuple[Mask, Floats]]:
    """A column of lists as matrices: for each length, which rows have it, and their values."""
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    flat = pc.list_flatten(column).to_numpy()
    return [
        (lengths == length, flat[np.repeat(lengths == length, lengths)].reshape(-1, length))
        for length in np.unique(lengths[lengths > 0]).tolist()
    ]


def common_metric(metric: str, *sides: Scores) -> str:
    """Exact risks where every side has them, and held-out scores for all otherwise."""
    exact = f"{metric}_exact"
    return exact if sides and all(exact in side.by_replicate for side in sides) else metric


def difference(a: Scores, b: Scores, metric: str, overlap: float) -> Estimate:
    """a − b, paired by replicate."""
    metric = common_metric(metric, a, b)
    if metric not in a.by_replicate or metric not in b.by_replicate:
        return estimate(np.zeros(0))
    return estimate(a.by_replicate[metric] - b.by_replicate[metric], overlap)
