"""A table as read, before anything is known about its samples."""

import re
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.data.account import MOST_COLUMNS, few
from omigauge.data.spelling import cell_text, fold, tidy
from omigauge.errors import InputError

PIECE_CELLS = 1 << 18
# What R, pandas and people call a column of row numbers, once folded.
ROW_NUMBERS = re.compile(r"|x|x-\d|1|index|unnamed-0(-\d)?|(s-)?no|nr|row|#")


@dataclass(frozen=True)
class Table:
    """One matrix of numbers, and a list of the few cells that hold text."""

    source: str  # how messages name the table
    header: list[str]
    numbers: Floats  # rows × columns; NaN where a cell is missing or holds a word
    word_rows: Ints
    word_columns: Ints
    words: Floats  # objects
    blanks: Set[str]  # in lower case, the words that mean missing; columns of ids keep them
    in_memory: bool = False  # a DataFrame or a modality, whose samples are in rows by custom

    def text(self, column: int) -> list[str]:
        """A column as text, with "" where it is missing."""
        numbers = self.numbers[:, column]
        text, seen = np.full(len(numbers), "", dtype=object), ~np.isnan(numbers)
        text[seen] = list(map(cell_text, numbers[seen].tolist()))
        order, starts = self._words_by_column
        cells = order[starts[column] : starts[column + 1]]
        text[self.word_rows[cells]] = self.words[cells]
        return list(text)

    def word_counts(self, rows: Ints | None = None, among: Set[str] | None = None) -> Ints:
        """How many cells of each column hold a word that is not a number."""
        counted = np.isnan(self.numbers[self.word_rows, self.word_columns]) & (self.words != "")
        if among is not None:
            wanted = {word for word in set(self.words) if word.lower() in among}
            counted &= np.fromiter(map(wanted.__contains__, self.words), bool, len(self.words))
        if rows is not None:
            counted &= np.isin(self.word_rows, rows)
        return np.bincount(self.word_columns[counted], minlength=len(self.header))

    def text_columns(self) -> list[int]:
        """The columns that hold more words than numbers."""
        words = self.word_counts()
        some = np.flatnonzero(words)
        numbers = (~np.isnan(self.numbers[:, some])).sum(axis=0)
        return [int(j) for j in some[words[some] > numbers]]

    def numbers_rows(self, column: int = 0) -> bool:
        """Whether a column only counts the rows. Past the first, it must count them exactly."""
        if not ROW_NUMBERS.fullmatch(fold(self.header[column])):
            return False
        numbers = self.numbers[:, column]
        if column and not len(set(numbers)) == len(numbers) >= numbers.max():
            return False
        return bool(np.all((numbers >= 0) & (numbers == numbers.round())))

    def find(self, name: str, flag: str) -> int:
        """The position of the column that the user named with `flag`."""
        if not isinstance(name, str):
            raise InputError(
                f"{self.source}: {flag} takes the name of a column as text, "
                f"but is of the type {type(name).__name__}."
            )
        found = [j for j, other in enumerate(self.header) if other == tidy(name)]
        found = found or [j for j, other in enumerate(self.header) if fold(other) == fold(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {len(found)} columns named {name!r}, so {flag} could mean "
                "any of them. Rename all but one."
            )
        if not found:
            names = [other for other in self.header if other]
            listed = few(names, MOST_COLUMNS)
            raise InputError(f"{self.source} has no column {name!r}. Give {flag} one of: {listed}.")
        return found[0]

    def transposed(self, header: list[str]) -> "Table":
        return replace(
            self,
            header=header,
            numbers=self.numbers.T,
            word_rows=self.word_columns,
            word_columns=self.word_rows,
        )

    @cached_property
    def _words_by_column(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.word_columns, kind="stable")
        return order, np.searchsorted(self.word_columns[order], np.arange(len(self.header) + 1))


def pieces(columns: Ints, rows: int) -> list[Ints]:
    """Columns in runs that fit the processor's cache, so that no step copies a whole block."""
    size = 1 + PIECE_CELLS // rows
    return [columns[start : start + size] for start in range(0, len(columns), size)]
