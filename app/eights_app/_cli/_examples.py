"""A command that cannot run bare ends its help with an example."""

import inspect


def example_of(command: object) -> str:
    return (inspect.getdoc(command) or "").partition("Example: ")[2]


def missing_part(name: str | None, command: object) -> ValueError:
    from eights_env import InputError

    return InputError(f"{name} is missing; for example: {example_of(command)}")
