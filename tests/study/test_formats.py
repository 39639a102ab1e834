"""A run folder of each format version, as it was written, opens in this version."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import omigauge
from omigauge.version import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", ["run", "compare", "plan"])
def test_an_old_folder_gives_the_tables_that_it_held(kind, version, tmp_path):
    old = FORMATS / str(version) / kind
    folder = shutil.copytree(old, tmp_path / kind, ignore=shutil.ignore_patterns("*.csv"))
    assert omigauge.report(folder).about.missing == 0
    assert (folder / "report.html").exists()
    tables = list(old.glob("*.csv"))
    assert tables
    for table in tables:
        held = pd.read_csv(table)
        assert_frame_equal(pd.read_csv(folder / table.name)[held.columns], held)
