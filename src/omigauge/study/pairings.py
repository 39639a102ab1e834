"""Which cells are to be read side by side."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

from omigauge.identity import digest
from omigauge.model.settings import Population
from omigauge.study.file import Cell, Study

Record = dict[str, Any]


def along_noise(study: Study) -> Iterator[Record]:
    """Each cell on a noise axis, with the cell that differs only in having that axis's least."""
    for axis in study.grid.axes:
        if not (blocks := study.grid.noisy_blocks(axis)):
            continue
        lines: dict[tuple[Any, ...], list[tuple[float, int]]] = defaultdict(list)
        for i, cell in enumerate(study.cells):
            noises = [b.noise for name, b in cell.settings.blocks.items() if name in blocks]
            others = tuple(v for name, v in cell.labels.items() if name not in axis.columns)
            if noises:
                lines[others].append((sum(noises) / len(noises), i))
        for line in lines.values():
            (least, reference), *rest = sorted(line)
            # An axis that trades one block's noise for another's has no cleanest level.
            for noise, i in (
                pair for pair in rest if _noisier(study.cells[pair[1]], study.cells[reference])
            ):
                where = {"cell": i, "reference": reference, "block": "+".join(blocks)}
                yield where | {"from_noise": least, "to_noise": noise}


def _noisier(cell: Cell, reference: Cell) -> bool:
    own, other = cell.settings.blocks, reference.settings.blocks
    changes = [own[name].noise - other[name].noise for name in own.keys() & other.keys()]
    return min(changes, default=0) >= 0 < max(changes, default=0)


def mirrors(study: Study) -> Iterator[Record]:
    """Pairs of cells that turn into each other when two blocks swap names."""
    names = list(study.settings.blocks)
    for a, b in combinations(names if len(names) <= 6 and len(study.cells) > 1 else [], 2):
        swapped = {a: b, b: a}
        usable = [(i, cell) for i, cell in enumerate(study.cells) if _can_mirror(cell, a, b)]
        shapes = {_shape(cell, {}): i for i, cell in usable}
        for i, cell in usable:
            if (j := shapes.get(_shape(cell, swapped), i)) > i and _shape(cell, {}) != _shape(
                cell, swapped
            ):
                yield {"cell": i, "mirror": j, "swap": [a, b]}


def _can_mirror(cell: Cell, a: str, b: str) -> bool:
    """Whatever the seed fixes for a block by its name makes the block unlike any other."""
    s = cell.settings
    if a not in s.blocks or b not in s.blocks or s.outcome.interactions or s.outcome.thresholds:
        return False
    return not any(
        block.loadings or block.batch_variance or block.noise_spread or block.assay != "gaussian"
        for block in s.blocks.values()
    )


def _shape(cell: Cell, renamed: dict[str, str]) -> str:
    """The cell, with each factor known only by its settings and the scores that it feeds."""
    s = cell.settings
    feeds: dict[str, list[Any]] = {name: [] for name in s.factors}
    blocks = {}
    for name, block in s.blocks.items():
        for position, score in enumerate(block.scores):
            for factor, share in score.shares.items():
                feeds[factor].append((renamed.get(name, name), position, share))
        bare = tuple(replace(score, shares={}) for score in block.scores)
        blocks[renamed.get(name, name)] = replace(block, scores=bare)
    factors = sorted(digest(s.factors[name], sorted(fed)) for name, fed in feeds.items())
    rest = Population(blocks, {}, s.outcome, s.batches)
    return digest(rest, factors, s.seed, s.n_train, s.n_test, s.folds, s.strategy)
