"""The error for bad input."""


class InputError(ValueError):
    """A value, file or agent was refused, for the reason in its one line. Any other error is a bug."""
