import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import omigauge

# Every kernel has the same decorator, and this is the quickest to compile.
PROGRAM = """
import numpy as np
from omigauge.solvers.concordance import _count, concordance
print(concordance(np.arange(3.0), np.ones(3), -np.arange(3.0)), len(_count.stats.cache_hits))
"""


@pytest.fixture
def run(tmp_path):
    """Run PROGRAM on a copy of the package in which nothing can be cached."""
    source, copy = Path(omigauge.__file__).parent, tmp_path / "omigauge"
    (copy / "solvers").mkdir(parents=True)
    for name in ("arrays.py", "solvers/compiled.py", "solvers/concordance.py"):
        shutil.copy(source / name, copy / name)
    (copy / "__init__.py").touch()
    # A file in the way stops even a user whom permissions do not.
    (copy / "solvers/__pycache__").touch()
    inherited = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}

    def run(home):
        environment = inherited | {"HOME": str(home), "XDG_CACHE_HOME": str(home)}
        command = [sys.executable, "-c", PROGRAM]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    return run


def test_kernels_of_a_read_only_package_are_cached_until_a_neighbour_changes(run, tmp_path):
    assert run(tmp_path / "home") == ["1.0", "0"]
    assert run(tmp_path / "home") == ["1.0", "1"]
    (tmp_path / "omigauge/solvers/subroutines.py").write_text("changed = True")
    assert run(tmp_path / "home") == ["1.0", "0"]


def test_kernels_run_with_nowhere_to_cache_them(run, tmp_path):
    (tmp_path / "home").touch()
    assert run(tmp_path / "home") == ["1.0", "0"]
