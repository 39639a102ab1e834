"""Small runs, made once, that between them hold every awkward case."""

import io
import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

import omigauge
from omigauge.analysis.results import Results
from omigauge.api.report import read
from omigauge.render import terminal
from omigauge.render.report import report_files
from omigauge.study.folder import Folder

HOSTILE = "=1+1 <script>alert(1)</script> $x_1^{2$ [bold]50%[/bold] & \\input \x1b[31m"
QUIET = {"report": False, "jobs": 1, "quiet": True}
LONG = "transcriptome_of_peripheral_blood_mononuclear_cells_at_"


def study(blocks=("rna", "protein"), noises=(), **changes):
    """Each block reads a factor of its own. `noises` gives the first blocks' noise."""
    noise = [*noises, *[0.5] * len(blocks)]
    return {
        "n_train": 60,
        "n_test": 50,
        "folds": 3,
        "replicates": 2,
        "strategies": ["concat:ridge", "average:ridge"],
        "factors": {f"f{i}": {"effect": 1} for i in range(len(blocks))},
        "blocks": {
            name: {"features": 2, "noise": noise[i], "scores": [{"shares": {f"f{i}": 1}}]}
            for i, name in enumerate(blocks)
        },
    } | changes


def broken(*arguments, **options):
    raise ValueError(HOSTILE)


AXES = [f"measurement_noise_of_the_{which}_transcriptome_assay" for which in ("first", "second")]
MAP = study(noises="ab", grid={"a": [0, 4], "b": [1, 2]})
PLANNED = study(noises="a", grid={"a": [0, 4]}, strategies=["concat:ridge"], replicates=5)
STUDIES = {
    "no grid": study(replicates=20),
    "four axes": study(
        noises="ab",
        n_train="n",
        outcome={"noise": "e"},
        grid={"a": [0, 4], "b": [0.5, 8], "n": [20, 80], "e": [0.5, 2]},
    ),
    "six blocks": study([f"b{i}" for i in range(6)], "a", grid={"a": [0, 1, 5]}),
    "twenty strategies": study(
        noises="a",
        strategies=[f"concat:r{i}" for i in range(20)],
        strategy={f"r{i}": {"use": "ridge", "penalty": i + 1.0} for i in range(20)},
        grid={"a": [0.1, 5]},
    ),
    "long names": study(
        [f"{LONG}baseline", f"{LONG}week_twelve"], AXES, grid={a: [0.123456, 40] for a in AXES}
    ),
    "one block, one replicate": study(["rna"], replicates=1),
    "two metrics": study(outcome={"type": "kind"}, grid={"kind": ["continuous", "binary"]}),
    "interaction": study(outcome={"interactions": [{"factors": ["f0", "f1"]}]}),
}


def real_data(folder):
    """The block `rna` all but gives the class away."""
    random, ids = np.random.default_rng(0), [f"s{i}" for i in range(60)]
    case = np.arange(60) % 2
    names = [HOSTILE, "b", "c"]
    blocks = {
        name: pd.DataFrame(random.normal(size=(60, 3)) + shift * case[:, None], ids, names)
        for name, shift in {"clinical": 0.3, "rna": 2.6, "protein": 0.0}.items()
    }
    outcome = pd.Series(np.where(case, "case", "control"), ids)
    options = {"strategies": ["concat:ridge"], "clinical": "clinical", "stress": True, "splits": 5}
    result = omigauge.compare(blocks, outcome, out=folder, **options, **QUIET)
    # What a lasso would add, without the wait for its compiler.
    selection = {"strategy": "concat:ridge", "block": "rna", "feature": names, "selected": 0.8}
    result.results.tables["selection"] = pd.DataFrame(selection).assign(replicates=5)
    return result


def nothing_stored(folder):
    omigauge.run(MAP, folder, **QUIET)
    shutil.rmtree(folder / "rows")
    return read(folder)


OTHERS = {
    "unequal noise": lambda out: omigauge.run("unequal-noise", out, replicates=15, **QUIET),
    "always fails": lambda out: omigauge.run(MAP, out, plugins={"broken": broken}, **QUIET),
    "nothing stored": nothing_stored,
    "oracle": lambda out: omigauge.oracle("unequal-noise"),
    "real data": real_data,
    "plan": lambda out: omigauge.plan(PLANNED, out, sizes=[30, 60], levels={"a": 0}, **QUIET),
}


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A case's result, by its name."""

    @cache
    def make(name):
        folder = tmp_path_factory.mktemp("run")
        if name in OTHERS:
            return OTHERS[name](folder)
        return omigauge.run(STUDIES[name], folder, **QUIET)

    return make


@pytest.fixture(scope="session")
def reported(made, tmp_path_factory):
    """The folder of a case's report."""

    @cache
    def report(name):
        folder = tmp_path_factory.mktemp("report")
        for path, content in report_files(made(name).results).items():
            Folder(folder).write(path, content)
        return folder

    return report


@pytest.fixture(params=[*STUDIES, *OTHERS])
def case(request):
    return request.param


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def printed():
    def show(results, width=100):
        text = io.StringIO()
        terminal.show(results, Console(file=text, width=width))
        return text.getvalue()

    return show


@pytest.fixture(scope="session")
def enlarged():
    """The results again and again, along two more axes."""

    def enlarge(results, times):
        def repeated(table):
            copy = np.repeat(np.arange(times), len(table))
            rows = table.iloc[np.tile(np.arange(len(table)), times)].reset_index(drop=True)
            return pd.DataFrame({"u": copy // 30, "v": copy % 30}).join(rows)

        tables = {n: t if n == "strategies" else repeated(t) for n, t in results.tables.items()}
        axes = {"u": ["u"], "v": ["v"]} | results.about.axes
        return Results(replace(results.about, axes=axes), tables)

    return enlarge
