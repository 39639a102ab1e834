"""From a run folder's design and rows to its tables, figures and report."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from omigauge.analysis.planning import plan_results
from omigauge.analysis.results import About, Results
from omigauge.analysis.tables import population_tables, scored_cells, tabulate
from omigauge.identity import digest
from omigauge.study.folder import Folder

# Names the files that were last written, and what from.
RECEIPT = ".published"
PUBLISHED = re.compile(r"\w+\.csv|report\.html|figures/\w+\.(svg|pdf)")
FORMULA = re.compile(r"[=+\-@\t\r]")


def analyse(design: Mapping[str, Any], folder: Folder) -> Results:
    about = About(**design["about"])
    if about.kind == "oracle":
        return Results(about, population_tables(design))
    tables = plan_results if about.kind == "plan" else tabulate
    return tables(design, folder, scored_cells(design, folder))


def publish(results: Results, folder: Folder, *, report: bool, force: bool = False) -> None:
    """Write what is not up to date. Only files that an earlier call wrote are ever removed."""
    path, receipt = folder.path, folder.path / RECEIPT
    texts = {f"{name}.csv": _csv(table) for name, table in results.tables.items()}
    state = digest(texts, vars(results.about))
    words = receipt.read_text().split() if receipt.exists() else []
    written = list(filter(PUBLISHED.fullmatch, words))

    def write(files: Mapping[str, str | bytes]) -> None:
        written.extend(files)
        folder.write(RECEIPT, " ".join(["unfinished", *written]))
        for name, content in files.items():
            folder.write(name, content)
        folder.write(RECEIPT, " ".join([state, *written]))

    if force or state not in words or not all((path / name).exists() for name in written):
        # The old report goes first, so that it never stands beside new tables.
        for name in set(written) - set(texts):
            (path / name).unlink(missing_ok=True)
        written.clear()
        write(texts)
    if report and "report.html" not in written:
        from omigauge.render.report import report_files

        write(report_files(results))


def _csv(table: pd.DataFrame) -> str:
    texts = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    safe = table.assign(**{name: table[name].map(_as_text) for name in texts})
    return str(safe.to_csv(index=False, lineterminator="\n"))


def _as_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value
