"""A cell of a stored design, with its scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from omigauge.analysis.scores import Scores

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Cell:
    design: Mapping[str, Any]
    lineup: Mapping[str, Any]
    scores: dict[str, Scores]  # by the entry's name

    @property
    def labels(self) -> Record:
        return dict(self.design["labels"])

    @property
    def metric(self) -> str:
        return str(self.design["metric"])

    def entries(self, *roles: str) -> list[Record]:
        return [entry for entry in self.lineup["entries"] if not roles or entry["role"] in roles]
