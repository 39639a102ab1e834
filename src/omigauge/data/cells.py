"""What a cell holds: a number, a missing value or a word."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omigauge.arrays import Floats, Ints, Mask
from omigauge.data.account import Account
from omigauge.data.options import Options
from omigauge.data.spelling import tidy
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


def _number_pattern(mark: str, thousands: str) -> str:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands} ][0-9]{{3}})+)"
    return (
        rf"^[+-]?(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)$"
    )


NUMBER = {"point": _number_pattern(".", ","), "comma": _number_pattern(",", ".")}
_POINT, _COMMA = (re.compile(pattern, re.IGNORECASE) for pattern in NUMBER.values())


def is_number(cell: str) -> bool:
    return bool(_POINT.match(cell) or _COMMA.match(cell))


def decimal_mark(cells: Iterable[str], separator: str, source: str, options: Options) -> str:
    """Whether these cells write decimals with a "point" or a "comma"."""
    if options.decimal:
        return options.decimal
    marked = [cell for cell in cells if "." in cell or "," in cell]
    point, comma = set(filter(_POINT.match, marked)), set(filter(_COMMA.match, marked))
    if point != comma:
        return "comma" if len(comma) > len(point) else "point"
    # Only cells such as 1,234 and 1.234 are left. The second is in doubt between semicolons only.
    if doubtful := sorted(cell for cell in point if "," in cell or separator == ";"):
        raise InputError(
            f"{source}: the mark in {doubtful[0]!r} may set off decimals or thousands. Name the "
            f"decimal mark: --decimal {options.name}=point or --decimal {options.name}=comma."
        )
    return "point"


class CellReader:
    """Turns a table's cells into numbers and words, a batch of rows at a time.

    A batch is one flat Arrow array, so that a wide table costs no more than a tall one.
    """

    def __init__(
        self, width: int, verbatim: Sequence[int], decimal: str, missing: Sequence[str]
    ) -> None:
        self.width, self.decimal = width, decimal
        self.missing = pa.array(sorted(MISSING | {tidy(cell).lower() for cell in missing}))
        self.missing_numbers = [float(c.replace(",", "")) for c in missing if _POINT.match(c)]
        # Ids keep their text: 007 is not 7, and NA may be a name.
        self.verbatim = np.isin(np.arange(width), verbatim)
        self.wordy = self.verbatim.copy()  # columns where the quick conversion would fail
        self.spellings: set[str] = set()  # of missing, as met
        self.batches: list[Floats] = []
        self.places: list[Ints] = []
        self.words: list[Floats] = []
        self.cells_read = 0

    def read(self, cells: pa.Array) -> None:
        rows = len(cells) // self.width
        numbers = np.full(len(cells), np.nan)
        # What starts with a sign, a mark or a digit sorts between these two characters.
        likely = _mask(pc.and_(pc.greater(cells, "+"), pc.less(cells, ":")))
        quick = likely & np.tile(~self.wordy, rows)
        if self.decimal == "comma":
            quick &= ~_mask(pc.match_substring(cells, "."))
        try:
            plain = cells.filter(quick)
            if self.decimal == "comma":
                plain = pc.replace_substring(plain, ",", ".")
            numbers[quick] = plain.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            quick[:] = False

        rest = np.flatnonzero(~quick)
        distinct = cells.take(rest).dictionary_encode()
        codes = distinct.indices.to_numpy()
        values, missing, word = (kind[codes] for kind in self._classify(distinct.dictionary))
        numbers[rest] = values
        columns = rest % self.width
        self.wordy[columns[likely[rest] & np.isnan(values)]] = True
        verbatim = self.verbatim[columns]
        self.spellings.update(distinct.dictionary.take(np.unique(codes[missing])).to_pylist())

        kept = word | verbatim
        used, codes = np.unique(codes[kept], return_inverse=True)
        words = [tidy(cell) for cell in distinct.dictionary.take(used).to_pylist()]
        self.words.append(np.array(words, dtype=object)[codes])
        self.places.append(rest[kept] + self.cells_read)
        self.batches.append(numbers)
        self.cells_read += len(cells)

    def _classify(self, cells: pa.Array) -> tuple[Floats, Mask, Mask]:
        """Each cell's number, whether it is missing, and whether it is a word."""
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(pc.utf8_normalize(cells, "NFKC")))
        cells = pc.replace_substring(cells, "−", "-")
        missing = _mask(pc.is_in(cells, self.missing))
        numeric = _mask(pc.match_substring_regex(cells, NUMBER[self.decimal])) & ~missing
        thousands = "[. ]" if self.decimal == "comma" else "[, ]"
        plain = pc.replace_substring_regex(cells.filter(numeric), thousands, "")
        values = np.full(len(cells), np.nan)
        values[numeric] = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy()
        values[_mask(pc.equal(cells, "true"))] = 1
        values[_mask(pc.equal(cells, "false"))] = 0
        return values, missing, ~missing & ~numeric

    def table(self, source: str, header: list[str], account: Account) -> Table:
        numbers = np.concatenate(self.batches).reshape(-1, self.width)
        self.batches.clear()
        self.blank_missing_numbers(numbers)
        spellings = sorted({tidy(cell) for cell in self.spellings} - {""})
        account.name("missing", "spelling", "read as missing", spellings)
        rows, columns = np.divmod(np.concatenate(self.places), self.width)
        return Table(source, header, numbers, rows, columns, np.concatenate(self.words))

    def blank_missing_numbers(self, numbers: Floats) -> None:
        for code in self.missing_numbers:
            numbers[numbers == code] = np.nan


def _mask(flags: pa.Array) -> Mask:
    return np.asarray(flags.to_numpy(zero_copy_only=False))
