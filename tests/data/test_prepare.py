import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from omigauge.data.prepare import ASSAYS, prepare


def test_counts_become_log2_counts_per_million():
    counts = np.full((2, 100), 9.0)
    counts[:, 0] = [108, 1108]  # libraries of 999 and 1,999
    assert_allclose(prepare(counts, "counts")[:, 1], np.log2([9500, 4750]))


def test_a_narrow_block_of_counts_keeps_its_signal():
    assert_allclose(prepare(np.array([[0.0], [3.5], [1023.5]]), "counts").ravel(), [-1, 2, 10])


def test_a_missing_count_does_not_raise_the_other_features():
    counts = np.full((2, 40), 100.0)
    counts[1, :20] = np.nan
    prepared = prepare(counts, "counts")
    assert prepared[0, -1] == prepared[1, -1]


def test_an_intensity_of_zero_or_less_is_missing():
    assert_array_equal(prepare(np.array([[8.0, 0, -1]]), "intensity"), [[3, np.nan, np.nan]])


def test_m_values_are_log2_odds_and_finite_at_the_ends():
    m = prepare(np.array([[0.2, 0.5, 0.8, 0, 1]]), "proportion")[0]
    assert_allclose(m, [-2, 0, 2, -np.log2(999), np.log2(999)], atol=1e-9)


@pytest.mark.parametrize("assay", ASSAYS)
def test_chunks_of_rows_give_the_same_bits_and_the_input_is_untouched(assay):
    rng = np.random.default_rng(0)
    values = np.asfortranarray(np.where(rng.random((9, 300)) < 0.002, np.nan, rng.random((9, 300))))
    values.flags.writeable = False
    whole = prepare(values, assay)
    assert_array_equal(
        whole, np.vstack([prepare(values[i : i + 2], assay) for i in range(0, 9, 2)])
    )
    assert_array_equal(np.isnan(whole), np.isnan(values))


def test_preparing_does_not_import_pandas():
    code = "import sys, omigauge.data.prepare; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
