"""Lines of delimited text in, records of tab-separated cells out."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import TextIO

from omigauge.errors import InputError

Record = tuple[int, str]  # the line's number, and its cells joined by tabs

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
COMMENT_MARKS = ("#", "!", '"#', "```")
QUOTED = re.compile(r'"[^"]*"')
CHUNK_CHARACTERS = 1 << 23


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


@dataclass
class Text:
    """The records that are waiting, then the rest of a file, as records or as whole chunks."""

    source: str
    separator: str
    waiting: Iterator[Record] = field(default_factory=lambda: iter(()))
    file: TextIO = field(default_factory=io.StringIO)
    lines: int = 0  # that have been split, or that the caller has taken another way

    def records(self) -> Iterator[Record]:
        """A caller may stop early, and go on with `waiting` and `chunks`."""
        while True:
            while record := next(self.waiting, None):
                yield record
            if not (text := next(self.chunks(), "")):
                return
            self.waiting = self.split(text)

    def chunks(self) -> Iterator[str]:
        while text := self.file.read(CHUNK_CHARACTERS) + self.file.readline():
            yield text

    def split(self, text: str) -> Iterator[Record]:
        """Reads on in the file, if that is where a quoted cell ends."""
        separator = self.separator
        if separator != " " and _quotes_protect_nothing(text, separator):
            lines = _tabbed(text, separator).removesuffix("\n").split("\n")
            self.lines += len(lines)
            yield from enumerate(lines, self.lines - len(lines) + 1)
            return
        chunk = io.StringIO(text)
        for line in self._counted(chunk):
            number = self.lines
            try:
                yield number, _split_line(line, self._counted(chain(chunk, self.file)), separator)
            except csv.Error:
                raise InputError(
                    f"{self.source}, line {number}: a quotation mark opens a cell and none closes "
                    "it. Remove it, or add the closing one."
                ) from None

    def _counted(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self.lines += 1
            yield line


def _quotes_protect_nothing(text: str, separator: str) -> bool:
    """Whether every cell holds two quotation marks or none."""
    if '"' not in text:
        return True
    others = bytes(set(range(256)).difference(f'"\n{separator}'.encode()))
    outline = text.encode().translate(None, others)
    return b'"""' not in outline and outline.count(b'"') == 2 * outline.count(b'""')


def _tabbed(text: str, separator: str) -> str:
    """Text with tabs between its cells, and no quotation marks. Bytes translate much quicker."""
    if separator == "\t" and '"' not in text:
        return text
    tabs = bytes.maketrans(f"\t{separator}".encode(), b" \t")
    return text.encode().translate(tabs, b'"' if '"' in text else b"").decode()


def _split_line(line: str, more: Iterator[str], separator: str) -> str:
    parts = line.split('"')
    if len(parts) % 2 == 0:  # a cell may go on in the next line
        return "\t".join(_unquote(chain([line], more), separator, strict=True))
    cells: list[str] = []
    if separator in "".join(parts[1::2]) or "" in parts[1:-1]:
        # The csv module makes an object of every cell, so it gets only what is quoted.
        end = len(line) - len(parts[-1]) + len(parts[-1].partition(separator)[0])
        cells, line = _unquote([line[:end]], separator, strict=False), line[end:]
    if separator == " ":
        return "\t".join(cells + line.replace('"', "").split())
    return "\t".join(cells) + _tabbed(line.rstrip("\n"), separator)


def _unquote(lines: Iterable[str], separator: str, strict: bool) -> list[str]:
    cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))
    return [cell.replace("\t", " ") for cell in cells]
