"""Asking a language model for the moves of many matches at once."""

import copy
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

from eights_agents._llm.transcript import Transcript, transcript_path
from eights_agents._llm.usage import Usage
from eights_env import Game, Rules
from eights_env._agent import BotFault, Player, Turn
from eights_env._support import warn

_MANY_REQUESTS = 2000
_TRIAL_MOVES = 4000


class ModelPlayer(Player):
    """A player whose `move_each` and `map` send their requests side by side. It has counts of its own."""

    is_remote = True
    agent: Any

    def __init__(self, agent: Any, name: str) -> None:
        super().__init__(copy.copy(agent), name, trusted=True)
        self.agent.counts, self._seeds = Counter(), dict[int, int]()

    def keep_transcript(self, folder: Path | None) -> None:
        """Append each reply to a file in this folder, and reuse those that the file holds."""
        self.agent.transcript = folder and Transcript(transcript_path(folder, self.name))

    def take_usage(self) -> Usage:
        """Return the usage since the last call."""
        usage: Usage = self.agent.usage
        self.agent.counts.clear()
        return usage

    def move_each(self, turns: Sequence[Turn]) -> list[int | BotFault]:
        seeded = []
        for view, slot, seed in turns:
            if seed is not None:
                self._seeds[slot] = seed
            seeded.append(Turn(view, slot, self._seeds.get(slot)))
        return super().move_each(seeded)

    def map(self, function: Callable[[Player, Any], Any], items: Iterable[Any]) -> list[Any]:
        """After an error, such as RunStopped, no item is begun. It is raised once those under way have replies."""
        stops: list[Exception] = []

        def answer(item: Any) -> Any:
            player = Player(copy.copy(self.agent), self.name, trusted=True, declared=self.declared)
            try:
                return None if stops else player.attempt(function, item)
            except Exception as stop:
                stops.append(stop)
                return None

        rest, results = iter(items), []
        if not self.agent.service.has_answered:  # one at a time, so that a wrong key is sent only once
            for item in rest:
                results.append(answer(item))
                if self.agent.service.has_answered:
                    break
        # Its threads, unlike an executor's, let Ctrl-C exit.
        with ThreadPool(self.agent.concurrency) as pool:
            results += pool.map(answer, rest, chunksize=1)
        if stops:
            raise stops[0]
        return results


def choices_in_match(rules: Rules) -> float:
    """Return about how many moves of a match are not forced, for each seat, from a trial with simple play."""
    choices = moves = matches = 0
    while moves < _TRIAL_MOVES:
        game = Game(rules, matches)
        while legal := game.legal_actions:
            game.step(legal[0])
            choices, moves = choices + (len(legal) > 1), moves + 1
        matches += 1
    return choices / matches / rules.players


def announce_requests(name: str, requests: float, at_most: bool = False) -> None:
    """Tell the user before a run that takes many requests."""
    if requests >= _MANY_REQUESTS:
        warn(
            f"{name} will get {'up to ' * at_most}about {float(f'{requests:.2g}'):,.0f} requests. "
            "For a score from far fewer: eights benchmark AGENT --tasks positions"
        )
