"""The figures. Each is a function of results that returns a Matplotlib figure."""

from typing import TYPE_CHECKING

from omigauge.analysis.results import Results
from omigauge.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def figure(results: Results, name: str) -> "Figure":
    # The kinds of report import the figures.
    from omigauge.render.kinds import KINDS

    plots = KINDS[results.about.kind].figures
    for plot in plots:
        if plot.name == name and plot.sheet(results).height:
            return plot(results)
    names = ", ".join(plot.name for plot in plots if plot.sheet(results).height)
    raise InputError(f'these results have no figure "{name}"; they have {names or "none"}')
