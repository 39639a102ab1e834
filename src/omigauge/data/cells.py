"""What a cell holds: a number, a missing value or a word."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omigauge.arrays import Floats, Ints, Mask
from omigauge.data.account import Account
from omigauge.data.options import Options
from omigauge.data.spelling import cell_text, tidy, tidy_all
from omigauge.data.table import Table
from omigauge.errors import InputError

MISSING = frozenset({
    "", ".", "?", "--", "---", "'--", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "null",
    "missing", "unknown", "not available", "not applicable", "not reported",
    "[not available]", "[not applicable]", "[not evaluated]", "[unknown]", "[discrepancy]",
    "#n/a", "#value!", "#div/0!", "#num!", "#ref!", "#name?", "#null!",
})  # fmt: skip
# Among numbers these mean missing. Among words they are classes: no treatment, receptor negative.
MISSING_AMONG_NUMBERS = frozenset(["none", "-", "–", "—", "nd", "n.d.", "filtered"])
TRUTHS = pa.array(["false", "true"])  # read as 0 and 1
# What starts with a sign, a mark or a digit sorts between these two characters.
BELOW_NUMBERS, ABOVE_NUMBERS = pa.scalar("+"), pa.scalar(":")


def _number_pattern(mark: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} ][0-9]{{3}})+)"
    return (
        rf"^[+-]?(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)$"
    )


NUMBER = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_POINT, _COMMA = (re.compile(pattern, re.IGNORECASE) for pattern in NUMBER.values())


def is_number(cell: str) -> bool:
    return bool(_POINT.match(cell) or _COMMA.match(cell))


def decimal_mark(
    rows: Sequence[Sequence[str]], separator: str, source: str, options: Options
) -> str:
    """Whether these rows write decimals with a "point" or a "comma"."""
    if options.decimal:
        return options.decimal
    cells = list(chain.from_iterable(rows))
    marked = (cell for cell in cells if "." in cell)
    if "," not in "".join(cells) and any(_POINT.match(c) and not _COMMA.match(c) for c in marked):
        return "point"
    distinct = {cell for cell in set(cells) if "." in cell or "," in cell}
    point, comma = set(filter(_POINT.match, distinct)), set(filter(_COMMA.match, distinct))
    if point != comma:
        return "comma" if len(comma) > len(point) else "point"
    # Only cells such as 1,234 and 1.234 are left. The second is in doubt between semicolons,
    # and in a column that also holds the like of 987.
    doubtful = {cell for cell in point if "," in cell or separator == ";"}
    for column in zip_longest(*rows, fillvalue="") if point else ():
        if any(len(cell) == 3 and cell.isdigit() for cell in column):
            doubtful |= point.intersection(column)
    if doubtful:
        raise InputError(
            f"{source}: the mark in {min(doubtful)!r} may set off decimals or thousands. Name the "
            f"decimal mark: --decimal {options.name}=point or --decimal {options.name}=comma."
        )
    # With no mark in these rows, later ones follow the custom of those who write semicolons.
    return "comma" if separator == ";" and not point else "point"


class Batch(NamedTuple):
    """Some rows of a table, flattened."""

    numbers: Floats
    places: Ints  # of the words
    words: Floats


class CellReader:
    """Turns a table's cells into numbers and words, a batch of rows at a time.

    A batch is one flat Arrow array, so that a wide table costs no more than a tall one.
    """

    def __init__(
        self, width: int, verbatim: list[int], decimal: str, missing: Sequence[str]
    ) -> None:
        self.width, self.decimal = width, decimal
        self.blanks = MISSING | {tidy(cell).lower() for cell in missing}
        self.missing = pa.array(self.blanks, pa.string())
        self.missing_numbers = [_number(cell, decimal) for cell in missing if is_number(cell)]
        # Ids keep their text: 007 is not 7, and NA may be a name.
        self.verbatim = np.zeros(width, dtype=bool)
        self.verbatim[verbatim] = True
        # Columns that have held more than plain numbers and gaps. Only speed depends on this.
        self.wordy = self.verbatim.copy()
        self.spellings: set[str] = set()  # of missing, as they were met

    def read(self, cells: pa.Array) -> Batch:
        numbers = np.empty(len(cells))
        quick = _starts_as_number(cells) & np.tile(~self.wordy, len(cells) // self.width)
        plain = cells.filter(quick)
        if self.decimal == "comma":
            plain = _swap_marks(plain)
        try:
            numbers[quick] = plain.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            quick[:] = False
        rest = np.flatnonzero(~quick)
        return self.completed(numbers, cells.take(rest), rest)

    def completed(self, numbers: Floats, cells: pa.Array, rest: Ints) -> Batch:
        """The batch, given all of its plain numbers, and the `cells` at the other places."""
        distinct = cells.dictionary_encode()
        codes = distinct.indices.to_numpy()
        values, missing, word = (kind[codes] for kind in self._classify(distinct.dictionary))
        numbers[rest] = values
        columns = rest % self.width
        self.wordy[columns[word]] = True
        if missing.any():
            # The like of -nan or --, though missing, would fail the quick conversion again.
            self.wordy[columns[missing & _starts_as_number(distinct.dictionary)[codes]]] = True
            self.spellings.update(distinct.dictionary.take(np.unique(codes[missing])).to_pylist())

        kept = word | self.verbatim[columns]
        words = np.empty(len(distinct.dictionary), dtype=object)
        used = np.flatnonzero(np.bincount(codes[kept]))
        words[used] = tidy_all(distinct.dictionary.take(used).to_pylist())
        return Batch(numbers, rest[kept], words[codes[kept]])

    def _classify(self, cells: pa.Array) -> tuple[Floats, Mask, Mask]:
        """Each cell's number, whether it is missing, and whether it is a word."""
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC")))
        cells = pc.replace_substring(cells, "−", "-")
        missing = _mask(pc.is_in(cells, self.missing))
        values = pc.index_in(cells, TRUTHS).cast(pa.float64()).to_numpy(False, writable=True)
        # Most are ids, which their first letter tells from numbers far sooner than the pattern.
        numeric = (_starts_as_number(cells) | _mask(pc.starts_with(cells, "inf"))) & ~missing
        if numeric.any():
            numeric &= _mask(pc.match_substring_regex(cells, NUMBER[self.decimal]))
            thousands = "[. ]" if self.decimal == "comma" else "[, ]"
            plain = pc.replace_substring_regex(cells.filter(numeric), thousands, "")
            values[numeric] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
        return values, missing, ~missing & ~numeric

    def table(
        self, batches: Iterable[Batch], source: str, header: list[str], account: Account
    ) -> Table:
        # A bytearray grows in place, where joining the batches would hold the table twice.
        buffer, places, words = bytearray(), [], []
        for batch in batches:
            places.append(batch.places + len(buffer) // batch.numbers.itemsize)
            buffer += batch.numbers.data
            words.append(batch.words)
        numbers, text = np.frombuffer(buffer).reshape(-1, self.width), np.concatenate(words)
        rows, columns = np.divmod(np.concatenate(places), self.width)
        coded = text[np.isin(numbers[rows, columns], self.missing_numbers)]
        codes = [cell_text(code) for code in self.missing_numbers if (numbers == code).any()]
        spellings = {*map(tidy, self.spellings), *codes}
        account.name("missing", "spelling", "read as missing", sorted(spellings - {""}))
        self.blank_missing_numbers(numbers)
        blanks = self.blanks | {word.lower() for word in coded}
        return Table(source, header, numbers, rows, columns, text, blanks)

    def blank_missing_numbers(self, numbers: Floats) -> None:
        for code in self.missing_numbers:
            numbers[numbers == code] = np.nan


def _number(cell: str, decimal: str) -> float:
    """A number that the user typed, with the table's decimal mark or with the other."""
    if _COMMA.match(cell) and (decimal == "comma" or not _POINT.match(cell)):
        cell = cell.replace(".", "").replace(",", ".")
    return float(re.sub("[, ]", "", cell))


def _starts_as_number(cells: pa.Array) -> Mask:
    return _mask(pc.and_(pc.greater(cells, BELOW_NUMBERS), pc.less(cells, ABOVE_NUMBERS)))


def _swap_marks(cells: pa.Array) -> pa.Array:
    """Commas for points and points for commas, in one pass over the bytes of all the cells."""
    validity, offsets, text = cells.buffers()
    swapped = pa.py_buffer(text.to_pybytes().translate(bytes.maketrans(b",.", b".,")))
    return pa.Array.from_buffers(cells.type, len(cells), [validity, offsets, swapped])


def _mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False))
