import json

import numpy as np
import pandas as pd
import pytest

from omigauge.solvers.concordance import concordance


def test_concordance_matches_r(shared):
    table = pd.read_csv(shared / "reference/outcomes.csv")
    expected = json.loads((shared / "reference/fits.json").read_text())["concordance"]["harrell"]
    found = concordance(*table[["time", "event", "risk"]].to_numpy().T)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("levels", [2, 10, 10**6])
def test_concordance_counts_the_pairs_of_its_definition(levels):
    rng = np.random.default_rng(levels)
    time, risk = rng.integers(levels, size=(2, 150)).astype(float)
    event = rng.random(150) < 0.6
    outlasts = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    credit = (1 + np.sign(risk[:, None] - risk)) / 2
    assert concordance(time, event, risk) == pytest.approx(credit[event[:, None] & outlasts].mean())


@pytest.mark.parametrize(
    ("time", "event"), [([], []), ([1, 2], [0, 0]), ([1, 2], [0, 1]), ([1, 1], [1, 1])]
)
def test_concordance_is_nan_with_no_comparable_pair(time, event):
    assert np.isnan(concordance(np.array(time), np.array(event), np.arange(len(time))))
