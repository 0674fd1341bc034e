"""Text for people, worded alike in pictures, reports and the terminal."""

import sys
from contextlib import suppress

MAX_NAME = 1000  # characters of a player's name in a record or a result


def printable(text: str) -> str:
    """Return untrusted text on one line, without anything that a terminal would obey."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "?" for char in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def warn(message: str) -> None:
    """Print a warning on standard error, unless that is closed or on a full disk."""
    with suppress(OSError, ValueError):
        print(f"eights: warning: {printable(message)}", file=sys.stderr)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 card` or `2 cards`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def setting(name: str, value: object) -> str:
    """Return a rule as `--set` takes it, such as `target=none`."""
    return f"{name}={str(value).lower() if isinstance(value, bool | None) else value}"
