"""The errors that are reported without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the place, what was found and what to write instead."""


class RunError(RuntimeError):
    """The machine could not carry on, as with a full disk. The message says how to go on."""
