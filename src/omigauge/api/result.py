"""What the Python functions return."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from omigauge.analysis.results import Results


class Result(Mapping[str, pd.DataFrame]):
    """A command's tables, as `result.verdicts` or `result["verdicts"]`."""

    def __init__(self, results: Results, design: Mapping[str, Any], folder: Path | None) -> None:
        self.results, self.about, self.folder = results, results.about, folder
        self._design = design  # a later run may replace the folder's

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.results.tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results.tables)

    def __len__(self) -> int:
        return len(self.results.tables)

    def __getattr__(self, name: str) -> pd.DataFrame:
        if "results" in vars(self) and name in self:
            return self[name]
        raise AttributeError(f"there is no table {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def rows(self) -> pd.DataFrame:
        """A row per cell, strategy and replicate, read from the run folder."""
        from omigauge.analysis.itemised import replicate_rows
        from omigauge.study.folder import Folder

        if self.folder is None or self.about.kind == "oracle":
            raise ValueError("the oracle fits nothing, so it has no rows")
        return replicate_rows(self._design, Folder(self.folder).rows)

    def figure(self, name: str) -> Any:
        """One of the report's figures, as a Matplotlib figure."""
        from omigauge.render.figures import figure

        return figure(self.results, name)

    def latex(self, name: str) -> str:
        """One of the tables, as LaTeX."""
        from omigauge.render.latex import latex

        return latex(self.results, name)

    def __repr__(self) -> str:
        from rich.console import Console

        from omigauge.render.terminal import show

        text = io.StringIO()
        show(self.results, Console(file=text, width=100, force_jupyter=False))
        return text.getvalue()

    def _repr_html_(self) -> str:
        from omigauge.render.report import notebook_html

        return notebook_html(self.results)
