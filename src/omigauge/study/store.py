"""The per-replicate rows, as Parquet files that are each written whole or not at all."""

import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from omigauge.arrays import Ints, Mask
from omigauge.atomic import replacing
from omigauge.study.scoring import Row

METRICS = (
    *("mse", "r2", "corr2", "mse_exact", "r2_exact", "corr2_exact"),
    *("auc", "log_loss", "brier", "balanced_accuracy", "concordance"),
)
FLAGS = ("extreme", "unconverged")
_IDENTITY = [("key", pa.string()), ("replicate", pa.int32())]
ROWS = pa.schema(
    [
        *_IDENTITY,
        ("strategy", pa.string()),
        ("error", pa.string()),
        *((name, pa.float64()) for name in (*METRICS, *FLAGS)),
        *((name, pa.list_(pa.float64())) for name in ("reliance", "predictions")),
        *((name, pa.list_(pa.float64())) for name in ("coefficients", "directions")),
        ("selected", pa.list_(pa.int64())),
    ]
)
CHECK_ROWS = pa.schema(
    [
        *_IDENTITY,
        *((name, pa.list_(pa.string())) for name in ("check", "subject")),
        ("terms", pa.list_(pa.float64())),
        ("checksums", pa.list_(pa.int64())),
    ]
)
# Small files are merged, up to about this size.
MERGED_BYTES = 8 * 2**20


class Store:
    """`on_damage` is told of each file that cannot be read. Its rows then count as missing."""

    def __init__(self, folder: Path, schema: pa.Schema, on_damage: Callable[[Path], None]) -> None:
        self.folder, self._schema, self._on_damage = folder, schema, on_damage

    def append(self, rows: Sequence[Row]) -> None:
        if rows:
            self._write(pa.Table.from_pylist(rows, self._schema))

    def _write(self, table: pa.Table, path: Path | None = None) -> None:
        self.folder.mkdir(exist_ok=True)
        path = path or self.folder / f"{time.time_ns():x}-{uuid.uuid4().hex[:8]}.parquet"
        with replacing(path) as draft:
            pq.write_table(table, draft, compression="zstd", write_page_checksum=True)

    def _files(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*.parquet"))

    def _read(self, path: Path, columns: Sequence[str] | None = None) -> pa.Table | None:
        try:
            content = pa.BufferReader(path.read_bytes())
        except FileNotFoundError:  # merged away by a run that is still going
            return None
        try:
            file = pq.ParquetFile(content, page_checksum_verification=True)
            return file.read(columns, use_threads=False)
        except (pa.ArrowException, OSError):
            self._on_damage(path)
            return None

    def scan(
        self, keys: Sequence[str], replicates: int, columns: Sequence[str] | None = None
    ) -> Iterator[tuple[Ints, Ints, pa.Table]]:
        """File by file, the rows with these keys, with their places in `keys` and replicates."""
        wanted = pa.array(keys, pa.string())
        for path in self._files():
            if (heads := self._read(path, ["key", "replicate"])) is None:
                continue
            position, replicate = _locate(heads, wanted)
            kept = (position >= 0) & (replicate < replicates)
            if kept.any() and (table := self._read(path, columns)) is not None:
                yield position[kept], replicate[kept], table if kept.all() else table.filter(kept)

    def done(self, keys: Sequence[str], replicates: int) -> Mask:
        """Which keys have which replicates. Reads every column, so that damage is found now."""
        done = np.zeros((len(keys), replicates), dtype=bool)
        for position, replicate, _ in self.scan(keys, replicates):
            done[position, replicate] = True
        return done

    def forget_failures(self, keys: Sequence[str]) -> None:
        wanted = pa.array(keys, pa.string())
        for path in self._files():
            if (table := self._read(path)) is not None:
                failed = pc.and_(table["error"].is_valid(), pc.is_in(table["key"], wanted))
                if pc.any(failed).as_py():
                    self._write(table.filter(pc.invert(failed)), path)

    def merge(self) -> None:
        """Merge small files. If this is cut short, rows stand twice until it runs again."""
        group: list[Path] = []
        size = 0
        for path in [*self._files(), None]:
            if path is not None and (own := path.stat().st_size) < MERGED_BYTES:
                group.append(path)
                size += own
            if len(group) > 1 and (path is None or size >= MERGED_BYTES):
                self._merge(group)
                group, size = [], 0

    def _merge(self, paths: list[Path]) -> None:
        tables = {path: table for path in paths if (table := self._read(path)) is not None}
        if not tables:
            return
        table = pa.concat_tables(tables.values(), promote_options="default")
        position, replicate = _locate(table, pc.unique(table["key"]).sort())
        _, first = np.unique(position.astype(np.int64) << 32 | replicate, return_index=True)
        self._write(table.take(first))
        for path in tables:
            path.unlink()


def _locate(table: pa.Table, keys: pa.Array) -> tuple[Ints, Ints]:
    position = pc.index_in(table["key"], keys).fill_null(-1)
    return position.to_numpy(), table["replicate"].to_numpy()
