"""Small studies for the tests, and short ways to compile and run them."""

import subprocess
import sys

import numpy as np

import omigauge
from omigauge.memory import Memory
from omigauge.model.covariance import moments
from omigauge.model.oracle import Oracle
from omigauge.study.file import load
from omigauge.study.job import source_of

COMMAND = [sys.executable, "-m", "omigauge"]


def block(features=1, shares=None, loading=1, loaded=None, **settings):
    score = {"shares": shares, "loading": loading} | ({"features": loaded} if loaded else {})
    return {"features": features, "scores": [score] if shares else [], **settings}


def two_blocks(a=None, b=None, **settings):
    """Two blocks, each with a factor of its own. `a` and `b` change their settings."""
    return {
        "n_train": 60,
        "n_test": 100,
        "replicates": 4,
        "strategies": ["concat:ridge", "stack:ridge"],
        "factors": {"u": {"effect": 1}, "v": {"effect": 1}},
        "blocks": {
            "a": block(4, {"u": 1}, 0.8, noise=0.5) | (a or {}),
            "b": block(3, {"v": 1}, 0.8, noise=1) | (b or {}),
        },
    } | settings


def source(study, **levels):
    return source_of(load(study).cell(levels))


def oracle_of(study, **levels):
    return Oracle(moments(source(study, **levels).scenario))


def draw(study, part="train", replicate=0, field="raw", **levels):
    """Each block's array of this field, and the outcome under "y"."""
    chunks = list(source(study, **levels).samples(replicate, part, Memory(0)))
    return {
        name: np.concatenate([getattr(chunk.blocks[name], field) for chunk in chunks])
        for name in chunks[0].blocks
    } | {"y": np.concatenate([chunk.outcomes.y for chunk in chunks])}


def run(study, out, **options):
    return omigauge.run(study, out, **{"jobs": 1, "report": False, "quiet": True} | options)


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )


def eager_command(arguments, task_seconds):
    """Become the command, but save often and publish nothing, so that tests of kills are short."""
    from omigauge import cli
    from omigauge.api import execution
    from omigauge.study import runner

    runner.SAVE_SECONDS, runner.TASK_SECONDS = 0.01, task_seconds
    execution.publish = lambda *arguments, **options: None
    sys.argv[1:] = map(str, arguments)
    cli.main()


def pick(table, **values):
    """The one row with these values."""
    rows = table[np.all([table[name] == value for name, value in values.items()], axis=0)]
    assert len(rows) == 1
    return rows.iloc[0]
