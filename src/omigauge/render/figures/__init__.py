"""The figures. Each is a function of results that returns a Matplotlib figure."""

from typing import TYPE_CHECKING

from omigauge.analysis.results import Results
from omigauge.errors import InputError
from omigauge.render.figures.behaviour import reliance, response, selection, spread
from omigauge.render.figures.gains import additions, gain
from omigauge.render.figures.model import diagram
from omigauge.render.figures.scores import oracle, performance
from omigauge.render.figures.shares import error_split, overlap, variance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = [
    "additions",
    "diagram",
    "error_split",
    "figure",
    "gain",
    "oracle",
    "overlap",
    "performance",
    "reliance",
    "response",
    "selection",
    "spread",
    "variance",
]


def figure(results: Results, name: str) -> "Figure":
    # The kinds of report import the figures.
    from omigauge.render.kinds import KINDS

    plots = KINDS[results.about.kind].figures
    for plot in plots:
        if plot.name == name and plot.sheet(results).height:
            return plot(results)
    names = ", ".join(plot.name for plot in plots if plot.sheet(results).height)
    raise InputError(f'these results have no figure "{name}"; they have {names or "none"}')
