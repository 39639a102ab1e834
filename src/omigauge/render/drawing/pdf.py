"""A sheet as a PDF, with text in embedded TrueType fonts. Matplotlib is several times slower."""

import io
from functools import cache

from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from omigauge.render.drawing.fonts import font_files
from omigauge.render.drawing.sheet import DASH, WHITE, Label, Shape, Sheet

BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}  # as a share of a label's length


def pdf(sheet: Sheet) -> bytes:
    size = sheet.width, sheet.height
    # ReportLab's own first font would not be embedded, and journals refuse that.
    first = _face(font_files(False)[0]).fontName
    canvas = Canvas(io.BytesIO(), size, invariant=True, initialFontName=first)
    canvas.setFillColor(WHITE)
    canvas.rect(0, 0, *size, stroke=False, fill=True)
    canvas.setLineJoin(1)
    canvas.transform(1, 0, 0, -1, 0, sheet.height)  # a sheet's y runs down, and a PDF's runs up
    for shape in sheet.shapes:
        _draw(canvas, shape)
    for label in sheet.labels:
        _write(canvas, label)
    return bytes(canvas.getpdfdata())


def _draw(canvas: Canvas, shape: Shape) -> None:
    path = canvas.beginPath()
    path.moveTo(*shape.points[0])
    for point in shape.points[1:]:
        path.lineTo(*point)
    if shape.fill:
        path.close()
        canvas.setFillColor(shape.fill)
    if shape.stroke:
        canvas.setStrokeColor(shape.stroke)
        canvas.setLineWidth(shape.width)
        canvas.setDash(list(DASH) * shape.dashed)
    canvas.drawPath(path, stroke=bool(shape.stroke), fill=bool(shape.fill))


def _write(canvas: Canvas, label: Label) -> None:
    for face in map(_face, font_files(label.bold)):
        if set(map(ord, label.text)) <= face.face.charToGlyph.keys():
            break
    before = BEFORE_ANCHOR[label.anchor] * face.stringWidth(label.text, label.size)
    text = canvas.beginText()
    if label.upright:
        text.setTextTransform(0, -1, -1, 0, label.x, label.y + before)
    else:
        text.setTextTransform(1, 0, 0, -1, label.x - before, label.y)
    text.setFont(face.fontName, label.size)
    text.setFillColor(label.colour)
    text.textOut(label.text)
    canvas.drawText(text)


@cache
def _face(path: str) -> TTFont:
    face = TTFont(path, path, asciiReadable=False)
    registerFont(face)
    return face
