"""The built-in studies give the results that are stored here, so tuning cannot move a number.

These are this package's own results: other tests hold them to theory and to peers. If a change
should move them, raise NUMERICAL_VERSION, then store the new ones from the `tests` folder:
python -m api.test_stored_results
"""

import json
import tempfile
from pathlib import Path

import pytest
from studies import run

from omigauge.study.file import built_in_names, load
from omigauge.version import NUMERICAL_VERSION

STORED = Path(__file__).with_name("stored_results.json")


def results(name, out):
    """Each fit's score in the first replicate of the last cell, and the key of its data."""
    study = load(name).document
    grid = {axis: levels[-1:] for axis, levels in study.get("grid", {}).items()}
    rows = run(study | {"grid": grid, "replicates": 1}, out).rows()
    [cell] = json.loads(Path(out, "design.json").read_text())["cells"]
    scores = dict(zip(rows.strategy, rows[cell["metric"]].round(8), strict=True))
    return {"key": cell["key"], "scores": scores}


@pytest.mark.parametrize("name", built_in_names())
def test_a_built_in_study_gives_its_stored_results(name, tmp_path):
    stored, found = json.loads(STORED.read_text()), results(name, tmp_path)
    assert stored["numerical_version"] == NUMERICAL_VERSION
    assert found["key"] == stored[name]["key"]
    for strategy, score in stored[name]["scores"].items():
        # Trees follow scikit-learn's own random draws, and a rank can turn on a last digit.
        tolerance = 0.02 if "forest" in strategy else 1e-4
        assert found["scores"][strategy] == pytest.approx(score, abs=tolerance), strategy


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        current = {name: results(name, Path(folder, name)) for name in built_in_names()}
    current = {"numerical_version": NUMERICAL_VERSION} | current
    STORED.write_text(json.dumps(current, indent=1) + "\n")
