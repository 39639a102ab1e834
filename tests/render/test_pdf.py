import io
import re
import shutil
import subprocess

import numpy as np
import pytest
from matplotlib.image import imread

from omigauge.render.drawing.painter import painted_pdf
from omigauge.render.drawing.pdf import pdfs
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


def poppler(tool, pdf, *options):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool} on PATH")
    done = subprocess.run([tool, *options], input=pdf, capture_output=True, check=True)
    assert not done.stderr
    return done.stdout


def test_a_pdf_looks_as_matplotlib_draws_it():
    own, peer = (
        imread(io.BytesIO(poppler("pdftoppm", pdf, "-png", "-r", "144", "-")))
        for pdf in (*pdfs([sample()]), painted_pdf(sample()))
    )
    # The ink in squares of 10 points, since the two round a glyph's place differently.
    assert np.abs((own - peer).reshape(10, 20, 20, 20, 3).mean(axis=(1, 3))).max() < 0.06


def test_the_text_of_a_pdf_can_be_copied():
    text = poppler("pdftotext", *pdfs([sample()]), "-raw", "-enc", "UTF-8", "-", "-").decode()
    assert "".join(text.split()) == "R²±0.5éβ" * 4


def test_the_index_of_a_pdf_points_at_its_objects():
    [pdf] = pdfs([sample()])
    index = pdf[int(pdf.split()[-2]) :]
    starts = [int(start) for start in re.findall(rb"(\d{10}) 00000 n", index)]
    assert index.startswith(b"xref\n0 %d\n" % (len(starts) + 1))
    assert all(pdf.startswith(b"%d 0 obj" % i, start) for i, start in enumerate(starts, 1))


def test_only_a_figure_whose_text_needs_shaping_is_left_to_matplotlib():
    assert [b"Matplotlib" in pdf for pdf in pdfs([sample(), sample("שלום")])] == [False, True]
