"""What the oracle reaches in each cell, from one block and from all."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from omigauge.analysis.estimates import ROUNDING
from omigauge.render.basis import MARKS, basis_note, qualified
from omigauge.render.document import Table
from omigauge.render.view import CELL, View, left_out, spaced
from omigauge.render.wording import fixed, paragraph

# Past this, a cell's levels get a line of their own.
LONGEST_HEADER = 40


@dataclass(frozen=True)
class Limits:
    cell: int
    block: str  # the best single one
    single: float
    best: float  # this and the rest are from all blocks
    stack: float
    average: float

    @property
    def gain(self) -> float:
        return self.best - self.single


def limits(view: View, cells: Iterable[int]) -> list[Limits]:
    table = view.table("oracle")
    table = table[table[CELL].isin(list(cells))]
    metrics = np.array(view.metrics)[table[CELL]]
    values = np.zeros(len(table))
    for metric in set(metrics):
        values = np.where(metrics == metric, table[metric], values)
    singles: dict[int, tuple[str, float]] = {}
    whole: dict[tuple[int, str], float] = {}
    columns = [table[name].tolist() for name in (CELL, "predictor", "blocks")]
    for cell, rule, blocks, value in zip(*columns, values.tolist(), strict=True):
        whole[cell, rule] = value  # subsets are listed by size, so all blocks come last
        if "+" not in blocks and (cell not in singles or value > singles[cell][1] + 1e-12):
            singles[cell] = blocks, value
    return [
        Limits(cell, block, one, *(whole.get((cell, r), one) for r in ("best", "stack", "average")))
        for cell, (block, one) in singles.items()
    ]


def uncorrelated(view: View) -> Iterator[str]:
    """In place of a figure that would be empty."""
    correlations = view.tables["overlap"]["block_correlation"].dropna()
    if len(correlations) and not (correlations > ROUNDING).any():
        yield (
            qualified(view, "In the population")
            + ", the blocks are uncorrelated and do not overlap."
        )


def limit_table(view: View, most: int) -> Table:
    found = limits(view, spaced(view.cells, most))
    inline = len("".join(view.columns)) + 2 * len(view.columns) <= LONGEST_HEADER
    rows: list[Sequence[str] | str] = []
    for own in found:
        numbers = [fixed(v) for v in (own.single, own.best, own.gain, own.stack, own.average)]
        numbers[2] += MARKS[view.bases[own.cell]]
        rows += [view.label(own.cell)] * (not inline)
        rows.append([*(view.values(own.cell) if inline else ()), own.block, *numbers])
    numeric = ["alone", "all blocks", "gain", "stack", "average"]
    note = paragraph(
        "Stack and average are the limits of those rules.",
        basis_note(view, marked=True),
        left_out("oracle", cells=(len(found), len(view.cells))),
    )
    header = [*(view.columns if inline else ()), "best block", *numeric]
    return Table(f"The oracle's {view.metric}", header, rows, [*view.columns, *numeric], note)
