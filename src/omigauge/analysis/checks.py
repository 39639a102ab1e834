"""Judge the checks, pooled over replicates, so that a correct run seldom raises any alarm."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import inf, sqrt
from typing import Any

import numpy as np
from scipy import special

from omigauge.analysis.cells import Cell, Record
from omigauge.analysis.estimates import t_quantile
from omigauge.analysis.scores import by_length, difference
from omigauge.arrays import Floats, Ints
from omigauge.study.job import row_key
from omigauge.study.store import Store

# Split evenly over a run's checks of the data, and again over those of mirrored cells. The two
# together stay well under 1 in 100, which leaves room for the normal approximation.
FALSE_ALARMS = 0.002
ROWS_AT_ONCE = 100_000
TERMS = 7  # target, jump, slack, n, Σa, Σb and Σ(a − target·b)², as in `model.realised`
FLAG_CHECKS = {"extreme": "extreme predictions", "unconverged": "unconverged fits"}


@dataclass(frozen=True, eq=False)
class _Pooled:
    names: list[tuple[str, str]]
    terms: Floats  # checks × TERMS
    checksums: Ints  # replicates × (blocks and the outcome); −1 where a replicate is missing


def _row(check: str, subject: str, target: float, realised: float, allowed: float) -> Record:
    passed = not abs(realised - target) > allowed
    return {
        "check": check,
        "subject": subject,
        "target": target,
        "realised": realised,
        "passed": passed,
        "allowed": allowed,
    }


def checks(design: Mapping[str, Any], cells: Sequence[Cell], store: Store) -> list[list[Record]]:
    """For each cell, its rows."""
    rows: list[list[Record]] = [[] for _ in cells]
    if "signatures" in cells[0].design:
        keys = [row_key(cell.design["key"], design["checks_key"]) for cell in cells]
        pooled = _pool(store, list(dict.fromkeys(keys)), design["about"]["replicates"])
        count = sum(len(one.names) for one in pooled.values())
        z = float(-special.ndtri(FALSE_ALARMS / 2 / max(count, 1)))
        for own, key in zip(rows, keys, strict=True):
            own.extend(_of_data(pooled[key], z) if key in pooled else ())
        for i, row in (
            *_paired(cells, [pooled.get(key) for key in keys]),
            *_mirrored(design, cells),
        ):
            rows[i].append(row)
    for own, cell in zip(rows, cells, strict=True):
        own.extend(_of_fits(cell))
    return rows


def _pool(store: Store, keys: Sequence[str], replicates: int) -> dict[str, _Pooled]:
    step, pooled = max(1, ROWS_AT_ONCE // replicates), {}
    for first in range(0, len(keys), step):
        some = keys[first : first + step]
        names: dict[int, list[tuple[str, str]]] = {}
        arrays: dict[tuple[str, int], Floats] = {}
        for key, replicate, table in store.scan(some, replicates):
            for i, row in zip(*np.unique(key, return_index=True), strict=True):
                if i not in names:
                    texts = table["check"][row].as_py(), table["subject"][row].as_py()
                    names[i] = list(zip(*texts, strict=True))
            for column in ("terms", "checksums"):
                for rows, values in by_length(table[column]):
                    for i in np.unique(key[rows]):
                        if (column, i) not in arrays:
                            arrays[column, i] = np.full(
                                (replicates, values.shape[1]), -1, values.dtype
                            )
                        own = key[rows] == i
                        arrays[column, i][replicate[rows][own]] = values[own]
        for i, labels in names.items():
            checksums = arrays["checksums", i]
            terms = arrays.pop(("terms", i), np.zeros((replicates, 0)))[checksums[:, 0] >= 0]
            terms = terms.reshape(len(terms), -1, TERMS) if labels else np.zeros((1, 0, TERMS))
            totals = np.hstack([terms[0, :, :3], terms[:, :, 3:].sum(axis=0)])
            pooled[some[i]] = _Pooled(labels, totals, checksums)
    return pooled


def _of_data(pooled: _Pooled, z: float) -> Iterator[Record]:
    for (check, subject), terms in zip(pooled.names, pooled.terms.tolist(), strict=True):
        target, jump, slack, n, a, b, squares = terms
        if b > 0:
            scatter = sqrt(max(squares - (a - target * b) ** 2 / n, 0))
            # The second term is Bernstein's. It covers small samples that met no rare value.
            allowed = (z * scatter + z * z * jump) / b + slack + 1e-9 * abs(target)
            yield _row(check, subject, target, a / b, allowed)


def _paired(
    cells: Sequence[Cell], pooled: Sequence[_Pooled | None]
) -> Iterator[tuple[int, Record]]:
    """Cells that differ only in noise must hold the same Z and Y."""
    groups: dict[tuple[Any, ...], list[tuple[int, str, Ints]]] = defaultdict(list)
    for i, (cell, own) in enumerate(zip(cells, pooled, strict=True)):
        names = [*(f"Z of {block}" for block in cell.lineup["blocks"]), "Y"]
        for j, signature in enumerate(cell.design["signatures"] if own else ()):
            assert own
            groups[tuple(signature)].append((i, names[j], own.checksums[:, j]))
    for (_, _, reference), *rest in groups.values():
        for i, name, checksums in rest:
            if (both := (reference >= 0) & (checksums >= 0)).any():
                same = float(np.mean(reference[both] == checksums[both]))
                yield i, _row("identical across cells", name, 1.0, same, 0.0)


def _mirrored(design: Mapping[str, Any], cells: Sequence[Cell]) -> Iterator[tuple[int, Record]]:
    pairs = []
    for mirror in design["mirrors"]:
        cell, other = cells[mirror["cell"]], cells[mirror["mirror"]]
        swap = dict(zip(mirror["swap"], reversed(mirror["swap"]), strict=True))
        for entry in cell.entries("strategy", "learner"):
            # A joint method or a plug-in is free to favour a block by its name or its place.
            if entry["role"] == "learner":
                twin = f"{swap.get(entry['blocks'][0], entry['blocks'][0])}:{entry['of']}"
            elif entry["rule"] not in ("joint", "plug-in"):
                twin = entry["name"]
            else:
                continue
            gap = difference(cell.scores[entry["name"]], other.scores[twin], cell.metric, 0)
            where = ", ".join(f"{name} = {level}" for name, level in other.labels.items())
            pairs.append((mirror["cell"], f"{entry['name']}, less {twin} at {where}", gap))
    for i, subject, gap in pairs:
        if gap.count > 1:
            allowed = t_quantile(gap.count - 1, FALSE_ALARMS / 2 / len(pairs)) * gap.mcse
            yield (
                i,
                _row("mirrored cells", subject, 0.0, gap.mean, allowed + 1e-9 if gap.sd else inf),
            )


def _of_fits(cell: Cell) -> Iterator[Record]:
    """The share of fits with each fault: by strategy where there is any, and else for all."""
    optional = {name for c in cell.lineup["comparisons"] for name in c["optional"]}
    shares: dict[str, dict[str, float]] = {"failed fits": {}}
    for name, scores in cell.scores.items():
        if scores.stored.any() and (scores.means or name not in optional):
            shares["failed fits"][name] = scores.failures / np.count_nonzero(scores.stored)
        for flag, raised in scores.flags.items():
            shares.setdefault(FLAG_CHECKS[flag], {})[name] = raised.mean
    for check in ("failed fits", *FLAG_CHECKS.values()):
        if by_name := shares.get(check):
            faults = {name: share for name, share in by_name.items() if share}
            for subject, share in (faults or {"all strategies": 0.0}).items():
                yield _row(check, subject, 0.0, float(share), 0.0)
