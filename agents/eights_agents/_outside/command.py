"""An agent that is a program in any language."""

import shutil
from typing import Any, Self

from eights_agents._outside import protocol
from eights_agents._outside.program import START_SECONDS, Program
from eights_agents._outside.specs import command_words
from eights_env import Event, Rules, View
from eights_env._agent import BotFault, require_turn
from eights_env._support import InputError, seed_or_random

MOVE_SECONDS = 10.0


class CommandAgent:
    """A program as an agent. It raises BotFault when the program fails, and restarts it for the next move."""

    def __init__(self, command: str, move_timeout: float = MOVE_SECONDS, echo: bool = False) -> None:
        self.command, self._move_timeout, self._echo = command, move_timeout, echo
        self._sent: tuple[Event, ...] = ()  # the events that the program has
        self._moves, self._wants_observations = 0, False
        self.reset()
        try:
            self._start()
        except BotFault as fault:
            raise InputError(f"cannot load the agent cmd:{command}: it {fault.message}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.command, self._move_timeout, self._echo)

    def __deepcopy__(self, memo: object) -> Self:
        """Return itself: one process plays all the matches, one at a time."""
        return self

    @property
    def memory_owner(self) -> object:
        return self

    def reset(self, seed: int | None = None) -> None:
        self._seed = seed_or_random(seed) % 2**53  # exact in every language's JSON
        self._started: tuple[Rules, int] | None = None  # of the last start message

    def act(self, view: View) -> int:
        require_turn(view)
        if not self._program.running:
            self._start()
        request = b""
        if self._started != (view.rules, view.seat):
            self._started, self._sent = (view.rules, view.seat), ()
            request = protocol.start(view, self._seed)
        history = view.history
        events_from = len(self._sent) if history[: len(self._sent)] == self._sent else 0
        self._moves, self._sent = self._moves + 1, history
        request += protocol.move(view, self._moves, events_from, self._wants_observations)
        try:
            return protocol.read_move(self._program.ask(request, self._move_timeout), self._moves)
        except BotFault:
            self._program.kill()  # its answers may be out of step from here on
            raise

    def close(self) -> None:
        self._program.close()

    def _start(self) -> None:
        name, *arguments = command_words(self.command)
        self._program = Program([shutil.which(name) or name, *arguments], protocol.MAX_LINE, self._echo)
        self._started, self._moves = None, 0
        try:
            self._wants_observations = protocol.read_hello(self._program.ask(protocol.hello(), START_SECONDS))
        except BotFault as fault:
            self._program.kill()
            if fault.cause == "timeout":
                raise BotFault(f"{fault.message} of hello; does it flush its output?", "timeout") from None
            raise
