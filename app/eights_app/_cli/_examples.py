"""The example that ends the help of each command that needs arguments."""

import inspect


def example_of(command: object) -> str:
    """Return the example in a command's docstring, or an empty string."""
    return (inspect.getdoc(command) or "").partition("Example: ")[2]


def missing_part(name: str | None, command: object) -> ValueError:
    """Return the error for a missing argument or flag, which shows the command's example."""
    from eights_env import InputError

    return InputError(f"{name} is missing; for example: {example_of(command)}")
