"""A sheet as a Matplotlib figure."""

import io
from typing import Literal

from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text

from omigauge.render.drawing.fonts import font
from omigauge.render.drawing.sheet import DASH, WHITE, Shape, Sheet

POINTS_PER_INCH = 72
ALIGNMENT: dict[str, Literal["left", "center", "right"]] = {
    "start": "left",
    "middle": "center",
    "end": "right",
}


class Painting(Figure):
    """A notebook shows it even if pyplot was never imported."""

    def _repr_png_(self) -> bytes:
        self.savefig(file := io.BytesIO(), format="png", dpi=110)
        return file.getvalue()


def paint(sheet: Sheet) -> Figure:
    height = max(sheet.height, 1)
    inches = sheet.width / POINTS_PER_INCH, height / POINTS_PER_INCH
    figure = Painting(inches, facecolor=WHITE)
    figure.set_layout_engine("none")
    # One bare set of axes, in the sheet's own points. A notebook shows no figure that has none.
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, sheet.width), ylim=(height, 0))
    axes.set_axis_off()
    shapes = sheet.shapes
    marks = PathCollection(
        [_path(shape) for shape in shapes],
        facecolors=[shape.fill or "none" for shape in shapes],
        edgecolors=[shape.stroke or "none" for shape in shapes],
        linewidths=[shape.width for shape in shapes],
        # Matplotlib scales dashes by the line's width.
        linestyles=[(0, [d / s.width for d in DASH]) if s.dashed else "solid" for s in shapes],
        capstyle="butt",
    )
    axes.add_collection(marks, autolim=False)
    for label in sheet.labels:
        text = Text(
            label.x,
            label.y,
            label.text,
            color=label.colour,
            horizontalalignment=ALIGNMENT[label.anchor],
            fontproperties=font(label.size, label.bold),
            rotation=90 * label.upright,
            rotation_mode="anchor",
            parse_math=False,
            usetex=False,
        )
        axes.add_artist(text)
    return figure


def _path(shape: Shape) -> Path:
    if shape.fill:
        return Path([*shape.points, shape.points[0]], closed=True)
    return Path(shape.points)
