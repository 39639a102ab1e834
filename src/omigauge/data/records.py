"""Lines of delimited text in, records of tab-separated cells out."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from omigauge.errors import InputError

Record = tuple[int, str]  # the line's number, and its cells joined by tabs

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
COMMENT_MARKS = ("#", "!", '"#', "```")
QUOTED = re.compile(r'"[^"]*"')


def find_separator(lines: Iterable[str]) -> str:
    """The separator that gives most lines the same number of cells."""
    bare = [QUOTED.sub("", s) for s in lines if s.strip() and not s.startswith(COMMENT_MARKS)]
    # Tabs are rare inside cells, so they win even where rows are ragged.
    if 2 * sum("\t" in line for line in bare) > len(bare):
        return "\t"

    def agreement(separator: str) -> int:
        counts = Counter(line.count(separator) for line in bare if separator in line)
        return max(counts.values(), default=0)

    best = max(";,|", key=agreement)
    return best if 2 * sum(best in line for line in bare) >= len(bare) else " "


def split_records(lines: Iterable[str], separator: str, source: str) -> Iterator[Record]:
    numbered = enumerate(lines, start=1)
    for number, line in numbered:
        cells: list[str] = []
        parts = line.split('"') if '"' in line else [line]  # searching is quicker than splitting
        try:
            if len(parts) % 2 == 0:  # a cell may go on in the next line
                cells = _unquote(chain([line], (s for _, s in numbered)), separator, strict=True)
                line = ""
            elif separator in "".join(parts[1::2]) or "" in parts[1:-1]:
                # The csv module makes an object of every cell, so it gets only what is quoted.
                end = len(line) - len(parts[-1]) + len(parts[-1].partition(separator)[0])
                cells, line = _unquote([line[:end]], separator, strict=False), line[end:]
            else:  # any quotes protect nothing
                line = "".join(parts)
        except csv.Error:
            raise InputError(
                f"{source}, line {number}: a quotation mark opens a cell and none closes it. "
                "Remove it, or add the closing one."
            ) from None
        line = line.rstrip("\n")
        if separator == " ":
            yield number, "\t".join(cells + line.split())
        elif separator == "\t":
            yield number, "\t".join(cells) + line
        else:
            yield number, "\t".join(cells) + line.replace("\t", " ").replace(separator, "\t")


def _unquote(lines: Iterable[str], separator: str, strict: bool) -> list[str]:
    cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))
    return [cell.replace("\t", " ") for cell in cells]
