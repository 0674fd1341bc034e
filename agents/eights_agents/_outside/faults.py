"""The ways in which a bot can fail."""

from typing import Literal, get_args

Cause = Literal["error", "exit", "flood", "illegal", "timeout"]
CAUSES: tuple[Cause, ...] = get_args(Cause)


class BotFault(ValueError):
    """A bot gave no legal move. The message follows the bot's name: `exited with status 3`."""

    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.cause, self.message = cause, message

    def __str__(self) -> str:
        return f"the bot {self.message}"
