"""Someone's Python bot in a process of its own, where it can hang, crash or print without harm.

Requests are pickled calls to host.Host. Answers are JSON, since the bot could write them.
"""

import os
import pickle
import sys
import tempfile
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eights_agents._bots.batched import Bytes
from eights_agents._outside.compiling import NOTICE
from eights_agents._outside.guarded import too_slow
from eights_agents._outside.marker import BLANK, NOWHERE, marker_in
from eights_agents._outside.program import CHILD_SETTINGS, START_SECONDS, Program
from eights_agents._outside.protocol import read_object
from eights_agents._outside.specs import Spec
from eights_env import Rules, View
from eights_env._agent import CAUSES, BotFault, Needs, ViewSender, ViewsSender
from eights_env._support import InputError, printable

RESET_SECONDS = 10.0  # or the move timeout, if that is longer
_SHARED_SECONDS = 2.0  # after so long, a round trip that many matches share starts no further move
_MAX_LINE = 2**22
_HOST = sys.executable, "-P", "-m", "eights_agents._outside.host"

# Set in a host while it loads its bot. A file that enters itself in the arena would start hosts without end.
loading_a_bot = threading.Event()


class FaultInOneMatch(BotFault):
    """The bot's own, at the seed or position with this `number` among those of a shared round trip."""

    def __init__(self, fault: BotFault, number: int) -> None:
        super().__init__(fault)
        self.number = number


class HostedAgent:
    """Raises BotFault when the bot fails, and starts it again for the next move if need be."""

    def __init__(self, spec: Spec, rules: Rules, move_timeout: float, echo: bool) -> None:
        if loading_a_bot.is_set():
            raise InputError('it runs the arena when imported; put that under if __name__ == "__main__"')
        self._spec, self._rules, self._move_timeout, self._echo = spec, rules, move_timeout, echo
        self.may_share = True  # until it fails, or is found to keep what matches side by side would muddle
        self._marker: memoryview | None = None
        self.reset(0)
        try:
            self._start()
        except BotFault as fault:
            raise InputError(f"cannot load the agent {spec.text}: it {fault.message}") from None

    def reset(self, seed: int) -> None:
        self._seed, self._is_reset = seed, False

    def act(self, view: View) -> int:
        self._prepare()
        self._has_moved = True
        return int(self._call(self._move_timeout, "act", *self._views.pack(view)))

    def act_batch(self, observations: Bytes, masks: Bytes, **context: Any) -> NDArray[np.int64]:
        self._prepare()
        return np.array(self._call(self._move_timeout, "act_batch", observations, masks, context), np.int64)

    def agrees_to_share(self) -> bool:
        """Whether it may now play matches side by side. It must first have shown how it plays one."""
        if not (self.may_share and self._has_moved):
            return False
        try:
            self.may_share = self._call(RESET_SECONDS, "lanes.are_possible") is True
            if self.may_share and self._marker is None:
                with tempfile.NamedTemporaryFile(buffering=0) as file:
                    file.write(BLANK)
                    self._marker = marker_in(file.name)
                    self._call(RESET_SECONDS, "lanes.mark_in", file.name)
        except (BotFault, OSError):
            self.may_share = False
        return self.may_share

    def begin_matches(self, seeds: list[int]) -> ViewsSender:
        """Each gets a lane, in this order. Add the positions for `act_in_matches` to what is returned."""
        self._call_for_each(max(RESET_SECONDS, self._move_timeout), "lanes.begin", seeds)
        self._positions = ViewsSender(self._rules, len(seeds))
        return self._positions

    def act_in_matches(self) -> list[int]:
        actions: list[int] = self._call_for_each(self._move_timeout, "lanes.act", *self._positions.pack())
        return actions

    def end_matches(self) -> None:
        """Raise BotFault if they might have gone otherwise in turn."""
        self._call(RESET_SECONDS, "lanes.end")

    def stop_sharing(self) -> None:
        """For good. Its next move starts a new process, on which the dropped matches have left no trace."""
        self.may_share = False
        self._program.kill()

    def close(self) -> None:
        self._program.close()

    def _start(self) -> None:
        imports = {"PYTHONPATH": os.pathsep.join(str(folder or os.curdir) for folder in sys.path)}
        self._program = Program(_HOST, _MAX_LINE, self._echo, os.environ | CHILD_SETTINGS | imports)
        self._is_reset, self._has_moved, self._views, self._marker = False, False, ViewSender(), None
        loaded = self._call(START_SECONDS, "load", self._spec, self._rules)
        if "missing" in loaded or "problem" in loaded:
            self._program.kill()
            if "missing" in loaded:
                raise ModuleNotFoundError(f"No module named {loaded['missing']!r}", name=loaded["missing"])
            raise InputError(loaded["problem"])
        self.batched: bool = loaded["batched"]
        self.observation_version: int | None = loaded["observation_version"]
        scaled, history, keywords, copies = loaded["needs"]
        self.relayed_needs = Needs(scaled, history, tuple(keywords), copies)
        self.only_rules = None if loaded["only_rules"] is None else Rules(**loaded["only_rules"])
        self.source: str | None = loaded["source"]

    def _prepare(self) -> None:
        if not self._program.running:
            try:
                self._start()
            except BotFault:
                raise
            except (InputError, ModuleNotFoundError) as error:
                raise BotFault(f"could not be started again: {error}") from None
        if not self._is_reset:
            self._call(max(RESET_SECONDS, self._move_timeout), "reset", self._seed)
            self._is_reset = True

    def _call_for_each(self, seconds: float, method: str, *arguments: Any) -> Any:
        """A round trip for many matches, each of which has `seconds`."""
        try:
            return self._call(seconds + _SHARED_SECONDS, method, seconds, _SHARED_SECONDS, *arguments)
        except BotFault as fault:
            number, is_late = self._marker[0] if self._marker else NOWHERE, fault.cause == "timeout"
            # Output is counted for the whole trip, and a move that waits for Numba has longer.
            if number == NOWHERE or fault.cause == "flood" or (is_late and self._has_compiled):
                raise
            raise FaultInOneMatch(too_slow(seconds) if is_late else fault, number) from None

    def _call(self, seconds: float, *request: Any) -> Any:
        try:
            return self._answer(seconds, request)
        except BotFault:
            self.may_share = False
            raise

    def _answer(self, seconds: float, request: tuple[Any, ...]) -> Any:
        line = self._program.ask(pickle.dumps(request), seconds)
        self._has_compiled = line == NOTICE
        if self._has_compiled:
            line = self._program.ask(b"", seconds + START_SECONDS)
        try:
            answer = read_object(line)
            if "value" not in answer and answer.get("cause") not in CAUSES:
                raise BotFault("wrote to the arena's pipe")
        except BotFault:
            self._program.kill()
            raise
        if "value" not in answer:
            raise BotFault(printable(str(answer.get("message"))), answer["cause"])
        return answer["value"]
