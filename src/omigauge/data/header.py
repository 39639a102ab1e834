"""Which of a table's first rows names its columns."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, zip_longest

from omigauge.data.cells import MISSING, is_number
from omigauge.data.records import COMMENT_MARKS

Row = Sequence[str]


def find_header(rows: Sequence[Row]) -> int:
    """The position of the header, below any titles, comments and export details.

    It is the row with the most distinct names above the first row of numbers.
    """
    filled = [i for i, row in enumerate(rows) if any(row)]
    plain = [i for i in filled if not rows[i][0].startswith(COMMENT_MARKS)] or filled
    body = [rows[i] for i in plain[len(plain) // 2 :]]
    width = sum(map(any, zip_longest(*body)))
    names = cache(lambda i: min(_distinct_names(rows[i]), width))
    numeric = cache(lambda i: i in plain and any(map(is_number, rows[i][1:])))

    for above, below in pairwise(filled):
        # A header written as a comment, as in "#OTU ID".
        fits = names(above) == width and _cells(rows[above]) <= len(rows[below])
        if above not in plain and numeric(below) and fits:
            return above
        if numeric(above) and names(above) >= width - 1:
            break

    best = plain[0]
    for i in plain[1:]:
        # Export details can be as wide as a narrow table, but an empty row follows them.
        fresh_start = i - 1 not in filled and not numeric(i) and numeric(plain[-1])
        if fresh_start and names(i) == width:
            return i
        if names(best) >= width - 1 and (numeric(i) or numeric(best)):
            break
        if numeric(i) and 2 * _cells(rows[best]) > width + 1:
            break
        if names(i) > names(best):
            best = i
    return best


def _distinct_names(row: Row) -> int:
    names = {cell for cell in row if cell.lower() not in MISSING}
    return len(names) + (not row[0])  # the column of ids often has no name


def _cells(row: Row) -> int:
    return sum(map(bool, row))
