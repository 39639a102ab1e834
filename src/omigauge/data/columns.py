"""A column that holds words: numbers with gaps, classes, or neither."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from omigauge.arrays import Floats, Ints
from omigauge.data.cells import MISSING_AMONG_NUMBERS, is_number
from omigauge.data.spelling import unify
from omigauge.data.table import Table
from omigauge.errors import InputError

MOST_CLASSES = 20
MOST_LEVELS = 5
DATE = re.compile(r"\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}([ T].*)?")
CODE = re.compile(r"\d[A-Za-z+]\d?|[A-Za-z]")  # stage 3a among stages 1 and 2
QUANTITY = re.compile(r"[+-]?\d[\d.,]*( ?%| [^\d\s]\S*)")


@dataclass(frozen=True)
class Column:
    """One column's cells for the matched samples."""

    source: str
    name: str
    samples: list[str]
    numbers: Floats
    text: list[str]  # "" where missing

    @classmethod
    def of(cls, table: Table, column: int, rows: Ints, samples: list[str]) -> "Column":
        cells, numbers = table.text(column), table.numbers[rows, column]
        blank = table.blanks if np.isnan(numbers).all() else table.blanks | MISSING_AMONG_NUMBERS
        text = ["" if cells[row].lower() in blank else cells[row] for row in rows]
        return cls(table.source, table.header[column], samples, numbers, text)

    @cached_property
    def labels(self) -> list[str]:
        return unify(self.text)

    @cached_property
    def classes(self) -> list[str]:
        """The distinct labels: numbers in order of size, then words."""
        sizes = dict(zip(self.labels, np.nan_to_num(self.numbers, nan=np.inf), strict=True))
        return sorted(sizes.keys() - {""}, key=lambda label: (sizes[label], label.casefold()))

    @cached_property
    def word_rows(self) -> list[int]:
        return [int(i) for i in np.flatnonzero(np.isnan(self.numbers)) if self.text[i]]

    def holds_numbers(self) -> bool:
        """Whether any words in the column are strays among numbers."""
        words = [self.text[i] for i in self.word_rows]
        numbers = self.numbers[~np.isnan(self.numbers)]
        if not words or 2 * sum(map(is_number, words)) > len(words):
            return True
        # Fractions are measurements, even if most cells say "<LOD".
        if (
            len(set(numbers)) > MOST_CLASSES // 2
            or len(set(numbers[numbers != numbers.round()])) > 1
        ):
            return len(set(words)) <= len(numbers)
        return 4 * len(words) < len(numbers) and not all(map(CODE.fullmatch, words))

    def holds_dates(self) -> bool:
        return self._mostly(DATE)

    def holds_quantities(self) -> bool:
        """Whether it holds the like of 45% or 70 kg, with too many values for levels of a dose."""
        return len(self.classes) > MOST_LEVELS and self._mostly(QUANTITY)

    def _mostly(self, pattern: re.Pattern[str]) -> bool:
        cells = list(filter(None, self.text))
        return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > len(cells)

    def holds_classes(self) -> bool:
        return len(self.classes) <= min(MOST_CLASSES, max(2, sum(map(bool, self.text)) // 2))

    def as_numbers(self, otherwise: str = "") -> Floats:
        if self.word_rows:
            row = self.word_rows[0]
            word = self.text[row]
            remedy = "name the decimal mark with --decimal" if is_number(word) else "correct it"
            raise InputError(
                f"{self.place(row)} is {word!r}, which is not a number. Either {remedy}, or "
                f'read it as missing with --missing "{word}".{otherwise}'
            )
        return self.numbers

    def indicators(self, classes: list[str]) -> Floats:
        """One 0/1 column for each of `classes`."""
        labels = np.array(self.labels)[:, None]
        return np.where(labels == "", np.nan, labels == np.array(classes))

    def place(self, row: int) -> str:
        return f"{self.source}: {self.name!r} of sample {self.samples[row]}"
