"""From a run folder's design and rows to its tables, figures and report."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from omigauge.analysis.planning import plan_results
from omigauge.analysis.results import About, Results
from omigauge.analysis.tables import population_tables, scored_cells, tabulate
from omigauge.identity import digest
from omigauge.study.folder import Folder

# Names the files that were last written, and what from.
RECEIPT = ".published"
FORMULA = re.compile(r"[=+\-@\t\r]")


def analyse(design: Mapping[str, Any], folder: Folder) -> Results:
    about = About(**design["about"])
    if about.kind == "oracle":
        return Results(about, population_tables(design))
    tables = plan_results if about.kind == "plan" else tabulate
    return tables(design, folder, scored_cells(design, folder))


def publish(results: Results, folder: Folder, *, report: bool, force: bool = False) -> None:
    """Write what is not up to date. Only files that an earlier call wrote are ever removed."""
    path = folder.path
    texts = {f"{name}.csv": _csv(table) for name, table in results.tables.items()}
    state = digest(texts, vars(results.about), report)
    before, *written = (path / RECEIPT).read_text().split() if (path / RECEIPT).exists() else [""]
    if before == state and not force and all((path / name).exists() for name in written):
        return
    names: list[str] = []
    # The tables go first, so that they are there even if the report cannot be made.
    for files in _batches(texts, results if report else None):
        names += files
        folder.write(RECEIPT, " ".join(["unfinished", *dict.fromkeys(names + written)]))
        for name, content in files.items():
            folder.write(name, content)
    for name in set(written) - set(names):
        (path / name).unlink(missing_ok=True)
    folder.write(RECEIPT, " ".join([state, *names]))


def _batches(texts: dict[str, str], results: Results | None) -> Iterator[Mapping[str, str | bytes]]:
    yield texts
    if results:
        from omigauge.render.report import report_files

        yield report_files(results)


def _csv(table: pd.DataFrame) -> str:
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    safe = table.assign(**{name: table[name].map(_as_text) for name in texts})
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
