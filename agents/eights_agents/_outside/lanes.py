"""In a host: many matches at once, each with its own instance of the bot and its own global generators.

That is the same as playing them in turn only while the instances share nothing that changes, and carry nothing
from one match to the next. Both are checked as they play.
"""

import copy
import time
from collections.abc import Callable, Iterable
from typing import Any

from eights_agents._outside.generators import GlobalGenerator, global_generators, seed_globals
from eights_agents._outside.guarded import GuardedAgent, too_slow
from eights_agents._outside.marker import NOWHERE, marker_in
from eights_agents._outside.outline import Outliner
from eights_env import Rules, View
from eights_env._agent import BotFault, ViewsReceiver, guarded

_CLOSELY_WATCHED_TRIPS, _TRIPS_BETWEEN_CHECKS = 128, 16
_SLOW_SECONDS = 1e-3  # beside such a move, a round trip is nothing


class Lanes:
    """Make it before `bot` plays. `bot` itself goes on playing the matches that come one at a time."""

    def __init__(self, bot: GuardedAgent, make: Callable[[], Any], rules: Rules) -> None:
        self._first, self._make, self._rules = bot, make, rules
        self._bots: list[GuardedAgent] = []
        self._swapped: list[GlobalGenerator] = []  # those that the bot draws from as it moves
        self._after_reset: list[tuple[GlobalGenerator, Any]] = []
        self._trips = self._lead_of_quick_moves = 0
        agent = bot.player.agent
        self._outliner = Outliner(agent.__module__)
        self._shared = make, type(agent), self._outliner.modules()
        try:
            self._outliner.of(agent)  # a large bot is not worth copying
            self._as_loaded: bytes | None = self._outliner.of(self._shared)
            self._unused = copy.deepcopy(agent)
        except Exception:  # whatever the bot's objects raise
            self._as_loaded = None

    def note_reset(self) -> None:
        if self._as_loaded:
            self._after_reset = [(generator, generator.get()) for generator in global_generators()]

    def note_move(self, seconds: float) -> None:
        self._lead_of_quick_moves += 1 if seconds < _SLOW_SECONDS else -4  # it leads while 80% are quick

    def mark_in(self, path: str) -> None:
        self._marker = marker_in(path)

    def are_possible(self) -> bool:
        """Judged by the matches that the first bot has played. It leaves that bot as it is."""
        outline, agent = self._outliner.of, self._first.player.agent
        if not self._as_loaded or self._lead_of_quick_moves < 0 or self._first.player.needs.copies:
            return False
        if getattr(agent, "side_by_side", True) is False:
            return False
        try:
            for generator, state in self._after_reset:
                if generator not in self._swapped and outline(generator.get()) != outline(state):
                    self._swapped.append(generator)
            self._after_reset = []
            now = outline((self._make, type(agent), self._outliner.modules()))
            return now == self._as_loaded and self._have_forgotten([self._first])
        except Exception:
            return False

    def begin(self, seconds: float, slack: float, seeds: list[int]) -> None:
        while len(self._bots) < len(seeds):
            self._bots.append(GuardedAgent(lambda: guarded(self._make)))
        self._views, self._states = ViewsReceiver(self._rules), list[list[Any]]()
        self._each(self._reset, enumerate(seeds), seconds, slack, self._check_shared)
        self._idle = [generator for generator in global_generators() if generator not in self._swapped]
        self._idle_states = self._outliner.of([generator.get() for generator in self._idle])

    def act(self, seconds: float, slack: float, *packed: Any) -> list[int]:
        actions = self._each(self._move, self._views.unpack(*packed), seconds, slack, self.end)
        self._trips += 1
        if self._trips <= _CLOSELY_WATCHED_TRIPS or not self._trips % _TRIPS_BETWEEN_CHECKS:
            guarded(self._check_shared)  # a change may be undone before the end
        return actions

    def end(self) -> None:
        guarded(self._check_shared)
        if self._outliner.of([generator.get() for generator in self._idle]) != self._idle_states:
            raise BotFault("drew from another global generator")
        if not guarded(self._have_forgotten, self._bots[: len(self._states)]):
            raise BotFault("remembers across matches")

    def _each(
        self,
        call: Callable[[int, Any], Any],
        requests: Iterable[tuple[int, Any]],
        seconds: float,
        slack: float,
        check: Callable[[], None],
    ) -> list[Any]:
        """Each call has `seconds`, and none starts after `slack`.

        The marker stays on a call that fails, unless `check` finds that sharing may be to blame.
        """
        answers, marker, started = [], self._marker, time.perf_counter()
        last_start = started + slack
        for number, (lane, request) in enumerate(requests):
            if started > last_start:
                marker[0] = NOWHERE
                raise BotFault("has become slow")
            marker[0] = number
            try:
                answers.append(call(lane, request))
                deadline, started = started + seconds, time.perf_counter()
                if started > deadline:
                    raise too_slow(seconds)
            except BotFault:
                marker[0] = NOWHERE
                guarded(check)
                marker[0] = number
                raise
        marker[0] = NOWHERE
        return answers

    def _reset(self, lane: int, seed: int) -> None:
        seed_globals(seed)
        self._bots[lane].reset(seed)
        self._bots[lane].prepare()
        self._states.append([generator.get() for generator in self._swapped])

    def _move(self, lane: int, view: View) -> int:
        if not self._swapped:
            return self._bots[lane].player.move(view)
        for generator, state in zip(self._swapped, self._states[lane], strict=True):
            generator.set(state)
        action = self._bots[lane].player.move(view)
        self._states[lane] = [generator.get() for generator in self._swapped]
        return action

    def _check_shared(self) -> None:
        if self._outliner.of(self._shared) != self._as_loaded:
            raise BotFault("changed what its instances share")

    def _have_forgotten(self, bots: list[GuardedAgent]) -> bool:
        if getattr(self._unused, "reset", None) is None:  # then it is made anew for each match
            return True
        expected = self._once_reset(self._unused)
        return all(self._once_reset(bot.player.agent) == expected for bot in bots)

    def _once_reset(self, agent: Any) -> bytes:
        twin = copy.deepcopy(agent)
        seed_globals(0)
        twin.reset(0)
        return self._outliner.of(twin)
