"""Progress and notices, on standard error: a bar on a terminal, and plain lines in a log."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

FIRST_SECONDS, LOG_SECONDS, SLOW_SECONDS = 2, 10, 4


class Messenger:
    def __init__(self, quiet: bool) -> None:
        self._console = Console(
            stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False
        )

    def say(self, message: str) -> None:
        self._console.print(message, soft_wrap=True)

    @contextmanager
    def if_slow(self, message: str) -> Iterator[None]:
        timer = threading.Timer(SLOW_SECONDS, self.say, [message])
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    @contextmanager
    def progress(self, total: int) -> Iterator[Callable[[int], None]]:
        """Gives a function to call with each number of fits done."""
        console = self._console
        if console.quiet or not console.is_terminal:
            yield self._logger(total)
            return
        columns = BarColumn(), MofNCompleteColumn(), "fits,", TimeRemainingColumn(), "left"
        with Progress(*columns, console=console, transient=True, refresh_per_second=4) as bar:
            task = bar.add_task("", total=total)
            yield lambda count: bar.advance(task, count)

    def _logger(self, total: int) -> Callable[[int], None]:
        began = said = time.monotonic()
        done = 0

        def advance(count: int) -> None:
            nonlocal done, said
            done, now = done + count, time.monotonic()
            # Lines thin out as a run goes on, so that a night's log stays short.
            wait = FIRST_SECONDS if said == began else max(LOG_SECONDS, (now - began) / 20)
            if count and (now - said >= wait or done == total):
                left = duration((now - began) * (total - done) / done)
                self.say(f"{done:,} of {total:,} fits ({done / total:.0%}), {left} left")
                said = now

        return advance


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))
