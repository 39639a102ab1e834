"""Runs as real processes, which are killed, stopped and starved."""

import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil
import pyarrow.parquet as pq
import pytest
import tomli_w
from pandas.testing import assert_frame_equal
from studies import COMMAND, command, eager_command, run, two_blocks

import omigauge
from omigauge.study import executors

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")

STUDY = two_blocks({"noise": "x"}, grid={"x": [0.25, 1, 4]}, replicates=300)


def stored(folder):
    return [
        pd.read_parquet(folder / name).sort_values(["key", "replicate"], ignore_index=True)
        for name in ("rows", "checks")
    ]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    run(STUDY, folder)
    return stored(folder)


def assert_same_rows(folder, expected):
    for found, wanted in zip(stored(folder), expected, strict=True):
        assert_frame_equal(found, wanted, check_exact=True)


@contextmanager
def start(folder, *options, program=COMMAND):
    (folder / "study.toml").write_text(tomli_w.dumps(STUDY))
    arguments = [*program, "run", "study.toml", "--out", "out", *options]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, cwd=folder, start_new_session=True, **pipes) as process:
        try:
            yield process
        except BaseException:  # a test that fails must not wait for its run
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise


@contextmanager
def fork(folder, jobs, task_seconds):
    """Like `start`, with the imports already done. Leaving the block kills the process."""
    (folder / "study.toml").write_text(tomli_w.dumps(STUDY))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["omigauge.api.run", "omigauge.cli", "joblib"])
    arguments = ["run", folder / "study.toml", "--out", folder / "out", "--jobs", jobs]
    process = context.Process(target=eager_command, args=(arguments, task_seconds))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def files(folder):
    return set((folder / "out/rows").glob("*.parquet"))


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


@contextmanager
def unread(process):
    """Pause a run until its workers stand still, so that their replies lie unread or half sent."""
    workers = psutil.Process(process.pid).children(recursive=True)
    os.kill(process.pid, signal.SIGSTOP)

    def still():
        before = [worker.cpu_times() for worker in workers]
        time.sleep(0.2)
        return before == [worker.cpu_times() for worker in workers]

    wait_for(still)
    yield workers
    os.kill(process.pid, signal.SIGCONT)


def test_after_twenty_kills_the_same_command_ends_with_the_rows_of_an_unbroken_run(
    tmp_path, unbroken
):
    rng = np.random.default_rng(0)
    for kill in range(20):
        before = files(tmp_path)
        with fork(tmp_path, jobs=2 if kill % 7 == 3 else 1, task_seconds=0) as process:
            if kill % 4:  # while it fits and saves; otherwise while it opens the folder
                wait_for(lambda before=before: files(tmp_path) - before)
            time.sleep(rng.uniform(0, 0.06))
            workers = psutil.Process(process.pid).children(recursive=True)
        assert process.exitcode == -signal.SIGKILL
        assert before <= files(tmp_path)
        wait_for(lambda workers=workers: gone(workers))
    forecast = omigauge.forecast(STUDY, tmp_path / "out", quiet=True)
    assert 0 < forecast.stored < forecast.fits
    with fork(tmp_path, jobs=1, task_seconds=0.1) as process:
        process.join()
    assert process.exitcode == 0
    assert_same_rows(tmp_path / "out", unbroken)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_what_is_done_and_says_how_to_go_on(number, tmp_path):
    with start(tmp_path, "--jobs", "2", "--replicates", "100000") as process:
        while " left" not in process.stderr.readline():
            assert process.poll() is None
        with pytest.raises(omigauge.InputError, match="in use by another run"):
            run(STUDY, tmp_path / "out")
        with unread(process) as workers:
            os.killpg(process.pid, number)  # as a terminal or a batch system does
        said = process.communicate()[1]
    assert process.returncode == 130
    assert "run the same command again" in said
    assert "Traceback" not in said
    wait_for(lambda: gone(workers))
    about = omigauge.report(tmp_path / "out").about
    assert 0 < about.missing < about.fits
    assert "partial" in (tmp_path / "out/report.html").read_text().lower()


def test_ctrl_c_while_the_workers_load_prints_no_traceback(tmp_path):
    def is_loading_worker(child):
        return "--process-name" in child.cmdline() and child.cpu_times().user >= 0.05

    with start(tmp_path, "--jobs", "2", "--replicates", "100000") as process:
        children = psutil.Process(process.pid).children
        wait_for(lambda: any(map(is_loading_worker, children())))
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130


def test_workers_that_are_killed_as_they_reply_are_replaced(tmp_path, unbroken):
    with fork(tmp_path, jobs=2, task_seconds=1) as process:
        # Tasks double in size. After a dozen replicates, their replies are more than a pipe holds.
        wait_for(lambda: sum(pq.read_metadata(file).num_rows for file in files(tmp_path)) > 12 * 21)
        with unread(process) as children:
            for worker in sorted(children, key=lambda child: child.cpu_times().user)[-2:]:
                worker.kill()
        process.join()
    assert process.exitcode == 0
    assert_same_rows(tmp_path / "out", unbroken)


@pytest.mark.parametrize("deaths", [1, 3])
def test_workers_that_die_as_they_start_are_replaced_but_not_for_ever(
    deaths, tmp_path, monkeypatch
):
    lives = tmp_path / "lives"
    lives.mkdir()

    def frail(*arguments):
        if len(list(lives.iterdir())) < deaths:
            (lives / str(os.getpid())).touch()
            os._exit(9)
        importlib.import_module("omigauge.study.executors")._start_local(*arguments)

    monkeypatch.setattr(executors, "_start_local", frail)
    study = two_blocks(replicates=1)
    if deaths < executors.START_ATTEMPTS:
        assert run(study, tmp_path / "out", jobs=2).about.missing == 0
    else:
        with pytest.raises(omigauge.RunError, match="dying as they start"):
            run(study, tmp_path / "out", jobs=2)
    assert len(list(lives.iterdir())) == deaths


def test_a_fit_that_kills_its_worker_becomes_a_failed_row(tmp_path, monkeypatch):
    (tmp_path / "deadly.py").write_text(
        "import dataclasses, os\n"
        "@dataclasses.dataclass(frozen=True)\n"
        "class Deadly:\n"
        "    families = ('gaussian',)\n"
        "    def single(self): return Ridge()\n"
        "    def fit(self, problem): os._exit(9)\n"
        "from omigauge.strategies.learners import Ridge\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    from deadly import Deadly

    monkeypatch.setitem(omigauge.strategies.catalogue.JOINT, "multi-ridge", (Deadly, "ridge"))
    result = run(two_blocks(strategies=["multi-ridge"], replicates=2), tmp_path / "out", jobs=2)
    assert result.failures[["strategy", "failed"]].to_numpy().tolist() == [["multi-ridge", 2]]
    assert "killed its worker" in result.failures.error[0]
    assert result.about.missing == 0


def test_a_full_disk_is_a_clear_error_with_the_store_intact(tmp_path, unbroken):
    run(STUDY, tmp_path / "out", replicates=5)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))\n"
    program = [sys.executable, "-B", "-c", f"{limit}import omigauge.cli; omigauge.cli.main()"]
    for jobs in "12":
        with start(tmp_path, "--jobs", jobs, program=program) as process:
            said = process.communicate()[1]
        assert process.returncode == 1
        assert "Error: cannot write" in said
        assert "Traceback" not in said
    assert len(stored(tmp_path / "out")[0]) >= 5 * 3 * 7
    run(STUDY, tmp_path / "out")
    assert_same_rows(tmp_path / "out", unbroken)


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        distributed.LocalCluster(host="127.0.0.1", silence_logs=50, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_local_rows_though_a_worker_is_killed(client, tmp_path, unbroken):
    victim = next(iter(client.run(os.getpid).values()))

    def kill():
        wait_for(lambda: any(client.processing().values()))
        time.sleep(0.3)
        os.kill(victim, signal.SIGKILL)

    killer = threading.Thread(target=kill)
    killer.start()
    run(STUDY, tmp_path, scheduler=client.scheduler.address)
    killer.join()
    client.wait_for_workers(2)
    assert victim not in client.run(os.getpid).values()
    assert_same_rows(tmp_path, unbroken)


def test_a_plug_in_reaches_workers_that_cannot_see_its_files(client, tmp_path, monkeypatch):
    study = omigauge.init("plugin-function", tmp_path / "study")
    local = run(study, tmp_path / "local", replicates=2).rows()
    from omigauge.study.cluster import Cluster

    connect = Cluster.__init__

    def without_the_files(*arguments):
        (tmp_path / "study").rename(tmp_path / "hidden")
        connect(*arguments)

    monkeypatch.setattr(Cluster, "__init__", without_the_files)
    assert_frame_equal(run(study, tmp_path / "far", replicates=2, scheduler=client).rows(), local)


def test_a_run_leaves_the_workers_monitors_as_it_found_them(client, tmp_path):
    def intervals(dask_worker):
        return [dask_worker.periodic_callbacks[name].callback_time for name in ("profile", "tick")]

    run(STUDY, tmp_path, replicates=1, scheduler=client)
    assert [*client.run(intervals).values()] == [[10, 20]] * 2  # Dask's defaults


def test_a_cluster_with_no_workers_is_said_to_have_none(tmp_path, monkeypatch):
    distributed, said = pytest.importorskip("distributed"), []
    monkeypatch.setattr("omigauge.render.progress.Messenger.say", lambda _, text: said.append(text))
    options = {"n_workers": 0, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", silence_logs=50, **options) as cluster:

        def join():
            wait_for(lambda: "has no workers" in "".join(said))
            cluster.scale(1)

        threading.Thread(target=join).start()
        result = run(STUDY, tmp_path, replicates=1, scheduler=cluster.scheduler_address)
    assert result.about.missing == 0


def test_a_worker_of_another_numerical_version_is_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr("omigauge.study.cluster.NUMERICAL_VERSION", 0)
    with pytest.raises(omigauge.InputError, match="numerical version 1, and this process has 0"):
        run(STUDY, tmp_path / "out", scheduler=client)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("as_file", [True, False])
def test_workers_start_from_an_unguarded_script_and_from_a_session_with_no_file(as_file, tmp_path):
    script = (
        "import multiprocessing, omigauge\n"
        "multiprocessing.set_start_method('spawn')\n"
        "def first(train, y, test): return next(iter(test.values())).iloc[:, 0]\n"
        f"result = omigauge.run({two_blocks()}, 'out', jobs=2, report=False, "
        "plugins={'first': first})\n"
        "print(result.about.missing, len(result.failures))\n"
    )
    (tmp_path / "script.py").write_text(script)
    arguments = [sys.executable, "script.py" if as_file else "-"]
    done = subprocess.run(arguments, cwd=tmp_path, input=script, capture_output=True, text=True)
    assert done.stdout == "0 0\n", done.stderr


def test_workers_leave_no_copy_of_a_plug_in_s_data(tmp_path):
    study, temporary = omigauge.init("plugin-function", tmp_path / "study"), tmp_path / "temporary"
    temporary.mkdir()
    options = "--jobs", 2, "--replicates", 4, "--out", tmp_path / "out"
    done = command("run", study, *options, env=os.environ | {"TMPDIR": str(temporary)})
    assert done.returncode == 0, done.stderr
    assert not list(temporary.iterdir())
