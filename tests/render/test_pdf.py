import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread

from omigauge.render.drawing.painter import paint
from omigauge.render.drawing.pdf import pdf
from omigauge.render.drawing.sheet import INK, WHITE, Sheet
from omigauge.render.drawing.styles import BLUE


def sample(text="R² ±0.5 é β"):
    sheet = Sheet(200, 100)
    sheet.box(5, 5, 30, 20, BLUE)
    sheet.box(45, 5, 30, 20, WHITE, INK)
    sheet.line([(90, 10), (190, 20)], INK, 2, dashed=True)
    for y, anchor in ((40, "start"), (60, "middle"), (80, "end")):
        sheet.text(100, y, text, anchor, bold=anchor == "middle")
    sheet.text(15, 65, text, "middle", upright=True)
    return sheet


def poppler(tool, content, *options):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool} on PATH")
    done = subprocess.run([tool, *options], input=content, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def test_a_pdf_looks_as_matplotlib_draws_it():
    paint(sample()).savefig(painted := io.BytesIO(), format="pdf")
    own, peer = (
        imread(io.BytesIO(poppler("pdftoppm", content, "-png", "-r", "144", "-")))
        for content in (pdf(sample()), painted.getvalue())
    )
    # The ink in squares of 10 points, since the two round a glyph's place differently.
    assert np.abs((own - peer).reshape(10, 20, 20, 20, 3).mean(axis=(1, 3))).max() < 0.06


def test_the_text_of_a_pdf_can_be_copied():
    text = poppler("pdftotext", pdf(sample()), "-raw", "-enc", "UTF-8", "-", "-").decode()
    assert "".join(text.split()) == "R²±0.5éβ" * 4


def test_every_font_is_embedded_and_a_rare_sign_takes_one_that_has_it():
    made = pdf(sample("a ⊕ b"))
    fonts = poppler("pdffonts", made, "-").decode().splitlines()[2:]
    assert all(re.search(r"TrueType +\S+ +yes yes", line) for line in fonts)
    assert any("DejaVu" in line for line in fonts)


def test_a_pdf_is_the_same_each_time_and_holds_no_path():
    assert pdf(sample()) == pdf(sample())
    assert b".ttf" not in pdf(sample())
