"""The errors that are reported without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the place, what was found and what to write instead."""


class RunError(RuntimeError):
    """The machine could not carry on, as with a full disk. The message says how to go on."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put a file's name or a key in front of the message of any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None
