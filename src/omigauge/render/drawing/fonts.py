"""The installed fonts that figures use."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from matplotlib.font_manager import FontProperties, findfont, fontManager

from omigauge.render.drawing.sheet import FONTS, SIZE

# What a PDF needs of a TrueType font. Cutting down the other tables would take most of the time.
TABLES = {"OS/2", "cmap", "glyf", "head", "hhea", "hmtx", "loca", "maxp", "name", "post"}


@dataclass(frozen=True, eq=False)
class Subset:
    """A font with only some characters. Lengths are in thousandths of its size."""

    name: str
    file: bytes
    glyphs: dict[str, int]
    widths: dict[str, float]
    box: tuple[float, ...]  # left, bottom, right and top of all its glyphs


@cache
def font(size: float, bold: bool) -> FontProperties:
    installed = {entry.name for entry in fontManager.ttflist}
    family = [name for name in FONTS if name in installed]
    weight = "bold" if bold else "normal"
    return FontProperties(family=family, style="normal", weight=weight, size=size)


def subset(characters: Iterable[str], *, bold: bool) -> Subset | None:
    """With those of the characters that the first font has. None unless that is TrueType."""
    from fontTools.subset import Options, Subsetter  # type: ignore[import-untyped]
    from fontTools.ttLib import TTFont  # type: ignore[import-untyped]

    path = str(findfont(font(SIZE, bold)))
    if not path.lower().endswith(".ttf"):
        return None
    with TTFont(path, lazy=True, recalcBBoxes=False, recalcTimestamp=False) as face:
        tables = set(face.reader.keys())
        if "glyf" not in tables:
            return None
        for table in tables - TABLES:
            del face[table]
        cutter = Subsetter(Options(hinting=False))
        cutter.populate(text="".join(characters))
        cutter.subset(face)
        face.save(file := io.BytesIO())
        head = face["head"]
        scale = 1000 / head.unitsPerEm
        names = {chr(code): name for code, name in (face.getBestCmap() or {}).items()}
        return Subset(
            face["name"].getDebugName(6) or "Sans",
            file.getvalue(),
            {character: face.getGlyphID(name) for character, name in names.items()},
            {character: scale * face["hmtx"][name][0] for character, name in names.items()},
            tuple(scale * side for side in (head.xMin, head.yMin, head.xMax, head.yMax)),
        )
