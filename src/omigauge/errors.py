"""The error that the user can put right."""


class InputError(ValueError):
    """Bad input. The message names the place, what was found and what to write instead."""
