"""The samples of the outcome table, and which of them remain."""

from collections.abc import Collection, Mapping

import numpy as np

from omigauge.arrays import Ints
from omigauge.data.account import Account, count, few
from omigauge.data.columns import Column
from omigauge.data.groups import found_groups, named_groups
from omigauge.data.ids import index_samples
from omigauge.data.options import Options
from omigauge.data.places import Place, describe_place
from omigauge.data.spelling import fold, id_columns
from omigauge.data.table import Table
from omigauge.errors import InputError

FEWEST_SAMPLES = 4


class Cohort:
    """Starts from every id of the outcome table. Each sample that leaves is accounted for."""

    def __init__(
        self,
        table: Table,
        place: Place,
        roles: dict[str, int],
        options: Options,
        outcome_account: Account,
        account: Account,
    ) -> None:
        self.table, self.roles, self.options, self.account = table, roles, options, account
        self.index = index_samples(
            dict(enumerate(place.ids)), table.source, options, outcome_account
        )
        # Sorted, so that the order of a file's rows changes no fold.
        self.samples = sorted(self.index.rows, key=lambda sample: (fold(sample), sample))
        self.reasons: list[str] = []
        outcome_account.add(
            "layout",
            f"{count(len(place.ids), 'sample')}, with ids in {describe_place(table, place)}.",
        )

    def leave_out(self, samples: Collection[str], why: str) -> None:
        leaving = set(samples)
        gone = [sample for sample in self.samples if sample in leaving]
        self.samples = [sample for sample in self.samples if sample not in leaving]
        self.account.name("left out", "sample", why, gone)
        if gone:
            self.reasons.append(f"{len(gone):,} {why}")
        if len(self.samples) < FEWEST_SAMPLES:
            raise InputError(
                f"Too few samples of {self.table.source} have the outcome and every block: "
                f"{len(self.samples)}. Left out: {'; '.join(self.reasons) or 'none'}."
            )

    def keep_matched(self, blocks: Mapping[str, Mapping[str, list[int]]]) -> None:
        """Keep the samples that have rows in every block, and one outcome."""
        for name, rows in blocks.items():
            self.leave_out([s for s in self.samples if s not in rows], f"not in {name}")
            self.leave_out([s for s in self.samples if not rows[s]], f"repeated in {name}")
        self._settle_repeats()
        for cells in self.columns().values():
            lacking = [s for s, text in zip(cells.samples, cells.text, strict=True) if not text]
            self.leave_out(lacking, f"with no {cells.name!r}")

    def columns(self) -> dict[str, Column]:
        """The outcome's columns by role, for the samples that remain."""
        return {role: self._column(position) for role, position in self.roles.items()}

    def id_columns(self, table: Table, rows: Mapping[str, list[int]]) -> list[Column]:
        """A table's columns of identifiers, for the samples that remain."""
        first = np.array([rows[sample][0] for sample in self.samples])
        return [Column.of(table, j, first, self.samples) for j in id_columns(table.header)]

    def groups(self, ids_in_blocks: list[Column]) -> Ints | None:
        if "groups" in self.roles:
            return named_groups(self._column(self.roles["groups"]), self.account)
        columns = [*self.id_columns(self.table, self.index.rows), *ids_in_blocks]
        outcome = self.table.header[self.roles["value"]]
        return found_groups(self.samples, [c for c in columns if c.name != outcome], self.account)

    def _column(self, position: int) -> Column:
        rows = np.array([self.index.rows[sample][0] for sample in self.samples])
        return Column.of(self.table, position, rows, self.samples)

    def _settle_repeats(self) -> None:
        repeated = [sample for sample in self.samples if len(self.index.rows[sample]) > 1]
        if self.options.repeats == "drop":
            self.leave_out(repeated, "repeated in the outcome table")
        elif repeated:
            texts = [self.table.text(position) for position in self.roles.values()]
            differing = [
                sample
                for sample in repeated
                if any(len({text[row] for row in self.index.rows[sample]}) > 1 for text in texts)
            ]
            if differing or self.options.repeats is None:
                how = "with different values" if differing else "with the same values"
                merge = "" if differing else "count each once with --repeats mean, or "
                raise InputError(
                    f"{self.table.source} has repeated sample ids, {how}: "
                    f"{few(differing or repeated)}. Correct them, or {merge}leave those samples "
                    "out with --repeats drop."
                )
            self.account.name("matched", "sample", "repeated with one outcome", repeated)
