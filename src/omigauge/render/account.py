"""The account of real input, as a table."""

from collections.abc import Sequence

import pandas as pd

from omigauge.render.document import Table


def account_table(account: pd.DataFrame) -> Table:
    rows: list[Sequence[str] | str] = []
    for subject, notes in account.groupby("subject", sort=False):
        rows += [str(subject), *zip(notes["topic"], notes["note"], strict=True)]
    return Table("What was read", ["topic", "note"], rows)
