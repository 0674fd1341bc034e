"""A player for someone's Python bot in a process of its own, where it can hang, crash or print without harm.

Requests are pickled calls to `host.Host`. Answers are JSON, since the bot could write them.
"""

import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from eights_agents._outside.compiling import NOTICE
from eights_agents._outside.program import CHILD_SETTINGS, START_SECONDS, Program
from eights_agents._outside.protocol import read_object
from eights_agents._outside.specs import Spec
from eights_env import Rules, View
from eights_env._agent import CAUSES, BotFault, Declarations, Player, Turn, TurnEncoder, too_slow
from eights_env._support import InputError, printable

RESET_SECONDS = 10.0  # or the move timeout, if that is longer
TRIP_SECONDS = 1.0  # after so long, a host that has many things to do sends the answers that it has
_MAX_LINE = 2**22
_HOST = sys.executable, "-P", "-m", "eights_agents._outside.host"

# Set in a host while it loads its bot. A file that enters itself in the arena would start hosts without end.
loading_a_bot = threading.Event()


class HostedPlayer(Player):
    """A hosted bot. It raises BotFault when the bot fails, and restarts it for the next call if need be."""

    is_remote = True

    def __init__(
        self, spec: Spec, rules: Rules, move_timeout: float, echo: bool = False, name: str = ""
    ) -> None:
        if loading_a_bot.is_set():
            raise InputError('it runs the arena when imported; put that under if __name__ == "__main__"')
        self._spec, self._rules, self._move_timeout, self._echo = spec, rules, move_timeout, echo
        self._reset_timeout = max(RESET_SECONDS, move_timeout)
        self.agent, self.name, self._trusted = self, name or spec.text, True
        try:
            self.declare(self._start())
        except BotFault as fault:
            raise InputError(f"cannot load the agent {spec.text}: it {fault.message}") from None

    def reset(self, seed: int) -> None:
        """Reset the bot before the next call, which is the one that fails if the bot's own `reset` does."""
        self._seed, self._is_reset = seed, False

    def close(self) -> None:
        self._program.close()

    def move(self, view: View, slot: int | None = None, seed: int | None = None) -> int:
        slot = view.seat if slot is None else slot
        self._prepare()
        if seed is not None:
            self._call(self._reset_timeout, "begin", slot, seed)
        return int(self._call(self._move_timeout, "move", *self._encoder.encode([Turn(view, slot)])))

    def move_each(self, turns: Sequence[Turn]) -> list[int | BotFault]:
        self._prepare()
        seconds = self._move_timeout + self._reset_timeout * any(turn.seed is not None for turn in turns)
        return self._call_for_each(len(turns), seconds, "move_each", *self._encoder.encode(turns))

    def map(self, function: Callable[[Player, Any], Any], items: Iterable[Any]) -> list[Any]:
        """Allow each item the time of a reset and a move. A crash or a hang is raised."""
        self._prepare()
        items = list(items)
        return self._call_for_each(
            len(items), self._move_timeout + self._reset_timeout, "map", function, items
        )

    def act_batch(self, observations: Any, masks: Any, context: Mapping[str, Any] | None = None) -> Any:
        self._prepare()
        return np.array(self._call(self._move_timeout, "act_batch", observations, masks, context), np.int64)

    def _start(self) -> Declarations:
        imports = {"PYTHONPATH": os.pathsep.join(str(folder or os.curdir) for folder in sys.path)}
        self._program = Program(_HOST, _MAX_LINE, self._echo, os.environ | CHILD_SETTINGS | imports)
        self._is_reset, self._encoder = False, TurnEncoder()
        loaded = self._answer(START_SECONDS, ("load", self._spec, self._rules, self._move_timeout))
        if "missing" in loaded or "problem" in loaded:
            self._program.kill()
            if "missing" in loaded:
                raise ModuleNotFoundError(f"No module named {loaded['missing']!r}", name=loaded["missing"])
            raise InputError(loaded["problem"])
        self.source: str | None = loaded["source"]  # the file that defines it
        declared = loaded["declared"]
        only_rules = declared["only_rules"] and Rules(**declared["only_rules"])
        return Declarations(**declared | {"keywords": tuple(declared["keywords"]), "only_rules": only_rules})

    def _prepare(self) -> None:
        if not self._program.running:
            try:
                self.call(self._start)
            except BotFault:
                raise
            except (InputError, ModuleNotFoundError) as error:
                raise BotFault(f"could not be started again: {error}", "error", self.name) from None
        if not self._is_reset and self._seed is not None:
            self._call(self._reset_timeout, "reset", self._seed)
        self._is_reset = True

    def _call_for_each(self, count: int, seconds: float, *request: Any) -> list[Any]:
        """Collect `count` answers, allowing `seconds` for each, in as many round trips as they take."""
        answers: list[Any] = []
        while len(answers) < count:
            try:
                answers += map(self._outcome, self._call(seconds + TRIP_SECONDS, *request))
            except BotFault as fault:
                if fault.cause == "timeout":
                    fault.message = too_slow(self._move_timeout).message
                raise
            request = ("go_on",)
        return answers

    def _call(self, seconds: float, *request: Any) -> Any:
        return self.call(self._answer, seconds, request)

    def _answer(self, seconds: float, request: tuple[Any, ...]) -> Any:
        line = self._program.ask(pickle.dumps(request), seconds)
        if line == NOTICE:
            line = self._program.ask(b"", seconds + START_SECONDS)
        try:
            answer = read_object(line)
            if "value" not in answer and answer.get("cause") not in CAUSES:
                raise BotFault("wrote to the arena's pipe")
        except BotFault:
            self._program.kill()
            raise
        if "value" not in answer:
            raise self._outcome(answer)
        return answer["value"]

    def _outcome(self, answer: Any) -> Any:
        """Return the answer, or the fault that it describes."""
        if isinstance(answer, dict) and answer.get("cause") in CAUSES:
            return BotFault(printable(str(answer.get("message"))), answer["cause"], self.name)
        return answer
