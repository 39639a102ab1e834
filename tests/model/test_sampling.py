import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from studies import block, draw, run, source, two_blocks

from omigauge.memory import Memory
from omigauge.model import sampling
from omigauge.model.streams import generator

COMPLICATIONS = [
    {"noise_spread": 1},
    {"modules": 2, "module_error": 0.5},
    {"shared_error": 0.5},
    {"error_df": 4},
    {"outliers": 0.2},
    {"batch_variance": 1},
    {"assay": "counts"},
    {"assay": "intensity", "undetected": 0.2},
    {"assay": "proportion"},
    {"assay": "binary"},
    {"missing": 0.2},
    {"missing_subjects": 0.2},
]


def assert_same(first, second, names=None):
    for name in names or first:
        assert_array_equal(first[name], second[name])


def test_cells_that_differ_in_noise_share_z_and_y_and_e_up_to_scale():
    low, high = ({"rna_noise": v, "protein_noise": v} for v in (0.25, 4))
    assert_same(*(draw("unequal-noise", field="truth", **cell) for cell in (low, high)))
    small, large = (draw("unequal-noise", field="error", **cell)["rna"] for cell in (low, high))
    assert_array_equal(4 * small, large)


@pytest.mark.parametrize("change", [{}, *COMPLICATIONS])
@pytest.mark.parametrize("n", [10, 33])
def test_a_smaller_training_set_is_the_first_rows_of_a_larger_one(change, n):
    wide = block(70, {"u": 0.3, "v": 0.6}, [0.9, -0.4], noise=1) | change
    small, large = (draw(two_blocks(wide, n_train=size)) for size in (n, 150))
    assert_same(small, {name: values[:n] for name, values in large.items()})


@pytest.mark.parametrize("change", [{}, *COMPLICATIONS])
def test_the_size_of_a_chunk_changes_no_draw(change, monkeypatch):
    whole = draw(two_blocks(change), "test")
    monkeypatch.setattr(sampling, "CHUNK_VALUES", 1)
    assert_same(whole, draw(two_blocks(change), "test"))


def test_adding_or_reordering_blocks_factors_and_levels_changes_no_draw():
    study = two_blocks(block(5, {"u": 0.3, "v": 0.6}, noise="level"), grid={"level": [1, 2]})
    a = block(5, {"v": 0.6, "u": 0.3}, noise="level")
    other = study | {
        "factors": {"new": {}, "v": {"effect": 1}, "u": {"effect": 1}},
        "blocks": {"extra": block(2, {"new": 1}), "b": study["blocks"]["b"], "a": a},
        "grid": {"level": [3, 2]},
        "strategies": ["concat:ols"],
        "replicates": 9,
    }
    for part in ("train", "test"):
        assert_same(draw(study, part, 2, level=2), draw(other, part, 2, level=2))


@pytest.mark.parametrize("change", COMPLICATIONS)
def test_a_complication_changes_its_own_block_and_no_other_draw(change):
    plain, complicated = two_blocks(), two_blocks(change)
    assert_same(draw(plain), draw(complicated), ["b", "y"])
    assert_same(draw(plain, field="truth"), draw(complicated, field="truth"))
    assert not np.array_equal(draw(plain)["a"], draw(complicated)["a"])


def test_a_setting_at_its_default_leaves_the_identity_of_stored_rows_alone():
    spelt = {"noise_spread": 0, "assay": "gaussian", "error_df": np.inf, "signal": 1, "missing": 0}
    explicit = two_blocks(spelt, batches={"count": 4}, outcome={"type": "continuous", "noise": 1})
    assert source(explicit).key == source(two_blocks()).key
    assert source(two_blocks({"missing": 0.1})).key != source(two_blocks()).key


def test_the_type_of_outcome_changes_no_feature_and_a_case_is_a_high_y():
    continuous = draw(two_blocks())
    binary = draw(two_blocks(outcome={"type": "binary"}))
    assert_same(continuous, binary, "ab")
    assert_same(continuous, draw(two_blocks(outcome={"type": "survival"})), "ab")
    assert_array_equal(binary["y"], continuous["y"] > 0)


def test_seeds_replicates_parts_and_names_each_get_their_own_stream():
    names = [(7,), (7, 0), (7, 0, 0), (7, "0"), (8,), (7, "a", "b"), (7, "ab")]
    assert len({generator(*name).random() for name in names}) == len(names)
    firsts = [draw(two_blocks(), part, r)["y"][0] for part in ("train", "test") for r in (0, 1)]
    assert len(set(firsts)) == 4


def test_successive_pages_of_a_stream_are_uncorrelated():
    y = draw(two_blocks(n_test=64_000), "test")["y"]
    assert abs(np.corrcoef(y[:-32], y[32:])[0, 1]) < 4 / np.sqrt(64_000)


def test_drawing_from_memory_gives_the_same_bits():
    memory, cells = Memory(), [source("unequal-noise", rna_noise=v) for v in (0.25, 1, 0.25)]
    for cell in cells:
        [remembered], [fresh] = (cell.samples(3, "train", m) for m in (memory, Memory(0)))
        assert_array_equal(remembered.blocks["rna"].raw, fresh.blocks["rna"].raw)


def test_memory_does_not_grow_with_the_held_out_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("omigauge.study.job.Memory", lambda budget: Memory(0))
    monkeypatch.setattr("omigauge.model.sampling.CHUNK_ROWS", 4096)
    monkeypatch.setattr("omigauge.study.scoring.BATCH_ROWS", 5000)

    def peak(n_test):
        tracemalloc.start()
        run(two_blocks(n_test=n_test, replicates=1), tmp_path / str(n_test))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(50_000) < 1.3 * peak(17_500)
