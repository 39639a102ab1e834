"""The summary that a command prints."""

from rich.console import Console

from omigauge.analysis.results import Results


def show(results: Results, console: Console) -> None:
    console.print(results.tables.get("verdicts", results.tables.get("oracle")).to_string())


def console() -> Console:
    return Console(width=100)


def show_account(account: object) -> None:
    console().print(account)
