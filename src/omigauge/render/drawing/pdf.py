"""Sheets as PDF files, with text as text in embedded TrueType fonts (ISO 32000-1, 8.5 and 9.7).

Matplotlib's writer cuts the fonts down again for each file, and with its imports takes several
times as long as the rest of a report. It is kept for text that needs shaping or a second font.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from functools import cache

from omigauge.render.drawing.fonts import Subset, subset
from omigauge.render.drawing.sheet import DASH, WHITE, Label, Shape, Sheet

# Latin, Greek, Cyrillic, punctuation and signs: a glyph for each character, from left to right.
UNSHAPED = re.compile("[ -\u02ff\u0370-\u0482\u2010-\u2027\u2030-\u205e\u2070-\u22ff]*")
BEFORE_ANCHOR = {"start": 0.0, "middle": 0.5, "end": 1.0}  # as a share of a label's length
Fonts = Mapping[bool, Subset]  # by whether it is bold


def pdfs(sheets: Sequence[Sheet]) -> list[bytes]:
    used: dict[bool, set[str]] = {}
    for label in (label for sheet in sheets for label in sheet.labels):
        used.setdefault(label.bold, set()).update(label.text)
    fonts = {bold: font for bold, own in used.items() if (font := subset(own, bold=bold))}
    return [_pdf(sheet, fonts) for sheet in sheets]


def _pdf(sheet: Sheet, fonts: Fonts) -> bytes:
    if not all(_can_set(label, fonts) for label in sheet.labels):
        from omigauge.render.drawing.painter import painted_pdf

        return painted_pdf(sheet)
    size = f"0 0 {sheet.width:.2f} {sheet.height:.2f}"
    content = [
        f"{_colour(WHITE)} rg {size} re f 1 j",
        f"1 0 0 -1 0 {sheet.height:.2f} cm",  # a sheet's y runs down, and a PDF's runs up
        *map(_shape, sheet.shapes),
        *(_label(label, fonts[label.bold]) for label in sheet.labels),
    ]
    # An object's number is its place in this list, from 1.
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"<</Type/Pages/Kids[3 0 R]/Count 1>>", b""]
    objects.append(_stream("\n".join(content).encode()))
    named = ""
    for bold in sorted({label.bold for label in sheet.labels}):
        named += f"/F{bold:d} {len(objects) + 1} 0 R"
        objects += _font(fonts[bold], len(objects) + 1)
    page = f"/MediaBox[{size}]/Contents 4 0 R/Resources<</Font<<{named}>>>>"
    objects[2] = f"<</Type/Page/Parent 2 0 R{page}>>".encode()
    return _file(objects)


def _can_set(label: Label, fonts: Fonts) -> bool:
    known = label.bold in fonts and set(label.text) <= fonts[label.bold].glyphs.keys()
    return known and bool(UNSHAPED.fullmatch(label.text))


@cache
def _colour(colour: str) -> str:
    return " ".join(f"{channel / 255:.3f}" for channel in bytes.fromhex(colour[1:]))


def _shape(shape: Shape) -> str:
    first, *rest = (f"{x:.2f} {y:.2f}" for x, y in shape.points)
    path = f"{first} m " + " ".join(f"{point} l" for point in rest)
    fill = f"{_colour(shape.fill)} rg " if shape.fill else ""
    if not shape.stroke:
        return f"{fill}{path} f"
    dash = f"{DASH[0]:g} {DASH[1]:g}" * shape.dashed
    pen = f"{_colour(shape.stroke)} RG {shape.width:g} w [{dash}] 0 d"
    return f"{fill}{pen} {path} {'b' if shape.fill else 'S'}"


def _label(label: Label, font: Subset) -> str:
    length = label.size / 1000 * sum(font.widths[character] for character in label.text)
    before = BEFORE_ANCHOR[label.anchor] * length
    if label.upright:
        place = f"0 -1 -1 0 {label.x:.2f} {label.y + before:.2f}"
    else:
        place = f"1 0 0 -1 {label.x - before:.2f} {label.y:.2f}"
    glyphs = "".join(f"{font.glyphs[character]:04x}" for character in label.text)
    pen = f"{_colour(label.colour)} rg /F{label.bold:d} {label.size:g} Tf"
    return f"BT {pen} {place} Tm <{glyphs}> Tj ET"


def _font(font: Subset, first: int) -> list[bytes]:
    """Its five objects, to be numbered from `first`."""
    # Six capitals mark a subset, and keep a program that merges PDFs from confusing two.
    tag = "".join(chr(ord("A") + zlib.crc32(font.file) // 26**i % 26) for i in range(6))
    name = f"{tag}+{re.sub('[^A-Za-z0-9-]', '', font.name)}"
    characters = {glyph: character for character, glyph in font.glyphs.items()}
    widths = "".join(f"{glyph}[{font.widths[own]:.0f}]" for glyph, own in characters.items())
    box = [f"{side:.0f}" for side in font.box]
    dictionaries = [
        f"<</Type/Font/Subtype/Type0/BaseFont/{name}/Encoding/Identity-H"
        f"/DescendantFonts[{first + 1} 0 R]/ToUnicode {first + 4} 0 R>>",
        f"<</Type/Font/Subtype/CIDFontType2/BaseFont/{name}/FontDescriptor {first + 2} 0 R"
        "/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>"
        f"/CIDToGIDMap/Identity/W[{widths}]>>",
        f"<</Type/FontDescriptor/FontName/{name}/Flags 32/FontBBox[{' '.join(box)}]"
        f"/Ascent {box[3]}/Descent {box[1]}/CapHeight {box[3]}/ItalicAngle 0/StemV 0"
        f"/FontFile2 {first + 3} 0 R>>",
    ]
    # This map is what lets a reader search and copy the text.
    to_unicode = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <ffff> endcodespacerange",
        *(
            f"1 beginbfchar <{glyph:04x}> <{own.encode('utf-16-be').hex()}> endbfchar"
            for glyph, own in characters.items()
        ),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
    streams = (
        _stream(font.file, f"/Length1 {len(font.file)}"),
        _stream("\n".join(to_unicode).encode()),
    )
    return [*map(str.encode, dictionaries), *streams]


def _stream(content: bytes, entries: str = "") -> bytes:
    packed = zlib.compress(content)
    head = f"<</Length {len(packed)}/Filter/FlateDecode{entries}>>"
    return b"%b\nstream\n%b\nendstream" % (head.encode(), packed)


def _file(objects: Sequence[bytes]) -> bytes:
    body, index = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", b"0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, content)
    size = len(objects) + 1
    trailer = b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (size, len(body))
    return body + b"xref\n0 %d\n" % size + index + trailer
