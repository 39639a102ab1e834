"""Studies that the benchmarks build on."""

import tempfile

import omigauge


def block(features, factor=None, loaded=None, loading=0.7, **settings):
    score = {"shares": {factor: 1}, "loading": loading, "features": loaded or features}
    return {"features": features, "scores": [score] if factor else [], **settings}


def wide_study(n, p, blocks=2, **settings):
    """`p` features in all. Ten in each block read a factor of that block's own."""
    return {
        "n_train": n,
        "factors": {f"f{i}": {"effect": 0.8} for i in range(blocks)},
        "blocks": {f"b{i}": block(p // blocks, f"f{i}", 10, noise=0.5) for i in range(blocks)},
    } | settings


def run(study, **options):
    with tempfile.TemporaryDirectory() as out:
        return omigauge.run(study, out, **{"report": False, "quiet": True} | options)


def compare(blocks, outcome, **options):
    with tempfile.TemporaryDirectory() as out:
        options = {"report": False, "quiet": True, "jobs": 1} | options
        return omigauge.compare(blocks, outcome, out=out, **options)
