"""The account of real input, as a table."""

from collections.abc import Iterator, Sequence

import pandas as pd

from omigauge.render.document import Caution, Table
from omigauge.render.wording import count

MOST_WARNINGS = 3


def account_table(account: pd.DataFrame) -> Table:
    rows: list[Sequence[str] | str] = []
    for subject, notes in account.groupby("subject", sort=False):
        rows += [str(subject), *zip(notes["topic"], notes["note"], strict=True)]
    return Table("What was read", ["topic", "note"], rows)


def warnings(account: pd.DataFrame) -> Iterator[str]:
    """Such as a feature that copies the outcome, which would make any verdict worthless."""
    found = account[account["topic"] == "warning"]
    for row in found.head(MOST_WARNINGS).itertuples():
        yield Caution(f"In {row.subject}: {row.note}")
    if len(found) > MOST_WARNINGS:
        yield Caution(f"account.csv has {count(len(found) - MOST_WARNINGS, 'more warning')}.")
