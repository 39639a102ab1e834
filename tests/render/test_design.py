import pytest

import omigauge
from omigauge.model import settings
from omigauge.render import design
from omigauge.render.view import view_of
from omigauge.study.file import Settings

OWNERS = {
    "study": Settings,
    "outcome": settings.Outcome,
    "factors": settings.Factor,
    "blocks": settings.Block,
    "scores": settings.Score,
    "interactions": settings.Interaction,
    "thresholds": settings.Threshold,
}


@pytest.mark.parametrize("table", design.DEFAULTS)
def test_the_defaults_that_the_report_quotes_are_those_of_the_study_file(table):
    quoted = design.DEFAULTS[table]
    assert quoted == {key: getattr(OWNERS[table], key) for key in quoted}


def test_the_equations_hold_the_studys_numbers_and_axes():
    equations = next(design.equations(view_of(omigauge.oracle("shared-nuisance").results)))
    assert "η = u\nY = η + ε,  Var ε = 1" in equations
    assert "S = √q·u + √r·nuisance + √(1 − q − r)·R" in equations
