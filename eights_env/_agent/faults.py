"""The ways in which an agent can fail."""

import sys
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from eights_env._illegal import IllegalAction
from eights_env._support import InputError, quoted
from eights_env._view import View
from eights_env.cards import NUM_ACTIONS, action_text, cards_text, parse_action

Cause = Literal["error", "exit", "flood", "illegal", "timeout"]
CAUSES: tuple[Cause, ...] = get_args(Cause)

_Result = TypeVar("_Result")


class BotFault(IllegalAction):
    """An agent gave no legal move. `message` follows its name: `exited with status 3`."""

    def __init__(self, message: "str | BotFault", cause: Cause | None = None, name: str = "") -> None:
        """One argument is the whole text, or a fault to copy: that is how libraries pass on a worker's error."""
        if isinstance(message, BotFault):
            cause, name, message = message.cause, message.name, message.message
        elif cause:
            name = name or "the bot"
        super().__init__(message)
        self.message: str = message
        self.cause: Cause = cause or "error"
        self.name: str = name

    def __str__(self) -> str:
        return f"{self.name} {self.message}" if self.name else str(self.message)


class RunStopped(InputError):
    """An agent's server is down or refuses it, or its budget is spent. That is never a forfeit."""

    result: Any = None  # what the run had measured by then, in the form that it returns


def require_turn(view: View) -> None:
    """Raise InputError if it is not the seat's turn. That is the caller's mistake, and not a BotFault."""
    if not view.legal_actions:
        raise InputError(f"seat {view.seat} has no move: it is not its turn")


def illegal(action: int, legal: Iterable[int]) -> BotFault:
    shown = action_text(action) if 0 <= action < NUM_ACTIONS else action
    return BotFault(f"chose {shown} when it could choose only from {cards_text(legal)}", "illegal")


def action_id(choice: Any) -> int:
    """Return the id of the action that an agent answered with, legal or not."""
    if type(choice) is int and 0 <= choice < NUM_ACTIONS:
        return choice
    try:
        return parse_action(choice)
    except (ValueError, TypeError, RecursionError):
        shown = f"a {type(choice).__name__}" if isinstance(choice, list | dict) else quoted(choice)
        raise BotFault(f"chose {shown}, which is not an action", "illegal") from None


def guarded(call: Callable[..., _Result], *arguments: Any) -> _Result:
    """Call a user's code, and turn anything that it raises, except RunStopped and Ctrl-C, into a BotFault."""
    try:
        return call(*arguments)
    except (BotFault, RunStopped, KeyboardInterrupt):
        raise
    except BaseException as error:
        cause: Cause = "exit" if isinstance(error, SystemExit) else "error"
        raise BotFault(f"raised {described(error)}", cause) from error


def described(error: BaseException) -> str:
    """Describe an exception on one line, with the last line of the user's own code in its traceback."""
    text = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")[:300]
    ours = ("eights_env", "eights_agents", "importlib")
    theirs = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith("<")
        and str(frame.f_globals.get("__package__")).partition(".")[0] not in ours
    ]
    if not theirs or isinstance(error, SyntaxError):
        return text
    libraries = (sys.prefix, sys.base_prefix)
    file, line = next((each for each in reversed(theirs) if not each[0].startswith(libraries)), theirs[-1])
    return f"{text} ({Path(file).name}, line {line})"
