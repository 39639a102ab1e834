"""`omigauge simulate`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omigauge.api.execution import PathLike
from omigauge.arrays import Floats
from omigauge.errors import InputError
from omigauge.memory import Memory
from omigauge.strategies import folder as layout
from omigauge.study.file import StudyLike, load
from omigauge.study.folder import Folder
from omigauge.study.job import source_of
from omigauge.study.simulated import Rows, Simulated

PARTS = ("train", "test")


@dataclass(frozen=True, eq=False)
class Simulation:
    """One replicate of one cell. Blocks hold raw values, by name, with samples in rows."""

    levels: dict[str, Any]
    train: dict[str, pd.DataFrame]
    train_outcome: pd.DataFrame
    test: dict[str, pd.DataFrame]
    test_outcome: pd.DataFrame
    truth: dict[str, pd.DataFrame]  # the error-free Z of the training rows


def simulate(
    study: StudyLike,
    out: PathLike | None = None,
    *,
    replicate: int = 0,
    levels: Mapping[str, Any] | None = None,
    h5mu: bool = False,
) -> Simulation:
    """The data that `run` fits in one replicate. An axis not in `levels` takes its first level."""
    labels, source = _chosen(study, replicate, levels)
    if out:
        write_simulation(study, out, replicate=replicate, levels=levels, h5mu=h5mu)
    frames = {part: _frames(source, replicate, part) for part in PARTS}
    train, test = ({b: frames[part][b] for b in source.blocks} for part in PARTS)
    truth = {block: frames["train"][f"truth/{block}"] for block in source.blocks}
    return Simulation(
        labels, train, frames["train"]["outcome"], test, frames["test"]["outcome"], truth
    )


def write_simulation(
    study: StudyLike,
    out: PathLike,
    *,
    replicate: int = 0,
    levels: Mapping[str, Any] | None = None,
    h5mu: bool = False,
) -> dict[str, Any]:
    """Write a replicate a chunk at a time, and give its cell's levels."""
    labels, source = _chosen(study, replicate, levels)
    if h5mu and not find_spec("mudata"):
        raise InputError('--h5mu needs mudata: pip install ".[h5mu]" in a clone')
    folder = Folder(Path(out))
    with folder.claim("simulate"):
        # Only what the last simulation wrote is cleared: the user may have added files since.
        listing = folder.path / ".written"
        for name in listing.read_text().split() if listing.exists() else ():
            (folder.path / name).unlink(missing_ok=True)
        tables = [*source.blocks, "outcome"]
        names = [f"{part}/{table}.csv" for part in PARTS for table in tables]
        names += [f"train/truth/{block}.csv" for block in source.blocks]
        names += [f"{part}.h5mu" for part in PARTS if h5mu]
        if taken := next((name for name in names if (folder.path / name).exists()), None):
            raise InputError(f"{folder.path / taken} is in the way; move it, or use another --out")
        folder.write(listing.name, " ".join(names))
        for part in PARTS:
            for table, rows, columns, values in _tables(source, replicate, part):
                ids = layout.sample_ids(part, rows)
                layout.append(folder.path / part / f"{table}.csv", ids, columns, values.T)
            if h5mu:
                _write_h5mu(folder.path / f"{part}.h5mu", source, _frames(source, replicate, part))
    return labels


def _chosen(
    study: StudyLike, replicate: int, levels: Mapping[str, Any] | None
) -> tuple[dict[str, Any], Simulated]:
    if replicate < 0:
        raise InputError(f"--replicate is {replicate}; replicates count from 0")
    cell = load(study).cell(levels or {})
    return cell.labels, source_of(cell)


def _tables(
    source: Simulated, replicate: int, part: str
) -> Iterator[tuple[str, range, list[str], Floats]]:
    """Chunk by chunk: a table's name, its rows, its columns and its values."""
    features = {name: block.features for name, block in source.scenario.blocks.items()}
    for sample in source.samples(replicate, part, Memory(0)):
        rows = sample.streams.rows
        for name, block in sample.blocks.items():
            yield name, rows, features[name], block.raw
            if part == "train":
                yield f"truth/{name}", rows, features[name], block.truth
        outcome = layout.outcome_columns(sample.outcomes.y, source.family.name)
        yield "outcome", rows, list(outcome), np.column_stack(list(outcome.values()))


def _frames(source: Simulated, replicate: int, part: str) -> dict[str, pd.DataFrame]:
    n = source.n_train if part == "train" else source.n_test
    joined: dict[str, tuple[list[str], Rows]] = {}
    for table, _, columns, values in _tables(source, replicate, part):
        joined.setdefault(table, (columns, Rows(n)))[1].add(values)
    index = pd.Index(layout.sample_ids(part, range(n)), name=layout.ID_COLUMN)
    return {
        table: pd.DataFrame(rows.all, index, columns, copy=False)
        for table, (columns, rows) in joined.items()
    }


def _write_h5mu(path: Path, source: Simulated, frames: dict[str, pd.DataFrame]) -> None:
    import anndata
    import mudata

    with mudata.set_options(pull_on_update=False):
        data = mudata.MuData({block: anndata.AnnData(frames[block]) for block in source.blocks})
        data.obs = frames["outcome"]
        data.write(path)
