import importlib
import os
import shutil
import sys
import textwrap

import numpy as np
import pandas as pd
import psutil
import pytest
import tomli_w
from pytest import approx  # noqa: PT013
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from studies import block, command, pick, run, two_blocks

import omigauge

METHODS = """
import os, subprocess, sys, time
import numpy as np
import pandas as pd

def ols(train, y, test):
    a, b = (np.c_[np.ones(len(x)), x] for x in (pd.concat(p, axis=1) for p in (train, test)))
    return b @ np.linalg.lstsq(a, y)[0]

def logged(train, y, test, seed, log):
    with open(log, "a") as file:
        print(seed, "+".join(train), len(next(iter(test.values()))), file=file)
    print("noise on standard output")
    return ols(train, y, test)

def vandal(train, y, test):
    predictions = ols(train, y, test)
    for frame in (*train.values(), *test.values(), y):
        frame.iloc[:] = 0.0
    return predictions

def raises(train, y, test):
    raise ZeroDivisionError("=no good")

def hangs(train, y, test, log):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"])
    with open(log, "a") as file:
        print(child.pid, file=file)
    time.sleep(99)

def dies(train, y, test):
    os._exit(3)

def exits(train, y, test):
    sys.exit(4)

def nan(train, y, test):
    return ols(train, y, test) * np.nan

def text(train, y, test):
    return ["high"] * len(ols(train, y, test))

def short(train, y, test):
    return ols(train, y, test)[1:]

def none(train, y, test):
    pass

def needs_two(train, y, test):
    assert len(train) > 1
    return ols(train, y, test)

def flaky(train, y, test):
    if os.path.exists("broken") and y.mean() > 0:
        raise OSError("not today")
    return ols(train, y, test)
"""


def study_file(folder, tables, strategies=None, **settings):
    (folder / "methods.py").write_text(METHODS)
    study = two_blocks(
        strategies=strategies or [*tables, "concat:ols"], strategy=tables, **settings
    )
    (folder / "study.toml").write_text(tomli_w.dumps(study))
    return folder / "study.toml"


def use(name, **options):
    return {name: {"use": f"methods.py:{name}", **options}}


def mse(result, strategy):
    return result.rows().query("strategy == @strategy").mse.to_numpy()


def test_every_kind_of_plug_in_scores_as_the_built_in_that_it_copies(tmp_path):
    (tmp_path / "script.py").write_text(
        textwrap.dedent("""
        import json, pathlib, sys
        import pandas as pd
        from methods import ols
        folder = pathlib.Path(sys.argv[1])
        options = json.loads((folder / "options.json").read_text())
        assert options["colour"] == "red; rm x" and not (folder / "test/outcome.csv").exists()
        read = lambda part, name: pd.read_csv(folder / part / f"{name}.csv", index_col=0)
        train, test = ({b: read(part, b) for b in options["blocks"]} for part in ("train", "test"))
        values = ols(train, read("train", "outcome").outcome, test)
        pd.Series(values, test[options["blocks"][0]].index)[::-1].to_csv("predictions.csv")
        """)
    )
    tables = {
        "function": {"use": "methods.py:ols"},
        "module": {"use": "methods:ols"},
        "estimator": {"use": "sklearn.linear_model:LinearRegression", "fit_intercept": True},
        "script": {"command": [sys.executable, "script.py"], "colour": "red; rm x"},
    }
    stacked = ["stack:estimator", "stack:function", "shared:estimator"]
    names = [*tables, *stacked, "concat:ols", "stack:ols", "shared:ols"]
    path = study_file(tmp_path, tables, names, replicates=1)
    result = run(path, tmp_path / "out", plugins={"object": LinearRegression()})
    assert result.failures.empty
    for name in (*tables, "object"):
        assert mse(result, name) == approx(mse(result, "concat:ols"))
        assert mse(result, f"a:{name}") == approx(mse(result, "a:ols"))
        reliance = result.reliance.set_index("strategy")["mean"]
        assert list(reliance[name]) == approx(list(reliance["concat:ols"]))
    for name in stacked:
        assert mse(result, name) == approx(mse(result, f"{name.split(':')[0]}:ols"))


def test_each_fit_is_one_call_with_a_seed_of_its_own(tmp_path):
    for _ in range(2):  # the log is no edit, so the second run calls nothing
        run(study_file(tmp_path, use("logged", log="calls.log")), tmp_path / "out")
    calls = pd.read_csv(tmp_path / "calls.log", sep=" ", names=["seed", "blocks", "rows"])
    assert calls.value_counts(["blocks", "rows"]).to_dict() == {
        ("a+b", 300): 4,  # the held-out rows, and again with each block shuffled
        ("a", 100): 4,
        ("b", 100): 4,
    }
    assert calls.seed.is_unique


def test_a_bad_plug_in_gives_failed_rows_with_the_cause_and_harms_no_other(tmp_path):
    causes = {
        "raises": "ZeroDivisionError: =no good",
        "hangs": "timed out after 0.5 s",
        "dies": "exited its process with status 3",
        "exits": "SystemExit: 4",
        "nan": "NaN",
        "text": "not numbers: found 'high'",
        "short": "wrong length",
        "none": "not numbers",
    }
    tables = {name: use(name)[name] for name in ["vandal", *causes, "ols"]}
    tables |= use("hangs", timeout=0.5, log="children")
    tables["mine"] = tables.pop("ols")
    before = set(psutil.Process().children(recursive=True))
    result = run(study_file(tmp_path, tables, replicates=1), tmp_path / "out")
    for name, cause in causes.items():
        assert cause in pick(result.failures, strategy=name).error
        assert pick(result.verdicts, strategy=name)[["verdict", "failed"]].tolist() == [
            "unclear",
            1,
        ]
    clean = run(two_blocks(strategies=["concat:ols"], replicates=1), tmp_path / "clean")
    for name in ("vandal", "mine", "concat:ols"):
        assert mse(result, name) == approx(mse(clean, "concat:ols"))
    assert set(psutil.Process().children(recursive=True)) <= before
    for pid in map(int, (tmp_path / "children").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"use": "nowhere.py:f"}, "there is no file"),
        ({"use": "methods.py:absent"}, "cannot be imported.*absent"),
        ({"use": "no_such_package.x:f"}, "cannot be imported.*no_such_package"),
        ({"use": "methods.py:ols", "depth": 3}, "cannot be called.*depth"),
        ({"command": ["no-such-program"]}, "not on the PATH"),
    ],
)
def test_a_plug_in_that_cannot_run_stops_the_run_before_it_starts(table, message, tmp_path):
    with pytest.raises(omigauge.InputError, match=f"strategy.mine: .*{message}"):
        run(study_file(tmp_path, {"mine": table}), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_learner_serves_as_baseline_for_a_method_that_needs_two_blocks(tmp_path):
    result = run(
        study_file(tmp_path, use("needs_two", learner="ridge"), replicates=20), tmp_path / "out"
    )
    row = pick(result.verdicts, strategy="needs_two")
    assert (row.baseline, row.verdict) == ("a:ridge", "gains")
    assert result.checks.passed.all()


def test_editing_a_plug_in_or_its_helper_refits_only_its_own_rows(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("from methods import ols")
    path = study_file(tmp_path, {"mine": {"use": "mine.py:ols"}})
    run(path, tmp_path / "out")
    for name in ("mine.py", "methods.py"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\n# edited")
        run(path, tmp_path / "out", quiet=False)
        assert "16 stored, 12 to do" in capsys.readouterr().err


def test_a_failed_fit_is_replayed_with_its_traceback_and_refitted_only_on_request(tmp_path, capsys):
    path, out = study_file(tmp_path, use("flaky")), tmp_path / "out"
    (tmp_path / "broken").touch()
    failures = run(path, out).failures
    assert 0 < failures.failed.sum() < 12
    replayed = command(*failures.replay[0].split()[1:])
    assert replayed.returncode == 1
    assert 'methods.py", line' in replayed.stderr
    assert "OSError: not today" in replayed.stderr
    (tmp_path / "broken").unlink()
    assert run(path, out).failures.equals(failures)
    assert run(path, out, retry_failed=True, quiet=False).failures.empty
    assert f"{failures.failed.sum()} to do" in capsys.readouterr().err
    assert (
        omigauge.replay(out, strategy="flaky", replicate=2).mse[0]
        == mse(run(path, out), "flaky")[2]
    )


def test_plug_ins_fit_classes_and_survival(tmp_path):
    def risk(train, y, test):
        assert list(y) == ["time", "event"]
        return sum(frame.mean(axis=1) for frame in test.values())

    binary = two_blocks(outcome={"type": "binary"}, strategies=["stack:logistic"])
    result = run(binary, tmp_path / "binary", plugins={"logistic": LogisticRegression()})
    assert pick(result.summary, strategy="stack:logistic", metric="auc")["mean"] > 0.7
    result = run(two_blocks(outcome={"type": "survival"}), tmp_path / "cox", plugins={"risk": risk})
    assert pick(result.summary, strategy="risk", metric="concordance")["mean"] > 0.65
    with pytest.raises(omigauge.InputError, match="cannot fit a continuous outcome"):
        run(two_blocks(), tmp_path / "no", plugins={"logistic": LogisticRegression()})


@pytest.mark.parametrize("kind", ["estimator", "function", "r"])
def test_the_examples_run(kind, tmp_path):
    if kind == "r" and not shutil.which("Rscript"):
        assert not os.environ.get("CI"), "CI must run the R example"
        pytest.skip("needs Rscript with glmnet")
    study = omigauge.init(f"plugin-{kind}", tmp_path)
    study.write_text(study.read_text().replace("[0.5, 8]", "[0.5]"))
    result = run(study, tmp_path / "out", replicates=1)
    assert result.failures.empty
    own = result.summary.query("metric == 'r2'")["mean"].to_numpy()
    assert np.isfinite(own).all()
    assert own[0] > 0.15


def test_a_confident_classifier_gets_the_auc_of_its_own_probabilities(tmp_path):
    wide = block(150, {"u": 1}, 0.9)
    study = two_blocks(wide, wide, outcome={"type": "binary"}, strategies=["nb"], replicates=1)
    rows = run(study, tmp_path, plugins={"nb": GaussianNB()}).rows()
    data = omigauge.simulate(study)
    p = GaussianNB().fit(data.train["a"], data.train_outcome.outcome).predict_proba(data.test["a"])
    assert np.mean(p[:, 1] < 1e-6) > 0.2
    assert pick(rows, strategy="a:nb").auc == approx(
        roc_auc_score(data.test_outcome, p[:, 1]), abs=2e-3
    )


def test_grouped_folds_reach_every_kind_of_tuning(tmp_path):
    data = omigauge.simulate(two_blocks(n_train=30))
    ids = [f"s{i}" for i in range(90)]
    thrice = {name: pd.concat([x] * 3).set_axis(ids) for name, x in data.train.items()}
    y = pd.concat([data.train_outcome] * 3).set_axis(ids).assign(subject=[*range(30)] * 3)

    def whole(train, y, test, folds):
        assert (pd.Series(folds).groupby(y).nunique() == 1).all()
        return np.zeros(len(next(iter(test.values()))))

    plugins = {"ours": omigauge.Ridge(cv=3), "whole": whole}
    options = {"strategies": ["concat:ridge"], "splits": 5, "jobs": 1, "report": False}
    result = omigauge.compare(thrice, y, groups="subject", plugins=plugins, out=tmp_path, **options)
    assert result.failures.empty
    assert mse(result, "ours") == approx(mse(result, "concat:ridge"))


def test_a_plain_class_is_given_its_blocks(tmp_path):
    class First:
        def __init__(self, blocks):
            self.columns = next(iter(blocks.values()))

        def fit(self, x, y):
            self.model = LinearRegression().fit(x[:, self.columns], y)

        def predict(self, x):
            return self.model.predict(x[:, self.columns])

    result = run(two_blocks(strategies=["concat:ols"]), tmp_path, plugins={"first": First})
    assert mse(result, "first") == approx(mse(result, "a:ols"))


READS_LEVEL = """
import pathlib, sys
folder = pathlib.Path(sys.argv[-1])
rows = len(next(folder.glob("test/*.csv")).read_text().splitlines()) - 1
level = pathlib.Path("lib/level.py").read_text().split()[-1]
pathlib.Path("predictions.csv").write_text("prediction" + f"\\n{level}" * rows)
"""


@pytest.mark.parametrize("route", ["object", "search path", "argument", "nested option", "text"])
def test_no_stale_row_outlives_an_edit_of_a_file_that_a_plug_in_uses(route, tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "script.py").write_text(READS_LEVEL)
    (tmp_path / "constant.py").write_text(
        "import pathlib, sys\n"
        "sys.path.insert(0, str(pathlib.Path(__file__).parent / 'lib'))\n"
        "import level\n"
        "def f(train, y, test): return [level.VALUE] * len(next(iter(test.values())))\n"
    )
    (tmp_path / "lib/level.py").write_text("VALUE = 0")
    if route == "text":  # named by its full path
        (genes := tmp_path / "calls.txt").symlink_to(tmp_path / "lib/level.py")
        (tmp_path / "script.py").write_text(READS_LEVEL.replace("lib/level.py", str(genes)))
    table, plugins = {}, None
    if route == "object":
        monkeypatch.syspath_prepend(tmp_path)
        plugins = {"mine": importlib.import_module("constant").f}
    else:
        script = [sys.executable, "script.py"]
        table = {
            "search path": {"use": "constant.py:f"},
            "argument": {"command": [*script, "--level=lib/level.py"]},
            "nested option": {"command": script, "settings": {"files": ["lib/level.py"]}},
            "text": {"command": script, "calls": str(tmp_path / "calls.txt")},
        }[route]
    path = study_file(tmp_path, {"mine": table} if table else {}, ["mine"], replicates=1)
    before = mse(run(path, tmp_path / "out", plugins=plugins), "mine")
    (tmp_path / "lib/level.py").write_text("VALUE = 100")
    assert before < 10 < mse(run(path, tmp_path / "out", plugins=plugins), "mine")


def test_a_run_keeps_its_own_rows_and_study_after_its_plug_in_is_edited(tmp_path, capsys):
    constant = "def f(train, y, test): return [{}] * len(next(iter(test.values())))"
    (tmp_path / "mine.py").write_text(constant.format(0))
    tables, out = {"mine": {"use": "mine.py:f"}}, tmp_path / "runs/out"
    path = study_file(tmp_path, tables, ["concat:ols", "mine"], replicates=1)
    first = run(path, out)
    (tmp_path / "mine.py").write_text(constant.format(100))
    assert omigauge.replay(out, strategy="mine").mse[0] > 10
    assert "mine has changed since the run" in capsys.readouterr().err
    copy = (out / "study.toml").read_text()
    assert mse(run(out / "study.toml", out), "mine") > 10 > mse(first, "mine")
    assert (out / "study.toml").read_text() == copy

    (tmp_path / "mine.py").unlink()
    assert omigauge.replay(out, strategy="a:ols").mse[0] == mse(first, "a:ols")[0]
    with pytest.raises(omigauge.InputError, match=r"(?s)no file .*mine\.py.*keeps no data files"):
        omigauge.replay(out, strategy="mine")
