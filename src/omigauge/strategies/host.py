"""The subprocess that plug-ins run in: reused between fits, and replaced when it fails.

Messages go through its pipes, and the arrays in them through one mapped file.
"""

import atexit
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from omigauge import parcel
from omigauge.processes import ONE_THREAD, keep_freed_memory, kill_tree, when_gone
from omigauge.strategies.plugin_code import Code
from omigauge.strategies.problem import FitError, describe

# Starting Python and importing a plug-in do not count against a fit's time limit.
LOAD_SECONDS = 120


class Host:
    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="omigauge-"))
        self.arrays = (self.scratch / "arrays").open("wb")
        self.loaded: set[str] = set()
        path = {"PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path)}  # noqa: PTH100
        self.process = subprocess.Popen(
            [sys.executable, "-B", "-m", __name__, str(self.scratch), str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD | path,
            start_new_session=True,
        )

    def call(self, code: Code, seconds: float, *request: Any) -> Any:
        if code.key not in self.loaded:
            self._exchange(LOAD_SECONDS, code.key, "load", code)
            self.loaded.add(code.key)
        return self._exchange(seconds, code.key, *request)

    def _exchange(self, seconds: float, *request: Any) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        message = parcel.pack(request, self.arrays)
        began, timer = time.monotonic(), threading.Timer(seconds, kill_tree, [self.process.pid])
        timer.daemon = True
        timer.start()
        try:
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
            failed, result = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            late = time.monotonic() - began >= seconds
            status = self.close()
            cause = f"the plug-in exited its process with status {status}"
            raise FitError(f"timed out after {seconds:g} s" if late else cause) from None
        except BaseException:  # interrupted, with a reply still to come
            self.close()
            raise
        finally:
            timer.cancel()
        if failed:
            raise FitError(result)
        return result

    def close(self) -> int:
        if self.process.returncode is None:
            kill_tree(self.process.pid)
        status = self.process.wait()
        for file in (self.arrays, self.process.stdin, self.process.stdout):
            with suppress(OSError):
                file.close()  # type: ignore[union-attr]
        shutil.rmtree(self.scratch, ignore_errors=True)
        return status


_hosts: dict[int, Host] = {}  # by thread, because a Dask worker may have several
_foreground: list[Path] = []


def call(code: Code, seconds: float, action: str, seed: int, *arguments: Any) -> Any:
    """Have the plug-in's `Guest` do `action`."""
    if _foreground:
        from omigauge.strategies.guest import Guest

        copies = pickle.loads(pickle.dumps(arguments))
        return Guest.load(code, _foreground[0]).call(action, seed, *copies)
    host = _hosts.get(threading.get_ident())
    if host is None or host.process.returncode is not None:
        host = _hosts[threading.get_ident()] = Host()
    return host.call(code, seconds, action, seed, *arguments)


@atexit.register
def close() -> None:
    while _hosts:
        _hosts.popitem()[1].close()


@contextmanager
def session() -> Iterator[None]:
    """No plug-in's process outlives this."""
    try:
        yield
    finally:
        if host := _hosts.pop(threading.get_ident(), None):
            host.close()


@contextmanager
def foreground() -> Iterator[None]:
    """Run plug-ins in this process, where their tracebacks, output and breakpoints show."""
    with tempfile.TemporaryDirectory(prefix="omigauge-") as scratch:
        _foreground.append(Path(scratch))
        try:
            yield
        finally:
            _foreground.clear()


def _serve(scratch: Path, parent: int) -> None:
    def leave() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        kill_tree(os.getpid())

    when_gone(parent, leave)
    keep_freed_memory()
    # The pipes are kept for messages: a plug-in that prints or reads must not touch them.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    from omigauge.strategies.guest import Guest

    guests: dict[str, Guest] = {}
    arrays = parcel.Reader(scratch / "arrays")
    with suppress(EOFError):
        while True:
            key, action, *arguments = arrays.unpack(pickle.load(requests))
            try:
                if action == "load":
                    guests[key], reply = Guest.load(arguments[0], scratch), (False, None)
                else:
                    reply = False, guests[key].call(action, *arguments)
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                reply = True, describe(error)  # type: ignore[assignment]
            pickle.dump(reply, replies)
            replies.flush()
    leave()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]), int(sys.argv[2]))
