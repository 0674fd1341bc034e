"""The process in which a `HostedPlayer`'s bot runs."""

import json
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from eights_agents._outside.compiling import Notifier
from eights_agents._outside.generators import seed_globals
from eights_agents._outside.hosted import TRIP_SECONDS, loading_a_bot
from eights_agents._outside.importing import imported_maker
from eights_agents._outside.specs import Spec
from eights_env import Rules
from eights_env._agent import BotFault, Player, Stopwatch, Turn, TurnDecoder, too_slow
from eights_env._rules import stored_fields
from eights_env._support import InputError


class SeedingPlayer(Player):
    """Seeds the global generators with each match, so that even a bot that calls `random.choice` repeats."""

    def reset(self, seed: int) -> None:
        seed_globals(seed)
        super().reset(seed)

    def begin(self, slot: int, seed: int) -> None:
        if self.declared.per_seat:  # or else it is `reset`
            seed_globals(seed)
        super().begin(slot, seed)


class Host:
    """The bot's end of the pipe. A request names one of its methods, or else one of the bot's `Player`."""

    def __init__(self, notifier: Notifier) -> None:
        self._notifier = notifier

    def __getattr__(self, method: str) -> Any:
        return getattr(vars(self)["_player"], method)

    def load(self, spec: Spec, rules: Rules, move_timeout: float) -> dict[str, Any]:
        self._turns, self._move_timeout = TurnDecoder(rules), move_timeout
        self._stopwatch = Stopwatch().keep_ticking()
        seed_globals(0)
        loading_a_bot.set()
        try:
            make = imported_maker(spec)
            self._player = SeedingPlayer(make(), spec.text, make=make)
        except InputError as error:
            return {"problem": str(error)}
        except ModuleNotFoundError as error:
            return {"missing": error.name}
        loading_a_bot.clear()
        declared, module = self._player.declared, sys.modules.get(self._player.agent.__module__)
        only_rules = declared.only_rules and stored_fields(declared.only_rules)
        return {
            "declared": declared._asdict() | {"only_rules": only_rules},
            "source": getattr(module, "__file__", None),
        }

    def move(self, *encoded: Any) -> int:
        (turn,) = self._turns.decode(*encoded)
        return self._player.move(*turn)

    def move_each(self, *encoded: Any) -> list[Any]:
        return self.map(self._timed_move, self._turns.decode(*encoded))

    def map(self, function: Callable[[Player, Any], Any], items: Iterable[Any]) -> list[Any]:
        self._answers: Iterator[Any] = map(partial(self._player.attempt, function), items)
        return self.go_on()

    def go_on(self) -> list[Any]:
        """Return the next answers to `map`: as many as are ready within TRIP_SECONDS, and at least one."""
        answers, deadline = [], time.monotonic() + TRIP_SECONDS
        for answer in self._answers:
            answers.append(_reported(answer) if isinstance(answer, BotFault) else answer)
            if time.monotonic() > deadline:
                break
        return answers

    def _timed_move(self, player: Player, turn: Turn) -> int:
        """Time one move here, since the arena can time only the whole round trip."""
        if turn.seed is not None:
            player.begin(turn.slot, turn.seed)
        self._stopwatch.restart()
        action = player.move(turn.view, turn.slot)
        if self._stopwatch.exceeds(self._move_timeout) and not self._notifier.has_notified:
            raise too_slow(self._move_timeout)
        return action


def _reported(fault: BotFault) -> dict[str, str]:
    return {"cause": fault.cause, "message": fault.message}


def main() -> None:
    # The arena's pipes are taken out of the reach of `input` and `print`.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    notifier = Notifier(answers)
    host = Host(notifier)
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        try:
            with notifier.watching():
                answer = {"value": getattr(host, method)(*arguments)}
        except BotFault as fault:
            answer = _reported(fault)
        answers.write(json.dumps(answer, default=np.ndarray.tolist).encode() + b"\n")
        answers.flush()


if __name__ == "__main__":
    main()
