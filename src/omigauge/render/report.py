"""The HTML report, and the figures saved beside it."""

from pathlib import Path

from omigauge.analysis.results import Results


def write_report(results: Results, folder: Path) -> None:
    raise NotImplementedError


def notebook_html(results: Results) -> str:
    raise NotImplementedError
