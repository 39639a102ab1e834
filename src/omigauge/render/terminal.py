"""The summary that a command prints."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import pandas as pd
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from omigauge.analysis.results import Results
from omigauge.render.abbreviations import abbreviated, key
from omigauge.render.account import account_table
from omigauge.render.document import Caution, Note, Table
from omigauge.render.kinds import KINDS
from omigauge.render.wording import printable

WIDTH = 100
GAP = "  "
STYLES = {Caution: "yellow", Note: "dim"}
VERDICT_STYLES = {"gains": "bold blue", "loses": "bold red"}
PLAIN = str.maketrans({"−": "-", "–": "-", "\t": " ", "\u2007": " "})
ASCII = str.maketrans(
    {"²": "2", "…": "~", "±": "+/-", "∞": "inf", "η": "eta", "×": "x", "†": "*", "‡": "**"}
)


def console() -> Console:
    screen = Console()
    screen.width = min(screen.width, WIDTH) if screen.is_terminal else WIDTH
    return screen


def show(results: Results, console: Console) -> None:
    kind = KINDS[results.about.kind]
    lead = list(kind.lead(results))
    answer = next((sentence for sentence in lead if type(sentence) is str), None)
    small_print = [sentence for sentence in lead if isinstance(sentence, Note)]
    for sentence in lead:
        if sentence not in small_print:
            _say(sentence, console, "bold" if sentence is answer else "")
    renamed, short = abbreviated(results)
    parts = [*kind.glance(renamed)]
    small_print += filter(None, [Note(key(short, map(repr, parts)))])
    _show_parts([*parts, *small_print], console)


def show_account(account: pd.DataFrame) -> None:
    screen = console()
    _show_table(account_table(account), screen)
    screen.print()


def _show_parts(parts: Iterable[str | Table], console: Console) -> None:
    previous = None
    for part in parts:
        if not (isinstance(part, Note) and isinstance(previous, Note)):
            console.print()
        previous = part
        if isinstance(part, Table):
            _show_table(part, console)
        else:
            _say(part, console)


def _plain(text: str, console: Console) -> str:
    text = printable(text).translate(PLAIN)
    if console.encoding.startswith("utf"):
        return text
    return text.translate(ASCII).encode("ascii", "replace").decode()


def _wrap(text: str, width: int, console: Console) -> list[str]:
    if cell_len(text) <= width and "\n" not in text:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(console, width, overflow="fold")]


def _say(text: str, console: Console, style: str = "") -> None:
    for line in _wrap(_plain(text, console), min(console.width, WIDTH), console):
        console.print(Text(line, style or STYLES.get(type(text), "")), soft_wrap=True)


def _show_table(table: Table, console: Console) -> None:
    rows = [
        row if isinstance(row, str) else [_plain(cell, console) for cell in row]
        for row in (table.header, *table.rows)
    ]
    indent = GAP * any(isinstance(row, str) for row in rows)
    room = min(console.width, WIDTH) - len(indent) - len(GAP) * (len(table.header) - 1)
    flush_right = [name in table.numeric for name in table.header]
    widths = _widths([row for row in rows if not isinstance(row, str)], flush_right, room)

    def lines(row: Sequence[str]) -> Iterator[Text]:
        cells = [_wrap(cell, width, console) for cell, width in zip(row, widths, strict=True)]
        for pieces in zip_longest(*cells, fillvalue=""):
            line = Text(indent)
            for piece, width, right in zip(pieces, widths, flush_right, strict=True):
                pad = " " * (width - cell_len(piece))
                line.append(pad + piece if right else piece + pad, VERDICT_STYLES.get(piece))
                line.append(GAP)
            line.rstrip()
            yield line

    _say(table.caption, console, "bold")
    for row in rows:
        if isinstance(row, str):
            _say(row, console, "cyan")
        else:
            for line in lines(row):
                line.style = "dim" if row is rows[0] else ""
                console.print(line, soft_wrap=True)
    if table.note:
        _say(Note(table.note), console)


def _widths(rows: Sequence[Sequence[str]], numeric: Sequence[bool], room: int) -> list[int]:
    """Until all fit: wrap the header, then wrap between words, then break words, then numbers."""

    def widest(columns: Iterable[Sequence[str]]) -> list[int]:
        return [min(max(1, *map(cell_len, cells)), WIDTH) for cells in columns]

    columns = list(zip(*rows, strict=True))
    if sum(widths := widest(columns)) > room:
        widths = widest(
            [*textwrap.wrap(title, 10, break_long_words=False), *cells] for title, *cells in columns
        )
    unbroken = widest(["", *" ".join(cells).split()] for cells in columns)
    while sum(widths) > room and max(widths) > 2:
        words = [i for i, width in enumerate(widths) if not numeric[i] and width > 8]
        phrases = [i for i in words if widths[i] > unbroken[i]]
        widths[max(phrases or words or range(len(widths)), key=widths.__getitem__)] -= 1
    return widths
