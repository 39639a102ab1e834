"""The installed fonts that figures use."""

from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager

from omigauge.render.drawing.sheet import FONTS


@cache
def font(size: float, bold: bool, families: tuple[str, ...] = FONTS) -> FontProperties:
    installed = {entry.name for entry in fontManager.ttflist}
    family = [name for name in families if name in installed]
    weight = "bold" if bold else "normal"
    return FontProperties(family=family, style="normal", weight=weight, size=size)


@cache
def font_files(bold: bool) -> list[str]:
    """In order of preference. The last comes with Matplotlib, and has the most characters."""
    paths = [str(findfont(font(1, bold, (name,)))) for name in font(1, bold).get_family()]
    return [path for path in paths if path.lower().endswith(".ttf")]
