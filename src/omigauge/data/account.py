"""The account of the input: what was read, changed and left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

HANDFUL = 5
MOST_COLUMNS = 50  # where the user must choose one
LONGEST_ITEM = 60


@dataclass(frozen=True)
class Account:
    """The notes on one subject: a block, the outcome or the samples."""

    subject: str
    rows: list[tuple[str, str, str, str]] = field(default_factory=list)

    def add(self, topic: str, note: str, items: Iterable[str] = ()) -> None:
        self.rows.append((self.subject, topic, note, ", ".join(items)))

    def name(self, topic: str, noun: str, why: str, items: Sequence[str], advice: str = "") -> None:
        """Note "3 samples with no outcome: a, b, c.", unless there are none."""
        if len(items):
            note = f"{count(len(items), noun)} {why}: {few(items)}. {advice}"
            self.add(topic, note.strip(), items)


def as_frame(accounts: Iterable[Account]) -> pd.DataFrame:
    rows = [row for account in accounts for row in account.rows]
    return pd.DataFrame(rows, columns=["subject", "topic", "note", "items"])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def few(items: Sequence[str], most: int = HANDFUL) -> str:
    """The first items, and how many more there are."""
    shown = [s if len(s) <= LONGEST_ITEM else s[:LONGEST_ITEM] + "…" for s in items[:most]]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(shown) + rest
