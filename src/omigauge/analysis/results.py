"""What a finished analysis hands to the renderers."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

POWER = 0.8  # the chance of showing a gain at a plan's `powered_n`


@dataclass(frozen=True)
class About:
    """The facts of a run that are not in its tables."""

    name: str
    kind: str  # the command: "run", "oracle", "compare" or "plan"
    command: str  # that reproduces it
    versions: dict[str, str]
    axes: dict[str, list[str]] = field(default_factory=dict)  # each axis's output columns
    study: dict[str, Any] = field(default_factory=dict)  # as written, axis names in place
    margin: float = 0.0
    replicates: int = 0
    # For real data: samples, family, classes, groups (a count or None), outer_folds, inner_folds,
    # seed and clinical (a block's name or None).
    data: dict[str, Any] = field(default_factory=dict)
    fits: int = 0
    missing: int = 0  # fits that are not stored yet; above 0, the run is partial

    @property
    def grid(self) -> list[str]:
        """The columns that every table starts with."""
        return [column for columns in self.axes.values() for column in columns]


@dataclass(frozen=True, eq=False)
class Results:
    about: About
    tables: dict[str, pd.DataFrame]  # by file name, without ".csv"
