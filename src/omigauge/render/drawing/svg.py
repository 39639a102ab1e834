"""A sheet as SVG. Text stays text, and there are no ids to collide within a page."""

from html import escape

from omigauge.render.drawing.sheet import DASH, FONTS, WHITE, Label, Shape, Sheet
from omigauge.render.wording import printable


def svg(sheet: Sheet) -> str:
    width, height = f"{sheet.width:g}", f"{sheet.height:.1f}"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}pt" height="{height}pt" '
            f'viewBox="0 0 {width} {height}" font-family="{", ".join(FONTS)}, sans-serif" '
            f'stroke-linejoin="round" role="img" aria-label="{escape(printable(sheet.caption))}">',
            f'<rect width="{width}" height="{height}" fill="{WHITE}"/>',
            *map(_shape, sheet.shapes),
            *map(_label, sheet.labels),
            "</svg>\n",
        ]
    )


def _shape(shape: Shape) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points) + ("z" if shape.fill else "")
    stroke = f' stroke="{shape.stroke}" stroke-width="{shape.width:g}"' if shape.stroke else ""
    dash = f' stroke-dasharray="{DASH[0]:g} {DASH[1]:g}"' if shape.dashed else ""
    return f'<path d="M{path}" fill="{shape.fill or "none"}"{stroke}{dash}/>'


def _label(label: Label) -> str:
    weight = ' font-weight="bold"' if label.bold else ""
    turn = f' transform="rotate(-90 {label.x:.1f} {label.y:.1f})"' if label.upright else ""
    return (
        f'<text x="{label.x:.1f}" y="{label.y:.1f}" font-size="{label.size:g}" '
        f'fill="{label.colour}" text-anchor="{label.anchor}"{weight}{turn}>'
        f"{escape(label.text)}</text>"
    )
